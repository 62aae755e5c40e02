package allocate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/internal/layout"
)

const maxTasks = 7

// A table holds the capacity of one task, two, and so on. It rises.
type table []float64

func (c table) Capacity(s layout.Setting) float64 { return c[s.Tasks-1] }

func (c table) Cheapest(rate float64) (layout.Setting, float64) {
	i, _ := slices.BinarySearch(c, rate)
	return layout.Setting{Tasks: min(i+1, len(c))}, min(rate, c[len(c)-1])
}

// randomJob returns two sources that feed a join through a saturating edge and a linear one, and a sink.
func randomJob(rng *rand.Rand, sharedSlots bool) allocate.Job {
	g := contract.Must(dag.New([]dag.Node{{Name: "a"}, {Name: "b"}, {Name: "join", Group: "own"}, {Name: "sink"}}, []dag.Edge{
		{From: "a", To: "join", Func: dag.Saturating(200+400*rng.Float64(), 1)},
		{From: "b", To: "join", Func: dag.Linear(0.2 + rng.Float64())},
		{From: "join", To: "sink", Func: dag.Saturating(600, 1, 0.5)},
	}))
	l := contract.Must(layout.New(g, slices.Repeat([]layout.Bounds{{MinTasks: 1, MaxTasks: maxTasks}}, g.Len()), sharedSlots))
	j := allocate.Job{Layout: l, Demand: func(rates []float64) []float64 { return contract.Must(g.Flow(l.Spread(rates), nil)).In }}
	for range g.Len() {
		each, power, c := 60+100*rng.Float64(), 0.6+0.4*rng.Float64(), table{}
		for tasks := 1.0; tasks <= maxTasks; tasks++ {
			c = append(c, each*math.Pow(tasks, power))
		}
		j.Curves = append(j.Curves, c)
	}
	return j
}

// all yields every allocation of a randomJob.
func all(yield func(layout.Allocation) bool) {
	for n := range maxTasks * maxTasks * maxTasks * maxTasks {
		a := make(layout.Allocation, 4)
		for i := range a {
			a[i].Tasks, n = n%maxTasks+1, n/maxTasks
		}
		if !yield(a) {
			return
		}
	}
}

func meets(j allocate.Job, a layout.Allocation, demand []float64) bool {
	return slices.Min(j.Supply(a, demand)) >= 1
}

// share returns the largest share of some rates that a carries, up to all.
func share(j allocate.Job, a layout.Allocation, rates []float64) float64 {
	return layout.Largest(0, 1, func(s float64) bool { return meets(j, a, j.Demand([]float64{s * rates[0], s * rates[1]})) })
}

func TestNoAllocationCarriesSomeRatesForLess(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for run := range 20 {
		j := randomJob(rng, run%2 == 0)
		var rungs []*allocate.Rung
		for range 3 {
			r := j.Rung([]float64{90 * rng.Float64(), 80 * rng.Float64()}, 1)
			require.Empty(t, r.Short)
			rungs = append(rungs, &r)
		}
		for from, costs := range j.Costs(rungs) {
			for n, cost := range costs {
				least := math.Inf(1)
				for a := range all {
					if !slices.ContainsFunc(rungs[from:from+n+1], func(r *allocate.Rung) bool { return !meets(j, a, r.Demand) }) {
						least = min(least, j.Layout.Cost(a))
					}
				}
				require.InDelta(t, least, cost, 0)
			}
		}
	}
}

func TestNoAllocationWithinABudgetCarriesMore(t *testing.T) {
	rng, rates := rand.New(rand.NewPCG(2, 2)), []float64{3000, 1000}
	for run := range 6 {
		j, budget := randomJob(rng, run%2 == 0), float64(5+rng.IntN(9))
		best := 0.0
		for a := range all {
			if j.Layout.Fits(a, budget) && meets(j, a, j.Demand([]float64{best * rates[0], best * rates[1]})) {
				best = share(j, a, rates)
			}
		}
		a := j.Ration(rates, budget)
		assert.LessOrEqual(t, j.Layout.Cost(a), budget)
		assert.InEpsilon(t, best, share(j, a, rates), 0.002)
	}
}

func TestOnlyTheSourcesThatFeedAShortOperatorAreCutDown(t *testing.T) {
	g := contract.Must(dag.New([]dag.Node{{Name: "a"}, {Name: "b"}, {Name: "slow"}}, []dag.Edge{{From: "a", To: "slow", Func: dag.Saturating(100, 1)}}))
	l := contract.Must(layout.New(g, slices.Repeat([]layout.Bounds{{MinTasks: 1, MaxTasks: 3}}, 3), false))
	j := allocate.Job{
		Layout: l, Curves: []allocate.Curve{table{100, 200, 300}, table{100, 200, 300}, table{30, 60, 90}},
		Demand: func(rates []float64) []float64 { return contract.Must(g.Flow(l.Spread(rates), nil)).In },
	}
	r := j.Rung([]float64{280, 280}, 1)
	assert.InEpsilonSlice(t, []float64{100 * math.Atanh(0.9), 280}, r.Rates, 0.001)
	assert.Equal(t, []float64{2, 3, 3}, l.Theta(r.Allocation))
	assert.Equal(t, []int{2}, r.Short)
}

func TestGainIsThatOfALoneBottleneck(t *testing.T) {
	j := allocate.Job{Curves: []allocate.Curve{table{100, 150}, table{900}}}
	assert.InDelta(t, 0.5, j.Gain(layout.Allocation{{Tasks: 1}, {Tasks: 1}}, layout.Allocation{{Tasks: 2}, {Tasks: 1}}, []float64{200, 200}), 1e-9)
}
