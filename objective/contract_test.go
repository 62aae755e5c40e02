package objective_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/objective"
	"github.com/streamopt/streamopt/spsa"
)

type overrun = objective.Overrun

// stack puts every kind of wrapper around spsa.
func stack(first streamopt.Param, seed uint64) contract.Optimizer[overrun] {
	return around(contract.Must(spsa.New(streamopt.Space{first, streamopt.Int("n", 0, 10)}, spsa.Config{Seed: seed})))
}

func around(inner streamopt.Optimizer[float64]) contract.Optimizer[overrun] {
	averaged := contract.Must(objective.Average(inner, objective.Window{Min: 2, Max: 4}))
	warmed := contract.Must(objective.WarmUp(averaged, 1))
	doubled := contract.Must(objective.Map(warmed, func(_ []float64, v float64) (float64, error) { return 2 * v, nil }))
	return contract.Must(objective.Penalize(doubled, objective.Ramp{}))
}

var subject = contract.Subject[overrun]{
	New:    func(seed uint64) contract.Optimizer[overrun] { return stack(streamopt.Float("x", 0, 10), seed) },
	Edited: func(seed uint64) contract.Optimizer[overrun] { return stack(streamopt.Float("x", 5, 10), seed) },
	Other:  func() contract.Optimizer[overrun] { return stack(streamopt.Float("y", 0, 10), 1) },
	System: func(seed uint64) contract.System[overrun] {
		rng := rand.New(rand.NewPCG(seed, 0))
		return func(theta []float64) overrun {
			return overrun{Cost: theta[0] + math.Abs(theta[1]-7), Excess: 2 - theta[0] + 0.1*rng.NormFloat64()}
		}
	},
	Steps: 300,
	Good:  func(theta []float64) bool { return math.Abs(theta[0]-2) < 1 && theta[1] == 7 },
	Bad:   []overrun{{Cost: math.NaN()}, {Excess: math.Inf(-1)}},
	Corrupt: func(m overrun, which int, v float64) overrun {
		*[]*float64{&m.Cost, &m.Excess}[which%2] = v
		return m
	},
}

func TestContract(t *testing.T) { contract.Rules(t, subject) }
func TestFaults(t *testing.T)   { contract.Faults(t, subject) }
func TestFlat(t *testing.T)     { contract.Flat(t, subject, 2000, 100_000) }
func TestGolden(t *testing.T)   { contract.Golden(t, subject, "stack") }
func FuzzSnapshot(f *testing.F) { contract.FuzzSnapshot(f, subject) }

func TestParallel(t *testing.T) {
	s := subject
	s.New = func(seed uint64) contract.Optimizer[overrun] {
		space := streamopt.Space{streamopt.Float("x", 0, 10), streamopt.Int("n", 0, 10)}
		return around(contract.Must(gpucb.New(space, gpucb.Config{Seed: seed})))
	}
	s.Steps = 150
	contract.Parallel(t, s)
}
