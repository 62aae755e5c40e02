package saddle_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/saddle"
	"github.com/streamopt/streamopt/spsa"
)

func constrained(first streamopt.Param, seed uint64) contract.Optimizer[saddle.Measurement] {
	inner := contract.Must(spsa.New(streamopt.Space{first, streamopt.Float("b", 0, 3)}, spsa.Config{Seed: seed}))
	return contract.Must(saddle.Constrain(inner, 1, saddle.DualConfig{}))
}

// subject is serve(1.5), whose optimum is (1, 0.5), seen through noise.
var subject = contract.Subject[saddle.Measurement]{
	New: func(seed uint64) contract.Optimizer[saddle.Measurement] {
		return constrained(streamopt.Float("a", 0, 3), seed)
	},
	Edited: func(seed uint64) contract.Optimizer[saddle.Measurement] {
		return constrained(streamopt.Float("a", 0, 0.5), seed)
	},
	Other: func() contract.Optimizer[saddle.Measurement] { return constrained(streamopt.Float("c", 0, 3), 1) },
	System: func(seed uint64) contract.System[saddle.Measurement] {
		rng := rand.New(rand.NewPCG(seed, 0))
		return func(theta []float64) saddle.Measurement {
			m := serve(1.5 + 0.02*rng.NormFloat64()).Evaluate(theta)
			m.Cost += 0.02 * rng.NormFloat64()
			return m
		}
	},
	Steps: 300,
	Good:  func(theta []float64) bool { return math.Hypot(theta[0]-1, theta[1]-0.5) < 0.15 },
	Bad: []saddle.Measurement{
		{}, {Cost: math.NaN(), Constraints: []float64{0}}, {Constraints: []float64{math.Inf(1)}}, {Constraints: []float64{0, 0}},
	},
	Corrupt: func(m saddle.Measurement, which int, v float64) saddle.Measurement {
		if which%2 == 0 {
			m.Cost = v
		} else {
			m.Constraints = []float64{v}
		}
		return m
	},
}

func TestContract(t *testing.T) { contract.Rules(t, subject) }
func TestFaults(t *testing.T)   { contract.Faults(t, subject) }
func TestFlat(t *testing.T)     { contract.Flat(t, subject, 2000, 100_000) }
func TestGolden(t *testing.T)   { contract.Golden(t, subject, "constrained") }
func FuzzSnapshot(f *testing.F) { contract.FuzzSnapshot(f, subject) }

func TestConstraintHoldsOnAverageInAnyUnits(t *testing.T) {
	const steps = 1000
	run := func(costUnit, constraintUnit float64) (opt contract.Optimizer[saddle.Measurement], mean float64) {
		opt, system := subject.New(1), subject.System(1)
		for range steps {
			theta := contract.Must(opt.Ask())
			m := system(theta)
			mean += m.Constraints[0] / steps
			m.Cost, m.Constraints[0] = costUnit*m.Cost, constraintUnit*m.Constraints[0]
			require.NoError(t, opt.Tell(theta, m))
		}
		return opt, mean
	}
	plain, mean := run(1, 1)
	assert.Less(t, mean, 0.03)
	assert.Equal(t, "constraint 0", plain.Decision().Limit)
	scaled, _ := run(1<<20, 1.0/(1<<20))
	want, _ := plain.Best()
	got, _ := scaled.Best()
	assert.InDeltaSlice(t, want, got, 1e-6)
}

func TestTrialsPassThroughInAnyOrder(t *testing.T) {
	var q contract.Queue
	opt := contract.Must(saddle.Constrain(&q, 1, saddle.DualConfig{}))
	trials := contract.Must(opt.AskN(3))
	require.NoError(t, opt.Tell(trials[1], saddle.Measurement{Cost: 5, Constraints: []float64{-1}}))
	assert.Equal(t, [][]float64{{0}, {2}, {3}}, contract.Must(opt.AskN(3)))
	assert.Equal(t, []float64{5}, q.Costs)
}
