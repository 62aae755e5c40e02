package gpucb_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

func poolSpace(workers int) streamopt.Space {
	return streamopt.Space{
		streamopt.Int("workers", 1, workers),
		streamopt.LogFloat("batch", 1, 1000),
		streamopt.Choice("codec", "none", "lz4", "zstd"),
	}
}

// poolCost is 1 at its best: 8 workers, a batch of 50, and lz4.
func poolCost(theta []float64) float64 {
	workers, batch := (theta[0]-8)/6, math.Log(theta[1]/50)/3
	return 1 + workers*workers + batch*batch + 0.3*math.Abs(theta[2]-1)
}

// The subjects have little memory, so that the short runs of the suite overflow it.
const smallMemory = 24

var plain = contract.Subject[float64]{
	New: func(seed uint64) contract.Optimizer[float64] {
		return contract.Must(gpucb.New(poolSpace(12), gpucb.Config{Seed: seed, Memory: smallMemory}))
	},
	Edited: func(seed uint64) contract.Optimizer[float64] {
		return contract.Must(gpucb.New(poolSpace(5), gpucb.Config{Seed: seed, Memory: 16}))
	},
	Other: func() contract.Optimizer[float64] { return contract.Must(gpucb.New(poolSpace(12)[1:], gpucb.Config{})) },
	System: func(seed uint64) contract.System[float64] {
		rng := rand.New(rand.NewPCG(seed, 2))
		return func(theta []float64) float64 { return poolCost(theta) + 0.01*rng.NormFloat64() }
	},
	Steps:   40,
	Good:    func(theta []float64) bool { return poolCost(theta) < 1.15 },
	Bad:     []float64{math.NaN(), math.Inf(1), math.Inf(-1)},
	Corrupt: func(_ float64, _ int, v float64) float64 { return v },
}

func newLive(seed uint64, workers int, memory float64) contract.Optimizer[gpucb.Measurement] {
	return contract.Must(gpucb.NewLive(poolSpace(workers), gpucb.Config{
		Seed: seed, Start: []float64{3, 10, 0}, Memory: smallMemory, HalfLife: 50, ChangeCost: 0.001,
		Limits: []gpucb.Limit{gpucb.AtMost("memory", memory)}, Risk: 0.1,
		Context: streamopt.Space{streamopt.Float("load", 0, 100)},
	}))
}

var live = contract.Subject[gpucb.Measurement]{
	New:    func(seed uint64) contract.Optimizer[gpucb.Measurement] { return newLive(seed, 12, 650) },
	Edited: func(seed uint64) contract.Optimizer[gpucb.Measurement] { return newLive(seed, 5, 450) },
	Other: func() contract.Optimizer[gpucb.Measurement] {
		return contract.Must(gpucb.NewLive(poolSpace(12), gpucb.Config{}))
	},
	System: func(seed uint64) contract.System[gpucb.Measurement] {
		cost := plain.System(seed)
		return func(theta []float64) gpucb.Measurement {
			return gpucb.Measurement{Cost: cost(theta), Values: []float64{100 * theta[0]}, Context: []float64{40}}
		}
	},
	Steps: 40,
	Good:  func(theta []float64) bool { return theta[0] <= 6 && poolCost(theta) < 1.35 },
	Bad: []gpucb.Measurement{
		{},
		{Values: []float64{1}},
		{Values: []float64{math.NaN()}, Context: []float64{1}},
		{Values: []float64{1}, Context: []float64{math.Inf(1)}},
	},
	Corrupt: func(m gpucb.Measurement, which int, v float64) gpucb.Measurement {
		m.Values, m.Context = slices.Clone(m.Values), slices.Clone(m.Context)
		*[]*float64{&m.Cost, &m.Values[0], &m.Context[0]}[which%3] = v
		return m
	},
}

// ruledSpace adds a conditional parameter, which poolCost ignores.
func ruledSpace(workers int) streamopt.Space {
	return append(poolSpace(workers), streamopt.Int("level", 1, 9).When("codec", "zstd"))
}

func fitsMemory(theta []float64) bool { return theta[0]*theta[1] <= 600 }

func newRuled(seed uint64, workers int) contract.Optimizer[float64] {
	rules := []streamopt.Rule{{Name: "memory", Holds: fitsMemory}}
	return contract.Must(gpucb.New(ruledSpace(workers), gpucb.Config{Seed: seed, Memory: smallMemory, Rules: rules}))
}

var ruled = func() contract.Subject[float64] {
	s := plain
	s.New = func(seed uint64) contract.Optimizer[float64] { return newRuled(seed, 12) }
	s.Edited = func(seed uint64) contract.Optimizer[float64] { return newRuled(seed, 5) }
	s.Legal = fitsMemory
	return s
}()

func TestRuledOptimizerKeepsTheContract(t *testing.T)   { contract.Rules(t, ruled) }
func TestRuledOptimizerRecoversFromFaults(t *testing.T) { contract.Faults(t, ruled) }

func TestOptimizerKeepsTheContract(t *testing.T) { contract.Rules(t, plain) }
func TestLiveKeepsTheContract(t *testing.T)      { contract.Rules(t, live) }

func TestOptimizerRecoversFromFaults(t *testing.T) { contract.Faults(t, plain) }
func TestLiveRecoversFromFaults(t *testing.T)      { contract.Faults(t, live) }

func TestTrialsRunSideBySide(t *testing.T) {
	contract.Parallel(t, ruled)
	contract.Parallel(t, live)
}

func TestOptimizerStaysFlat(t *testing.T) {
	s := plain
	if contract.Long() {
		s.New = func(seed uint64) contract.Optimizer[float64] {
			return contract.Must(gpucb.New(poolSpace(12), gpucb.Config{Seed: seed}))
		}
	}
	contract.Flat(t, s, 1000, 100_000)
}

func TestLiveStaysFlat(t *testing.T) { contract.Flat(t, live, 600, 100_000) }

func TestOldSnapshotsOpen(t *testing.T) {
	contract.Golden(t, plain, "optimizer")
	contract.Golden(t, live, "live")
}

func FuzzOptimizerSnapshot(f *testing.F) { contract.FuzzSnapshot(f, plain) }
func FuzzLiveSnapshot(f *testing.F)      { contract.FuzzSnapshot(f, live) }
