package gpucb_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

func newOptimizer(t testing.TB, c gpucb.Config, params ...streamopt.Param) *gpucb.Optimizer {
	t.Helper()
	opt, err := gpucb.New(params, c)
	require.NoError(t, err)
	return opt
}

func floatParams(n int) (space streamopt.Space) {
	for i := range n {
		space = append(space, streamopt.Float(fmt.Sprint("x", i), 0, 1))
	}
	return space
}

func ask[M any](t testing.TB, opt streamopt.Optimizer[M]) []float64 {
	t.Helper()
	theta, err := opt.Ask()
	require.NoError(t, err)
	return theta
}

func best[M any](t testing.TB, opt streamopt.Optimizer[M]) []float64 {
	t.Helper()
	theta, ok := opt.Best()
	require.True(t, ok)
	return theta
}

// run takes n measurements as asked, and returns where.
func run[M any](t testing.TB, opt streamopt.Optimizer[M], n int, measure func([]float64) M) (probes [][]float64) {
	t.Helper()
	for range n {
		theta := ask(t, opt)
		require.NoError(t, opt.Tell(theta, measure(theta)))
		probes = append(probes, theta)
	}
	return probes
}

func count(probes [][]float64, match func([]float64) bool) (n int) {
	for _, theta := range probes {
		if match(theta) {
			n++
		}
	}
	return n
}

func changes(probes [][]float64) int {
	return len(slices.CompactFunc(slices.Clone(probes), slices.Equal)) - 1
}

// bowl is 0 where every parameter is at centre.
func bowl(centre float64) func([]float64) float64 {
	return func(theta []float64) (sum float64) {
		for _, v := range theta {
			sum += (v - centre) * (v - centre)
		}
		return sum
	}
}

func TestFindsAMinimumOfBranin(t *testing.T) {
	branin := func(x []float64) float64 {
		valley := x[1] - 5.1*x[0]*x[0]/(4*math.Pi*math.Pi) + 5*x[0]/math.Pi - 6
		return valley*valley + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
	}
	for seed := range uint64(3) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed}, streamopt.Float("a", -5, 10), streamopt.Float("b", 0, 15))
		run(t, opt, 50, branin)
		assert.InDelta(t, 0.397887, branin(best(t, opt)), 0.02)
	}
}

func TestSearchesASpaceTooLargeToList(t *testing.T) {
	var space streamopt.Space
	for i := range 30 {
		space = append(space, streamopt.Int(fmt.Sprint("n", i), 0, 1000))
	}
	cost := func(theta []float64) float64 { return bowl(700)(theta[:3]) }
	opt := newOptimizer(t, gpucb.Config{}, space...)
	run(t, opt, 80, cost)
	assert.InDeltaSlice(t, []float64{700, 700, 700}, best(t, opt)[:3], 100)
}

// A plateau with one well is mostly noise, so what counts is not to lose the few good readings.
func TestFindsAWellInANoisyPlateau(t *testing.T) {
	const seeds, dim, steps = 4, 5, 60
	well := func(x []float64) float64 { return -math.Exp(-8 * bowl(0.2)(x)) }
	depth, onBounds := 0.0, 0
	for seed := range uint64(seeds) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed}, floatParams(dim)...)
		for _, v := range slices.Concat(run(t, opt, steps, noisy(seed, 0.06, well))...) {
			if v == 0 || v == 1 {
				onBounds++
			}
		}
		depth -= well(best(t, opt)) / seeds
	}
	assert.Greater(t, depth, 0.85)
	assert.Less(t, onBounds, seeds*dim*steps/4)
}

func TestSearchesEveryKindOfParameterToBothEnds(t *testing.T) {
	space := streamopt.Space{
		streamopt.Int("n", 1, 9), streamopt.Levels("size", 1, 8, 64, 4096), streamopt.LogFloat("rate", 1e-6, 1e3),
		streamopt.Choice("codec", "a", "b", "c", "d"), streamopt.Float("pinned", 2, 2),
	}
	opt := newOptimizer(t, gpucb.Config{}, space...)
	probes := run(t, opt, 50, func(x []float64) float64 {
		return -x[0]/4 + math.Log10(x[1]) + math.Pow(math.Log10(x[2]/1e-4), 2)/10 + []float64{1, 2, 0, 1}[int(x[3])]
	})
	assert.Equal(t, len(probes), count(probes, space.Contains))
	got := best(t, opt)
	assert.Equal(t, []float64{9, 1, 2, 2}, []float64{got[0], got[1], got[3], got[4]})
	assert.InDelta(t, -4, math.Log10(got[2]), 0.3)
}

func TestDecisionsDoNotDependOnUnits(t *testing.T) {
	probes := func(unit, offset, length float64) (unitless []float64) {
		opt := newOptimizer(t, gpucb.Config{Seed: 3}, streamopt.Float("a", 0, length), streamopt.Float("b", 0, length))
		cost := func(x []float64) float64 { return offset + unit*bowl(0.3)([]float64{x[0] / length, x[1] / length}) }
		for _, theta := range run(t, opt, 15, cost) {
			unitless = append(unitless, theta[0]/length, theta[1]/length)
		}
		return unitless
	}
	assert.InDeltaSlice(t, probes(1, 0, 1), probes(1e-9, 0, 1e6), 1e-9)
	assert.InDeltaSlice(t, probes(1, 0, 1), probes(1e12, -5e12, 1e-3), 1e-9)
}

func TestCopesWithHeavyTailsAndSpikes(t *testing.T) {
	opt, n := newOptimizer(t, gpucb.Config{}, floatParams(2)...), 0
	run(t, opt, 50, func(x []float64) float64 {
		if n++; n%10 == 0 {
			return 1e9
		}
		return math.Exp(12 * bowl(0.3)(x))
	})
	assert.InDeltaSlice(t, []float64{0.3, 0.3}, best(t, opt), 0.06)
}

func TestPendingTrialIsRepeatedAndStaysOutOfTheModel(t *testing.T) {
	patient, eager := newOptimizer(t, gpucb.Config{}, floatParams(2)...), newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	want := run(t, patient, 10, bowl(0.3))
	got := run(t, eager, 10, func(theta []float64) float64 {
		for range 40 {
			require.Equal(t, theta, ask(t, eager))
		}
		return bowl(0.3)(theta)
	})
	assert.Equal(t, want, got)
}

func TestResumedRunContinuesInsteadOfRepeating(t *testing.T) {
	whole, resumed := newOptimizer(t, gpucb.Config{}, floatParams(2)...), newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	first := run(t, whole, 30, bowl(0.3))
	data, err := whole.MarshalBinary()
	require.NoError(t, err)
	require.NoError(t, resumed.UnmarshalBinary(data))
	second := run(t, resumed, 30, bowl(0.3))
	assert.Equal(t, run(t, whole, 30, bowl(0.3)), second)
	assert.NotEqual(t, first, second)
}

func TestIgnoredProposalIsDropped(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 1, 20))
	run(t, opt, 4, bowl(12))
	wish := ask(t, opt)
	for range 3 {
		assert.Equal(t, wish, ask(t, opt))
		require.NoError(t, opt.Tell([]float64{21}, 81))
	}
	assert.NotEqual(t, wish, ask(t, opt))
}

func TestRepeatsArePooled(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("parallelism", 1, 8))
	require.NoError(t, opt.Tell([]float64{4}, 980))
	require.NoError(t, opt.Tell([]float64{4}, 1020))
	e, err := opt.Estimate([]float64{4})
	require.NoError(t, err)
	assert.Equal(t, 2, e.Readings)
	assert.InDelta(t, 1000, e.Cost, 1)
	assert.Less(t, e.Low, 990.0)
	assert.Greater(t, e.High, 1010.0)
}

func TestSmallSpaceIsReportedExhausted(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 1, 3))
	run(t, opt, 3, bowl(2))
	assert.Equal(t, []float64{2}, ask(t, opt))
	assert.Equal(t, "exhausted", opt.Decision().Reason)
	for range 3 {
		require.NoError(t, opt.Reject(ask(t, opt)))
	}
	_, err := opt.Ask()
	require.ErrorIs(t, err, streamopt.ErrExhausted)
	require.NoError(t, opt.Tell([]float64{3}, 1))
	assert.Equal(t, []float64{3}, ask(t, opt), "a measurement lifts a rejection")
}

func TestSurvivesCoincidentPointsWithEqualCosts(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	for i := range 500 {
		require.NoError(t, opt.Tell([]float64{0.5 + 2e-12*float64(i), 0.5}, 7))
	}
	e, err := opt.Estimate([]float64{0.5, 0.5})
	require.NoError(t, err)
	assert.InDelta(t, 7, e.Cost, 1e-6)
	assert.Greater(t, bowl(0.5)(ask(t, opt)), 0.01, "it looks elsewhere")
}

func TestMissingReadingIsRetriedAndFailureAvoided(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 1, 10))
	run(t, opt, 1, func([]float64) float64 { return 1 })
	second := ask(t, opt)
	require.ErrorIs(t, opt.Tell(second, math.NaN()), streamopt.ErrNoData)
	assert.Equal(t, second, ask(t, opt))
	require.NoError(t, opt.Reject(second))
	assert.NotContains(t, run(t, opt, 20, func([]float64) float64 { return 0.8 }), second)
	e, err := opt.Estimate(second)
	require.NoError(t, err)
	assert.InDelta(t, 0.9, e.Cost, 0.2, "neither became a made-up cost")
}

func TestSteersClearOfARejectedRegion(t *testing.T) {
	opt, late := newOptimizer(t, gpucb.Config{}, floatParams(3)...), 0
	for step := range 70 {
		if theta := ask(t, opt); theta[0] >= 0.5 {
			require.NoError(t, opt.Tell(theta, bowl(0.6)(theta)))
		} else if require.NoError(t, opt.Reject(theta)); step >= 20 {
			late++
		}
	}
	assert.LessOrEqual(t, late, 5, "half the space fails")
	assert.InDeltaSlice(t, []float64{0.6, 0.6, 0.6}, best(t, opt), 0.05)
}

func TestBestIsNotAFluke(t *testing.T) {
	a, b := []float64{0}, []float64{1}
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Choice("plan", "A", "B"))
	for i := range 20 {
		require.NoError(t, opt.Tell(a, 10+[]float64{-0.9, 0.9, 0.5, -0.5}[i%4]))
	}
	for _, cost := range []float64{9, 14, 15} {
		require.NoError(t, opt.Tell(b, cost))
		assert.Equal(t, a, best(t, opt), "after B read %v", cost)
	}
	e, err := opt.Estimate(a)
	require.NoError(t, err)
	assert.True(t, e.Low > 9 && e.Low < 10 && e.High > 10 && e.High < 11.5, "%+v", e)
	theta, cost, _ := opt.Lowest()
	assert.Equal(t, b, theta)
	assert.Equal(t, 9.0, cost)
}

func TestBestIsNotAReadingThatTheModelDoubts(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 0, 40))
	for n := 0.0; n <= 40; n++ {
		cost := math.Abs(n - 20)
		if n == 20 {
			cost = 15
		}
		require.NoError(t, opt.Tell([]float64{n}, cost))
	}
	assert.Contains(t, [][]float64{{19}, {21}}, best(t, opt))
}

func TestWarmStartSkipsRandomTrials(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, floatParams(3)...)
	for _, x := range cube(5, 200) {
		require.NoError(t, opt.Tell(x[:3], bowl(0.3)(x[:3])))
	}
	assert.InDeltaSlice(t, []float64{0.3, 0.3, 0.3}, ask(t, opt), 0.1)
	assert.Equal(t, "explore", opt.Decision().Reason)
}

func TestChangesAreChargedFor(t *testing.T) {
	search := func(charge float64) (*gpucb.Optimizer, [][]float64) {
		opt := newOptimizer(t, gpucb.Config{ChangeCost: charge}, floatParams(3)...)
		for _, x := range append(cube(5, 200), []float64{0.9, 0.9, 0.9}) {
			require.NoError(t, opt.Tell(x[:3], bowl(0.3)(x[:3])))
		}
		return opt, run(t, opt, 20, bowl(0.3))
	}
	_, free := search(0)
	opt, charged := search(0.1)
	assert.Greater(t, changes(free), 10)
	assert.Zero(t, changes(charged), "one move pays, and no other")
	assert.Less(t, bowl(0.3)(charged[0]), 0.1)
	assert.Equal(t, "ChangeCost", opt.Decision().Limit)
	_, dear := search(100)
	assert.Equal(t, []float64{0.9, 0.9, 0.9}, dear[19])
}

// noisy adds seeded normal noise to a cost.
func noisy(seed uint64, deviation float64, cost func([]float64) float64) func([]float64) float64 {
	rng := rand.New(rand.NewPCG(seed, 9))
	return func(theta []float64) float64 { return cost(theta) + deviation*rng.NormFloat64() }
}

func TestComesToRestNearTheOptimum(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("a", 0, 20), streamopt.Int("b", 0, 20))
	probes := run(t, opt, 300, noisy(1, 1, bowl(6)))
	assert.GreaterOrEqual(t, count(probes[200:], func(x []float64) bool { return bowl(6)(x) <= 2 }), 90)
	assert.Equal(t, []float64{6, 6}, best(t, opt))
}

func TestForgetsAfterASuddenChange(t *testing.T) {
	for seed := range uint64(3) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed}, streamopt.Int("a", 0, 20), streamopt.Int("b", 0, 20))
		run(t, opt, 80, noisy(seed, 0.5, bowl(5)))
		run(t, opt, 45, noisy(seed, 0.5, bowl(14)))
		assert.InDeltaSlice(t, []float64{14, 14}, best(t, opt), 1)
	}
}

func TestFollowsADriftGivenAHalfLife(t *testing.T) {
	opt, step := newOptimizer(t, gpucb.Config{HalfLife: 15}, floatParams(2)...), 0.0
	run(t, opt, 200, func(x []float64) float64 {
		step++
		return bowl(0.2 + 0.003*step)(x)
	})
	assert.InDeltaSlice(t, []float64{0.8, 0.8}, best(t, opt), 0.1)
}

func TestForgetDropsReadingsAndKeepsRejections(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 1, 2))
	require.NoError(t, opt.Reject([]float64{1}))
	run(t, opt, 2, bowl(0))
	opt.Forget()
	_, err := opt.Estimate([]float64{2})
	require.ErrorIs(t, err, streamopt.ErrNoData)
	assert.Equal(t, []float64{2}, ask(t, opt))
}

func TestPublishedScheduleExploresMore(t *testing.T) {
	regret := func(beta gpucb.Schedule) (sum float64) {
		for _, x := range run(t, newOptimizer(t, gpucb.Config{Beta: beta}, floatParams(3)...), 40, bowl(0.3)) {
			sum += bowl(0.3)(x)
		}
		return sum
	}
	beta, err := gpucb.SrinivasContinuous(3, 0.9)
	require.NoError(t, err)
	assert.Greater(t, regret(beta), 1.5*regret(nil))
}

func TestBadConfigIsNamed(t *testing.T) {
	limit := []gpucb.Limit{gpucb.AtMost("x", 1)}
	for want, c := range map[string]gpucb.Config{
		"Config.Start [2]":        {Start: []float64{2}},
		"Config.ChangeCost is -1": {ChangeCost: -1},
		"Config.HalfLife is NaN":  {HalfLife: math.NaN()},
		"Config.Memory is 3":      {Memory: 3},
		"Config.Risk is 0.9":      {Risk: 0.9, Limits: limit, Start: []float64{0}},
		"needs Limits and a":      {Risk: 0.1, Limits: limit},
		"Config.Limits[0]":        {Limits: []gpucb.Limit{{}}},
		"Config.Limits has 33":    {Limits: slices.Repeat(limit, 33)},
		"Config.Context":          {Context: streamopt.Space{streamopt.Int("load", 2, 1)}},
		"the limit is 200":        {Context: floatParams(200)},
	} {
		_, err := gpucb.NewLive(floatParams(1), c)
		assert.ErrorContains(t, err, want)
	}
	_, err := gpucb.New(floatParams(1), gpucb.Config{Limits: limit})
	assert.ErrorContains(t, err, "NewLive")
}
