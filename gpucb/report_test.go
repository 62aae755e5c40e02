package gpucb_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

func TestTrialsComeInOrder(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(1), gpucb.Config{
		Limits: []gpucb.Limit{gpucb.AtMost("delay", 1)}, Objectives: []gpucb.Objective{gpucb.Maximize("rate")}, Context: load,
	}))
	assert.Empty(t, opt.Trials())
	measured := func(x, v float64) gpucb.Trial {
		return gpucb.Trial{Theta: []float64{x}, Measurement: gpucb.Measurement{Cost: v, Values: []float64{v + 1}, Objectives: []float64{v + 2}, Context: []float64{40}}}
	}
	rejected := gpucb.Trial{Theta: []float64{0.9}, Measurement: gpucb.Measurement{Context: []float64{40}}, Rejected: true}
	want := []gpucb.Trial{measured(0.1, 10), measured(0.5, 20), rejected, measured(0.1, 30), measured(0.5, 5)}
	for _, trial := range want {
		if trial.Rejected {
			require.NoError(t, opt.Reject(trial.Theta))
		} else {
			require.NoError(t, opt.Tell(trial.Theta, trial.Measurement))
		}
	}
	for _, trial := range opt.Trials() {
		clear(trial.Theta)
		clear(trial.Values)
		clear(trial.Context)
	}
	assert.Equal(t, want, opt.Trials())
}

func TestImportanceMatchesSobolIndices(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, floatParams(5)...)
	_, err := opt.Importance()
	require.ErrorIs(t, err, streamopt.ErrNoData)
	require.NoError(t, opt.Tell(make([]float64, 5), -2))
	assert.Equal(t, make([]float64, 5), contract.Must(opt.Importance()), "one reading shows no difference")

	// The variances are 4/12 and 1/12, and 9/144 for the product, which counts for both its factors.
	for _, x := range cube(7, 100) {
		require.NoError(t, opt.Tell(x[:5], 2*(x[0]-1)-x[1]+3*(x[2]-0.5)*(x[3]-0.5)))
	}
	assert.InDeltaSlice(t, []float64{48.0 / 78, 12.0 / 78, 9.0 / 78, 9.0 / 78, 0}, contract.Must(opt.Importance()), 0.05)
}

func TestReportsChangeNothing(t *testing.T) {
	quiet, curious := newOptimizer(t, gpucb.Config{}, floatParams(2)...), newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	for range 20 {
		require.Equal(t, run(t, quiet, 1, bowl(0.3)), run(t, curious, 1, bowl(0.3)))
		contract.Must(curious.Importance())
		curious.ExpectedGain()
	}
	assert.Equal(t, contract.Must(quiet.MarshalBinary()), contract.Must(curious.MarshalBinary()))
}

func TestStopsWhenLittleIsLeftToGain(t *testing.T) {
	search := func(unit, gain float64) (measurements int, left float64) {
		opt := newOptimizer(t, gpucb.Config{}, floatParams(4)...)
		assert.True(t, math.IsInf(opt.ExpectedGain(), 1))
		measure := func(_ context.Context, x []float64) (float64, error) { return unit * bowl(0.3)(x), nil }
		result := contract.Must(streamopt.Run(t.Context(), opt, measure, streamopt.Settings{MaxMeasurements: 100, Stop: opt.StopBelow(unit * gain)}))
		require.Equal(t, streamopt.StopRule, result.Stopped)
		return result.Measurements, bowl(0.3)(result.Best)
	}
	coarse, coarseLeft := search(1, 0.02)
	fine, fineLeft := search(1, 0.001)
	scaled, _ := search(1024, 0.001)
	assert.Less(t, coarse, fine)
	assert.Equal(t, fine, scaled)
	assert.Less(t, coarseLeft, 0.02)
	assert.Less(t, fineLeft, 0.002)
}

// tradeOff has its front where b is 3: there, a higher rate costs more.
func tradeOff(x []float64) gpucb.Measurement {
	waste := math.Abs(x[1] - 3)
	return gpucb.Measurement{Cost: x[0]*x[0] + 10*waste, Objectives: []float64{100 * x[0] / (1 + waste/5)}}
}

func TestSearchFindsTheWholeFront(t *testing.T) {
	space := streamopt.Space{streamopt.Int("a", 1, 12), streamopt.Int("b", 1, 30)}
	rate := []gpucb.Objective{gpucb.Maximize("rate")}
	opt := contract.Must(gpucb.NewLive(space, gpucb.Config{Objectives: rate}))
	assert.Empty(t, opt.Front())
	run(t, opt, 50, tradeOff)
	var want []gpucb.Trial
	for a := 1.0; a <= 12; a++ {
		want = append(want, gpucb.Trial{Theta: []float64{a, 3}, Measurement: tradeOff([]float64{a, 3})})
	}
	assert.Equal(t, want, opt.Front())
	assert.InEpsilon(t, 500, contract.Must(opt.Estimate([]float64{5, 3})).Objectives[0], 0.02)
	assert.Equal(t, "rate", opt.Decision().Parts[0].Subject)

	forgetful := contract.Must(gpucb.NewLive(space, gpucb.Config{Objectives: rate, Memory: 24}))
	for i := range 12 * 30 {
		theta := []float64{float64(1 + i%12), float64(1 + i/12)}
		require.NoError(t, forgetful.Tell(theta, tradeOff(theta)))
	}
	assert.Equal(t, want, forgetful.Front(), "a full memory keeps it")
}

func TestFrontOfThreeGoalsMatchesBruteForce(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(3), gpucb.Config{
		Limits: []gpucb.Limit{gpucb.AtMost("sum", 1.2)}, Objectives: []gpucb.Objective{gpucb.Minimize("b"), gpucb.Maximize("c")},
	}))
	measure := func(x []float64) gpucb.Measurement {
		return gpucb.Measurement{Cost: bowl(0.2)(x), Values: []float64{x[0] + x[1]}, Objectives: []float64{bowl(0.8)(x), x[2]}}
	}
	kept := slices.DeleteFunc(run(t, opt, 30, measure), func(x []float64) bool { return x[0]+x[1] > 1.2 })
	var want, got [][]float64
	for _, x := range kept {
		beats := func(y []float64) bool {
			return !slices.Equal(x, y) && bowl(0.2)(y) <= bowl(0.2)(x) && bowl(0.8)(y) <= bowl(0.8)(x) && y[2] >= x[2]
		}
		if !slices.ContainsFunc(kept, beats) && !slices.ContainsFunc(want, func(y []float64) bool { return slices.Equal(x, y) }) {
			want = append(want, x)
		}
	}
	for _, trial := range opt.Front() {
		got = append(got, trial.Theta)
	}
	assert.ElementsMatch(t, want, got)
	assert.Greater(t, len(got), 12)
}

func TestFrontComparesAtEqualLoad(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(streamopt.Space{streamopt.Choice("plan", "A", "B")}, gpucb.Config{
		Objectives: []gpucb.Objective{gpucb.Minimize("delay")}, Context: load,
	}))
	for _, r := range [][2]float64{{0, 0}, {1, 100}, {0, 50}, {1, 60}, {0, 80}, {1, 30}} {
		v := r[1] + 20*(1-r[0])
		require.NoError(t, opt.Tell(r[:1], gpucb.Measurement{Cost: v, Objectives: []float64{2 * v}, Context: r[1:]}))
	}
	require.NoError(t, opt.SetContext([]float64{70}))
	front := opt.Front()
	require.Len(t, front, 1, "A has the lowest readings only because it ran at no load")
	assert.Equal(t, []float64{1}, front[0].Theta)
	assert.InEpsilon(t, 140, front[0].Objectives[0], 0.1)
}

func TestBadObjectivesAreNamed(t *testing.T) {
	rate := []gpucb.Objective{gpucb.Maximize("rate")}
	for want, c := range map[string]gpucb.Config{
		"Config.Objectives[0]":    {Objectives: []gpucb.Objective{{}}},
		"Config.Objectives has 8": {Objectives: slices.Repeat(rate, 8)},
		"Config.ChangeCost":       {Objectives: rate, ChangeCost: 1},
	} {
		_, err := gpucb.NewLive(floatParams(1), c)
		assert.ErrorContains(t, err, want)
	}
	_, err := gpucb.New(floatParams(1), gpucb.Config{Objectives: rate})
	require.ErrorContains(t, err, "NewLive")

	opt := contract.Must(gpucb.NewLive(floatParams(1), gpucb.Config{Objectives: rate}))
	require.ErrorContains(t, opt.Tell([]float64{0}, gpucb.Measurement{}), "0 Objectives")
	require.ErrorIs(t, opt.Tell([]float64{0}, gpucb.Measurement{Objectives: []float64{math.NaN()}}), streamopt.ErrNoData)
	other := contract.Must(gpucb.NewLive(floatParams(1), gpucb.Config{Objectives: []gpucb.Objective{gpucb.Minimize("delay")}}))
	assert.ErrorContains(t, other.UnmarshalBinary(contract.Must(opt.MarshalBinary())), `"rate"`)
}

func TestOptimizerNotMadeByNewGivesErrors(t *testing.T) {
	var opt gpucb.Live
	_, asked := opt.Ask()
	_, saved := opt.MarshalBinary()
	_, estimated := opt.Estimate(nil)
	for _, err := range []error{asked, saved, estimated, opt.Tell(nil, gpucb.Measurement{}), opt.Reject(nil), opt.SetContext(nil), opt.UnmarshalBinary(nil)} {
		assert.ErrorContains(t, err, "NewLive")
	}
	opt.Forget()
	_, ok := opt.Best()
	assert.False(t, ok)
	assert.Empty(t, slices.Concat(opt.Trials(), opt.Front()))
	assert.Nil(t, opt.Space())
	assert.Equal(t, "start", opt.Decision().Reason)
}
