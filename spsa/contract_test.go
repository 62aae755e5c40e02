package spsa_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/spsa"
)

// subject tunes one parameter of each kind on a noisy bowl.
func subject(cfg spsa.Config) contract.Subject[float64] {
	build := func(first streamopt.Param, seed uint64) contract.Optimizer[float64] {
		cfg := cfg
		cfg.Seed = seed
		return contract.Must(spsa.New(streamopt.Space{
			first, streamopt.Int("workers", 1, 21), streamopt.LogFloat("rate", 0.01, 100),
			streamopt.Levels("buffer", 1, 2, 4, 8, 16), streamopt.Choice("codec", "none", "zstd"), streamopt.Float("pinned", 3, 3),
		}, cfg))
	}
	loss := func(theta []float64) float64 {
		return square((theta[0]-7)/10) + square((theta[1]-5)/20) + square(math.Log10(theta[2]/10)/4) +
			square(math.Log2(theta[3]/2)/4) + (1-theta[4])/100
	}
	return contract.Subject[float64]{
		New:    func(seed uint64) contract.Optimizer[float64] { return build(streamopt.Float("x", 0, 10), seed) },
		Edited: func(seed uint64) contract.Optimizer[float64] { return build(streamopt.Float("x", 0, 4), seed) },
		Other:  func() contract.Optimizer[float64] { return build(streamopt.Float("y", 0, 10), 1) },
		System: func(seed uint64) contract.System[float64] {
			rng := rand.New(rand.NewPCG(seed, 0))
			return func(theta []float64) float64 { return loss(theta) + 0.005*rng.NormFloat64() }
		},
		Steps:   200,
		Good:    func(theta []float64) bool { return loss(theta) < 0.025 }, // a tenth of the loss at the start
		Bad:     []float64{math.NaN(), math.Inf(1), math.Inf(-1)},
		Corrupt: func(_ float64, _ int, v float64) float64 { return v },
	}
}

func square(v float64) float64 { return v * v }

var configs = map[string]spsa.Config{
	"calibrated": {},
	"options":    {Horizon: 40, Resample: 2, Block: true},
	"textbook":   {Gains: spsa.Decaying{Step: 0.5, Probe: 0.1, Offset: 10}, MaxStep: 0.2},
}

func TestContract(t *testing.T) {
	for name, cfg := range configs {
		t.Run(name, func(t *testing.T) { contract.Rules(t, subject(cfg)) })
	}
}

func TestFaults(t *testing.T) {
	for name, cfg := range configs {
		t.Run(name, func(t *testing.T) { contract.Faults(t, subject(cfg)) })
	}
}

// ruled adds a rule that binds at the optimum, and a parameter that matters for one codec.
func ruled() contract.Subject[float64] {
	fits := func(theta []float64) bool { return theta[0]*theta[1] <= 64<<20 }
	build := func(first streamopt.Param, seed uint64) contract.Optimizer[float64] {
		return contract.Must(spsa.New(streamopt.Space{
			first, streamopt.Bytes("buffer", 1<<20, 64<<20, 1<<10),
			streamopt.Choice("codec", "lz4", "zstd"), streamopt.Int("level", 1, 19).When("codec", "zstd"),
		}, spsa.Config{Seed: seed, Rules: []streamopt.Rule{{Name: "fits", Holds: fits}}}))
	}
	loss := func(theta []float64) float64 { // least at 8 workers of 8 MiB, with zstd at level 5
		return 4/theta[0] + 4<<20/theta[1] - 1 + 0.3*(1-theta[2]) + theta[2]*square((theta[3]-5)/18)
	}
	s := subject(spsa.Config{})
	s.New = func(seed uint64) contract.Optimizer[float64] { return build(streamopt.LogInt("workers", 1, 64), seed) }
	s.Edited = func(seed uint64) contract.Optimizer[float64] { return build(streamopt.LogInt("workers", 1, 4), seed) }
	s.System = func(seed uint64) contract.System[float64] { return noisy(seed, 0.005, loss) }
	s.Good = func(theta []float64) bool { return loss(theta) < 0.08 }
	s.Legal = func(theta []float64) bool { return fits(theta) && (theta[2] == 1 || theta[3] == 1) }
	return s
}

func TestContractUnderRulesAndConditions(t *testing.T) {
	contract.Rules(t, ruled())
	t.Run("Faults", func(t *testing.T) { contract.Faults(t, ruled()) })
}

func TestFlat(t *testing.T)   { contract.Flat(t, subject(spsa.Config{}), 2000, 100_000) }
func TestGolden(t *testing.T) { contract.Golden(t, subject(spsa.Config{}), "spsa") }

func FuzzSnapshot(f *testing.F) { contract.FuzzSnapshot(f, subject(configs["options"])) }

func FuzzRuledSnapshot(f *testing.F) { contract.FuzzSnapshot(f, ruled()) }
