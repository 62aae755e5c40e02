package spsa_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/spsa"
)

type cost = func([]float64) float64

func cube(dim int) (space streamopt.Space) {
	for i := range dim {
		space = append(space, streamopt.Float(fmt.Sprint("x", i), 0, 1))
	}
	return space
}

func bowlAt(centre ...float64) cost {
	return func(x []float64) (sum float64) {
		for i, c := range centre {
			sum += square(x[i] - c)
		}
		return sum
	}
}

func noisy(seed uint64, deviation float64, f cost) cost {
	rng := rand.New(rand.NewPCG(seed, 9))
	return func(x []float64) float64 { return f(x) + deviation*rng.NormFloat64() }
}

func build(t testing.TB, space streamopt.Space, cfg spsa.Config) *spsa.Optimizer {
	t.Helper()
	opt, err := spsa.New(space, cfg)
	require.NoError(t, err)
	return opt
}

func tune(t testing.TB, opt *spsa.Optimizer, measurements int, f cost) {
	for range measurements {
		theta, err := opt.Ask()
		if err == nil {
			err = opt.Tell(theta, f(theta))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func best(t *testing.T, opt *spsa.Optimizer) []float64 {
	t.Helper()
	theta, ok := opt.Best()
	require.True(t, ok)
	return theta
}

func pair(t *testing.T, opt *spsa.Optimizer) (first, second []float64) {
	t.Helper()
	first, second, err := opt.Pair()
	require.NoError(t, err)
	return first, second
}

func TestBadConfigIsNamed(t *testing.T) {
	for want, cfg := range map[string]spsa.Config{
		"Start":            {Start: []float64{1, 2}},
		"FirstStep is 2":   {FirstStep: 2},
		"Probe is NaN":     {Probe: math.NaN()},
		"MaxStep is -1":    {MaxStep: -1},
		"Horizon is -1":    {Horizon: -1},
		"Resample is -1":   {Resample: -1},
		"a = 0 and c = 0.": {Gains: spsa.Constant{Probe: 0.1}},
	} {
		_, err := spsa.New(cube(1), cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := spsa.New(nil, spsa.Config{})
	assert.ErrorContains(t, err, "no parameters")
}

// From the upper bound of f(x) = x, the slope over the unit cube is the range, 19.
func TestSlopeAtABoundIsUnbiased(t *testing.T) {
	space := streamopt.Space{streamopt.Float("x", 1, 20), streamopt.Float("pinned", 2, 2)}
	opt := build(t, space, spsa.Config{Start: []float64{20, 2}, Gains: spsa.Constant{Step: 0.01, Probe: 0.1}})
	tune(t, opt, 2, func(x []float64) float64 {
		assert.True(t, space.Contains(x))
		return x[0]
	})
	assert.InDeltaSlice(t, []float64{20 - 0.01*19*19, 2}, best(t, opt), 1e-9)
}

func TestOptimumOnABoundIsFoundOnIt(t *testing.T) {
	opt := build(t, cube(2), spsa.Config{})
	tune(t, opt, 200, noisy(1, 0.01, func(x []float64) float64 { return x[0] + square(x[1]-0.7) }))
	assert.Zero(t, best(t, opt)[0])
	assert.InDelta(t, 0.7, best(t, opt)[1], 0.05)
	assert.Equal(t, "bound of x0", opt.Decision().Limit)
}

func TestIntegerProbesAreAStepApart(t *testing.T) {
	opt := build(t, streamopt.Space{streamopt.Int("n", 1, 10)}, spsa.Config{Probe: 0.01})
	for range 40 {
		first, second := pair(t, opt)
		assert.GreaterOrEqual(t, math.Abs(first[0]-second[0]), 1.0)
		tune(t, opt, 2, bowlAt(8))
	}
	assert.Equal(t, []float64{8}, best(t, opt))
}

func TestDecisionsDoNotDependOnUnits(t *testing.T) {
	for _, factor := range []float64{1e-200, 1e4, 1e200} {
		plain := build(t, cube(2), spsa.Config{})
		scaled := build(t, streamopt.Space{streamopt.Float("ms", 100, 40_100), streamopt.Float("x", 0, 1)}, spsa.Config{})
		f := noisy(1, 0.01, bowlAt(0.2, 0.7))
		tune(t, plain, 60, noisy(1, 0.01, bowlAt(0.2, 0.7)))
		tune(t, scaled, 60, func(x []float64) float64 { return factor * (5 + f(scaled.Space().ToUnit(x))) })
		assert.InDeltaSlice(t, best(t, plain), scaled.Space().ToUnit(best(t, scaled)), 1e-6)
	}
}

func TestFirstStepIsAShareOfEveryRange(t *testing.T) {
	space := streamopt.Space{streamopt.Float("executors", 1, 20), streamopt.Float("ms", 100, 40_000)}
	opt := build(t, space, spsa.Config{FirstStep: 0.07})
	tune(t, opt, 2, func(x []float64) float64 { return x[1] })
	for _, u := range space.ToUnit(opt.Estimate()) {
		assert.InDelta(t, 0.07, math.Abs(u-0.5), 1e-9)
	}
}

func TestResetLearnsTheScaleAnew(t *testing.T) {
	opt := build(t, cube(2), spsa.Config{})
	tune(t, opt, 100, func(x []float64) float64 { return 1e4 * bowlAt(0.2, 0.7)(x) })
	require.NoError(t, opt.Reset(nil))
	assert.Zero(t, opt.Iterations())
	assert.InDeltaSlice(t, []float64{0.2, 0.7}, opt.Estimate(), 0.01)
	tune(t, opt, 100, bowlAt(0.6, 0.3))
	assert.InDeltaSlice(t, []float64{0.6, 0.3}, best(t, opt), 0.02)
	assert.Equal(t, 50, opt.Iterations(), "no measurement goes on calibration alone")

	require.NoError(t, opt.Reset([]float64{0.9, 0.1}))
	assert.Equal(t, []float64{0.9, 0.1}, opt.Estimate())
	assert.ErrorContains(t, opt.Reset([]float64{1}), "theta has 1")
}

func TestFlatCostWidensTheProbesUntilTheyFindASlope(t *testing.T) {
	opt := build(t, cube(1), spsa.Config{})
	tune(t, opt, 40, func([]float64) float64 { return 7 })
	assert.Equal(t, []float64{0.5}, best(t, opt))
	tune(t, opt, 200, func(x []float64) float64 { return min(1, 10*x[0]) })
	assert.Less(t, best(t, opt)[0], 0.1)
}

func TestProbesCloseInOnlyIfTheNoiseAllows(t *testing.T) {
	probeAfter := func(noise float64) float64 {
		opt := build(t, cube(2), spsa.Config{})
		tune(t, opt, 200, noisy(1, noise, bowlAt(0.2, 0.7)))
		return opt.Decision().Predicted["probe"]
	}
	assert.Less(t, probeAfter(0), 0.04)
	assert.Greater(t, probeAfter(0.05), 0.1)
}

func TestExtremeSettingsLeaveAStateThatCanBeSaved(t *testing.T) {
	for _, share := range []float64{5e-324, 1e-300, 0.5} {
		opt := build(t, cube(2), spsa.Config{Probe: share, FirstStep: share, Rules: []streamopt.Rule{atMost(0.8)}})
		for _, f := range []cost{func([]float64) float64 { return 1 }, bowlAt(0.2, 0.7)} {
			tune(t, opt, 300, f)
			_, err := opt.MarshalBinary()
			require.NoError(t, err, "share %v", share)
		}
	}
}

func TestOneOutlierDoesLittleHarmWheneverItComes(t *testing.T) {
	for _, spike := range []float64{10, 1e300} {
		for _, at := range []int{0, 3, 20, 119} {
			opt, f, n := build(t, cube(2), spsa.Config{}), noisy(1, 0.002, bowlAt(0.2, 0.7)), -1
			tune(t, opt, 120, func(x []float64) float64 {
				if n++; n == at {
					return spike
				}
				return f(x)
			})
			assert.InDeltaSlice(t, []float64{0.2, 0.7}, best(t, opt), 0.03, "%v at measurement %d", spike, at)
		}
	}
}

func TestSettledStopsARunNearTheOptimum(t *testing.T) {
	opt, f := build(t, cube(3), spsa.Config{}), noisy(1, 0.005, bowlAt(0.2, 0.7, 0.9))
	for !opt.Settled(0.02) {
		require.Less(t, opt.Iterations(), 200)
		tune(t, opt, 2, f)
	}
	assert.InDeltaSlice(t, []float64{0.2, 0.7, 0.9}, best(t, opt), 0.04)
}

func TestHorizonTracksAMovingOptimum(t *testing.T) {
	lag := func(horizon int) (mean float64) {
		opt, rng := build(t, cube(2), spsa.Config{Horizon: horizon}), rand.New(rand.NewPCG(1, 1))
		for k := range 2000 {
			f := bowlAt(0.5+0.3*math.Sin(float64(k)/100), 0.5+0.3*math.Cos(float64(k)/100))
			tune(t, opt, 2, func(x []float64) float64 { return f(x) + 0.005*rng.NormFloat64() })
			mean += math.Sqrt(f(best(t, opt))) / 2000
		}
		return mean
	}
	assert.Less(t, lag(0), 0.06)
	assert.Less(t, lag(20), lag(0))
}

func TestResamplingAveragesPairsIntoOneStep(t *testing.T) {
	opt := build(t, cube(1), spsa.Config{Resample: 3, Gains: spsa.Constant{Step: 0.01, Probe: 0.1}})
	for _, slope := range []float64{1, 2, 6} {
		assert.Equal(t, []float64{0.5}, opt.Estimate())
		tune(t, opt, 2, func(x []float64) float64 { return slope * x[0] })
	}
	assert.InDelta(t, 0.5-0.01*3, opt.Estimate()[0], 1e-12)
}

func TestBlockingTakesBackAStepOffACliff(t *testing.T) {
	opt := build(t, cube(1), spsa.Config{Block: true, Gains: spsa.Constant{Step: 0.3, Probe: 0.05}})
	cliff := func(x []float64) float64 { return -x[0] + 100*math.Floor(x[0]/0.7) }
	tune(t, opt, 2, cliff)
	assert.InDelta(t, 0.8, opt.Estimate()[0], 1e-9)
	tune(t, opt, 2, cliff)
	assert.Equal(t, []float64{0.5}, opt.Estimate())
	assert.Equal(t, "blocked", opt.Decision().Reason)
}

func TestCanariesMayReportInEitherOrder(t *testing.T) {
	serial, canaries, f := build(t, cube(3), spsa.Config{}), build(t, cube(3), spsa.Config{}), bowlAt(0.2, 0.7, 0.9)
	for range 20 {
		tune(t, serial, 2, f)
		first, second := pair(t, canaries)
		require.NoError(t, canaries.Tell(second, f(second)))
		require.NoError(t, canaries.Tell(first, f(first)))
	}
	assert.Equal(t, best(t, serial), best(t, canaries))
}

func TestLearnsFromAnEngineThatRoundsAndHasAStuckKnob(t *testing.T) {
	opt, f := build(t, cube(3), spsa.Config{}), bowlAt(0.2, 0.7)
	for range 200 {
		theta, err := opt.Ask()
		require.NoError(t, err)
		ran := []float64{math.Round(1000*theta[0]) / 1000, math.Round(1000*theta[1]) / 1000, 0.95}
		require.NoError(t, opt.Tell(ran, f(ran)))
	}
	assert.InDeltaSlice(t, []float64{0.2, 0.7}, best(t, opt)[:2], 0.02)
}

func TestStartsFromWhatRunsAndDropsAnIgnoredPair(t *testing.T) {
	opt, running := build(t, cube(8), spsa.Config{}), slices.Repeat([]float64{0.3}, 8)
	require.NoError(t, opt.Tell(running, 1))
	assert.Equal(t, running, opt.Estimate())
	proposal, _ := pair(t, opt)
	for range 3 {
		again, _ := pair(t, opt)
		assert.Equal(t, proposal, again)
		require.NoError(t, opt.Tell(running, 1))
	}
	next, _ := pair(t, opt)
	assert.NotEqual(t, proposal, next)
}

func TestLeavesARegionThatCannotRun(t *testing.T) {
	for seed := range uint64(20) {
		opt, f := build(t, cube(2), spsa.Config{Seed: seed, Start: []float64{0.9, 0.9}}), bowlAt(0.6, 0.3)
		for range 300 {
			theta, err := opt.Ask()
			require.NoError(t, err)
			if theta[0] > 0.5 {
				require.NoError(t, opt.Reject(theta))
			} else {
				require.NoError(t, opt.Tell(theta, f(theta)))
			}
		}
		assert.LessOrEqual(t, best(t, opt)[0], 0.5, "seed %d", seed)
		assert.Less(t, f(best(t, opt)), 0.05, "seed %d: the least that can run is 0.01, and the start 0.45", seed)
	}
}

func TestExhaustsASmallSpaceUntilATellShowsOtherwise(t *testing.T) {
	opt := build(t, streamopt.Space{streamopt.Int("a", 1, 3), streamopt.Choice("b", "x", "y")}, spsa.Config{})
	for range 6 {
		theta, err := opt.Ask()
		require.NoError(t, err)
		require.NoError(t, opt.Reject(theta))
	}
	_, err := opt.Ask()
	require.ErrorIs(t, err, streamopt.ErrExhausted)
	require.NoError(t, opt.Tell([]float64{3, 1}, 5))
	theta, err := opt.Ask()
	require.NoError(t, err)
	assert.Equal(t, []float64{3, 1}, theta)
}

func TestEditedBoundsKeepTheEstimateInTheUsersUnits(t *testing.T) {
	opt := build(t, streamopt.Space{streamopt.Float("x", 0, 10)}, spsa.Config{})
	tune(t, opt, 60, bowlAt(7))
	data, err := opt.MarshalBinary()
	require.NoError(t, err)
	wider := build(t, streamopt.Space{streamopt.Float("x", 0, 100)}, spsa.Config{})
	require.NoError(t, wider.UnmarshalBinary(data))
	assert.InDeltaSlice(t, best(t, opt), best(t, wider), 1e-9)
}

func BenchmarkAskTell(b *testing.B) {
	for _, dim := range []int{10, 100, 1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			opt, f := build(b, cube(dim), spsa.Config{}), noisy(1, 0.01, bowlAt(0.2, 0.7))
			b.ReportAllocs()
			b.ResetTimer()
			tune(b, opt, b.N, f)
		})
	}
}

func TestSwitchThatStartsOnItsWorseValueCrossesOver(t *testing.T) {
	for seed := range uint64(10) {
		space := append(cube(2), streamopt.Choice("switch", "worse", "better"))
		opt := build(t, space, spsa.Config{Seed: seed, Start: []float64{0.5, 0.5, 0}})
		tune(t, opt, 80, noisy(seed, 0.005, func(x []float64) float64 { return bowlAt(0.2, 0.8)(x) - 0.04*x[2] }))
		assert.Equal(t, 1.0, best(t, opt)[2], "seed %d", seed)
	}
}
