package schedule_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/internal/schedule"
)

// problem describes slots of some lengths that each need a configuration of some cost.
func problem(lengths, needs []float64, running, price float64) schedule.Problem {
	p := schedule.Problem{Times: []float64{0}, Barred: make([]bool, len(needs)), Running: running, Price: price}
	for i, length := range lengths {
		p.Times, p.Costs = append(p.Times, p.Times[i]+length), append(p.Costs, nil)
		for j := i; j < len(needs); j++ {
			p.Costs[i] = append(p.Costs[i], slices.Max(needs[i:j+1]))
		}
	}
	for p.Lasts < len(needs) && needs[p.Lasts] <= running {
		p.Lasts++
	}
	return p
}

// bill plays some changes slot by slot. It is infinite if one is barred or a need is not met.
func bill(p schedule.Problem, needs []float64, changes []int) (total float64) {
	size := p.Running
	for slot, need := range needs {
		if n := slices.Index(changes, slot); n >= 0 {
			until := append(slices.Clone(changes), len(needs))[n+1]
			total, size = total+size*p.Price, slices.Max(needs[slot:until])
			if p.Barred[slot] {
				return math.Inf(1)
			}
		}
		total += size * (p.Times[slot+1] - p.Times[slot])
		if size < need {
			return math.Inf(1)
		}
	}
	return total + size*p.Price
}

func TestNoScheduleHasALowerBill(t *testing.T) {
	const slots = 8
	rng, feasible := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		var lengths, needs []float64
		for range slots {
			lengths, needs = append(lengths, 1+9*rng.Float64()), append(needs, float64(1+rng.IntN(12)))
		}
		p := problem(lengths, needs, float64(1+rng.IntN(14)), 8*rng.Float64())
		for i := range p.Barred {
			p.Barred[i] = rng.IntN(4) == 0
		}
		least := math.Inf(1)
		for set := range 1 << slots {
			var changes []int
			for slot := range slots {
				if set>>slot&1 == 1 {
					changes = append(changes, slot)
				}
			}
			least = min(least, bill(p, needs, changes))
		}
		if !math.IsInf(least, 1) {
			feasible++
			require.InEpsilon(t, least, bill(p, needs, p.Solve()), 1e-12, "%+v", p)
		}
	}
	assert.Greater(t, feasible, 200)
}

func TestGrowsAtTheLastChanceBeforeABar(t *testing.T) {
	p := problem([]float64{1, 1, 1, 1, 1}, []float64{1, 1, 1, 1, 9}, 1, 1)
	p.Barred[3], p.Barred[4] = true, true
	assert.Equal(t, []int{2}, p.Solve())
}

func TestChangesAsSoonAsItMayIfThatIsTooLate(t *testing.T) {
	p := problem([]float64{1, 1, 1, 1}, []float64{9, 9, 9, 9}, 1, 1)
	p.Barred[0], p.Barred[1] = true, true
	assert.Equal(t, []int{2}, p.Solve())
}
