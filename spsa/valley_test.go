package spsa_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/spsa"
)

var limit = streamopt.Space{streamopt.Int("limit", 1, 1000)}

// valleyAt is 1 at its optimum, steep below it and gentle above.
func valleyAt(optimum float64) cost {
	return func(x []float64) float64 { return (x[0]/optimum + optimum/x[0]) / 2 }
}

// jittered multiplies f by noise of the given share.
func jittered(seed uint64, share float64, f cost) cost {
	factor := noisy(seed, share, func([]float64) float64 { return 1 })
	return func(x []float64) float64 { return f(x) * factor(x) }
}

// The figures of this test and the next are those in docs/spsa.md.
func TestFindsTheBottomOfALopsidedValley(t *testing.T) {
	const seeds = 20
	for _, noise := range []float64{0, 0.05} {
		var excess, measurements float64
		for seed := range uint64(seeds) {
			opt, f := build(t, limit, spsa.Config{Seed: seed}), jittered(seed, noise, valleyAt(30))
			for !opt.Settled(0.02) {
				require.Less(t, opt.Iterations(), 500)
				tune(t, opt, 2, f)
			}
			settled := valleyAt(30)(best(t, opt))
			assert.Less(t, settled, 1.05, "noise %v, seed %d", noise, seed)
			excess, measurements = excess+(settled-1)/seeds, measurements+2*float64(opt.Iterations())/seeds

			tune(t, opt, 1000, f)
			first, second := pair(t, opt)
			assert.Less(t, (valleyAt(30)(first)+valleyAt(30)(second))/2, 1.01+2*noise, "noise %v, seed %d", noise, seed)
		}
		t.Logf("noise %v: settled after %.0f measurements, %.2f%% above the least cost", noise, measurements, 100*excess)
	}
}

func TestPaysLessThanAHillClimberOnADriftingOptimum(t *testing.T) {
	const seeds, warmUp, total, noise = 5, 1000, 9000, 0.05
	for _, period := range []float64{1000, 4000, 20_000} {
		// paid is the mean excess cost of what next proposes, which hears each noisy cost through tell.
		paid := func(seed uint64, next func() []float64, tell func([]float64, float64)) (mean float64) {
			rng := rand.New(rand.NewPCG(seed, 1))
			for k := range total {
				x := next()
				c := valleyAt(45 * math.Exp(0.6*math.Sin(2*math.Pi*float64(k)/period)))(x)
				if tell(x, c*(1+noise*rng.NormFloat64())); k >= warmUp {
					mean += (c - 1) / (total - warmUp) / seeds
				}
			}
			return mean
		}
		var probing, holding float64
		climbers := make([]float64, 3)
		for seed := range uint64(seeds) {
			opt := build(t, limit, spsa.Config{Seed: seed})
			tell := func(x []float64, c float64) { require.NoError(t, opt.Tell(x, c)) }
			probing += paid(seed, func() []float64 { return contract.Must(opt.Ask()) }, tell)
			opt = build(t, limit, spsa.Config{Seed: seed})
			holding += paid(seed, func() []float64 { return decide(t, opt) }, tell)
			for i, factor := range []float64{1.05, 1.1, 1.2} {
				x, last := 500.0, math.Inf(1)
				climbers[i] += paid(seed, func() []float64 { return limit.Nearest([]float64{x}) }, func(_ []float64, c float64) {
					if c > last {
						factor = 1 / factor
					}
					x, last = min(max(x*factor, 1), 1000), c
				})
			}
		}
		t.Logf("period %v: probing %.2f%%, holding Best %.2f%%, the best climber %.2f%%", period, 100*probing, 100*holding, 100*slices.Min(climbers))
		assert.Less(t, probing, slices.Min(climbers))
	}
}

func TestEachParameterHasItsOwnProbeWidth(t *testing.T) {
	space := append(slices.Clone(limit), streamopt.Float("gentle", 0, 1))
	opt := build(t, space, spsa.Config{})
	tune(t, opt, 1000, jittered(1, 0.02, func(x []float64) float64 { return valleyAt(30)(x) + 0.2*square(x[1]-0.6) }))
	first, second := pair(t, opt)
	assert.Less(t, math.Abs(first[0]-second[0]), 20.0)
	assert.Greater(t, math.Abs(first[1]-second[1]), 0.1)
	assert.InDeltaSlice(t, space.ToUnit([]float64{30, 0.6}), space.ToUnit(best(t, opt)), 0.05)
}

func TestSearchesWholeNumbersByRatio(t *testing.T) {
	for _, optimum := range []float64{2, 30, 50_000} {
		opt := build(t, streamopt.Space{streamopt.LogInt("n", 1, 100_000)}, spsa.Config{})
		tune(t, opt, 150, valleyAt(optimum))
		assert.InEpsilon(t, optimum, best(t, opt)[0], 0.05)
	}
}
