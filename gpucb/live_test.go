package gpucb_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

var load = streamopt.Space{streamopt.Float("load", 0, 100)}

// aboveLine is a bowl about the origin, and the sum of the parameters to be limited.
func aboveLine(x []float64) gpucb.Measurement {
	return gpucb.Measurement{Cost: bowl(0)(x), Values: []float64{x[0] + x[1]}}
}

func TestFindsTheOptimumOnAMeasuredLimit(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Limits: []gpucb.Limit{gpucb.AtLeast("sum", 1.2)}}))
	run(t, opt, 40, aboveLine)
	got := best(t, opt)
	assert.GreaterOrEqual(t, got[0]+got[1], 1.2)
	assert.InDeltaSlice(t, []float64{0.6, 0.6}, got, 0.08)
}

func TestSaysSoWhenNothingKeepsTheLimit(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Limits: []gpucb.Limit{gpucb.AtLeast("sum", 3)}}))
	run(t, opt, 20, aboveLine)
	assert.InDeltaSlice(t, []float64{1, 1}, best(t, opt), 0.05, "the closest")
	assert.Less(t, contract.Must(opt.Estimate(best(t, opt))).Feasible, 0.01)
	d := opt.Decision()
	assert.Equal(t, "sum", d.Limit)
	assert.Equal(t, "broken", d.Parts[0].Reason)
}

func TestEditedLimitKeepsWhatWasLearned(t *testing.T) {
	build := func(l gpucb.Limit) *gpucb.Live {
		return contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Limits: []gpucb.Limit{l}}))
	}
	before, after := build(gpucb.AtLeast("sum", 0.6)), build(gpucb.AtLeast("sum", 1.2))
	run(t, before, 20, aboveLine)
	ask(t, before)
	data := contract.Must(before.MarshalBinary())
	require.NoError(t, after.UnmarshalBinary(data))
	next := ask(t, after)
	assert.InDelta(t, 1.3, next[0]+next[1], 0.2)
	assert.ErrorContains(t, build(gpucb.AtLeast("other", 1)).UnmarshalBinary(data), `"sum"`)
}

// queueDelay shoots up when the tasks, x[0], are too few.
func queueDelay(x []float64) float64 { return 1 / max(0.01, x[0]*(1-bowl(0.6)(x[1:]))-0.2) }

func TestSafeSearchRarelyBreaksALimitThatBinds(t *testing.T) {
	const seeds, steps, risk = 6, 60, 0.05
	broken := map[float64]int{}
	for seed := range uint64(seeds) {
		for _, risk := range []float64{0, risk} {
			opt := contract.Must(gpucb.NewLive(floatParams(3), gpucb.Config{
				Seed: seed, Start: []float64{0.9, 0.3, 0.3}, Risk: risk, Limits: []gpucb.Limit{gpucb.AtMost("delay", 5)},
			}))
			probes := run(t, opt, steps, func(x []float64) gpucb.Measurement {
				return gpucb.Measurement{Cost: x[0], Values: []float64{queueDelay(x)}}
			})
			broken[risk] += count(probes, func(x []float64) bool { return queueDelay(x) > 5 })
			assert.Less(t, best(t, opt)[0], 0.43, "the optimum is 0.4")
			assert.LessOrEqual(t, queueDelay(best(t, opt)), 5.0)
		}
	}
	assert.LessOrEqual(t, float64(broken[risk]), risk*seeds*steps)
	assert.Greater(t, broken[0], 3*broken[risk])
}

func TestSafeSearchLeavesRoomForNoiseInALimit(t *testing.T) {
	const steps = 300
	opt := contract.Must(gpucb.NewLive(streamopt.Space{streamopt.Int("tasks", 1, 100)}, gpucb.Config{
		Start: []float64{90}, Risk: 0.05, Limits: []gpucb.Limit{gpucb.AtLeast("capacity", 40)},
	}))
	capacity, broken := noisy(1, 4, func(x []float64) float64 { return x[0] }), 0
	run(t, opt, steps, func(x []float64) gpucb.Measurement {
		v := capacity(x)
		if v < 40 {
			broken++
		}
		return gpucb.Measurement{Cost: x[0], Values: []float64{v}}
	})
	assert.LessOrEqual(t, broken, steps*6/100)
	assert.InDelta(t, 48, best(t, opt)[0], 3, "the 5% quantile of the noise is at 46.6")
}

func TestSafeSearchReturnsToItsStartFromABrokenLimit(t *testing.T) {
	start := []float64{0.9, 0.9}
	opt := contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Start: start, Risk: 0.05, Limits: []gpucb.Limit{gpucb.AtLeast("sum", 1)}}))
	require.NoError(t, opt.Tell([]float64{0.1, 0.1}, aboveLine([]float64{0.1, 0.1})))
	assert.Equal(t, start, ask(t, opt))
}

func TestSafeSearchStaysCloseToARejectedStart(t *testing.T) {
	start := []float64{0.9, 0.9}
	for _, c := range []gpucb.Config{
		{},
		{Candidates: [][]float64{{0.1, 0.1}, start, {0.8, 0.9}, {0.9, 0.3}}},
		{Rules: []streamopt.Rule{{Name: "at most", Holds: func(x []float64) bool { return x[0] <= 0.9 }}}},
	} {
		c.Start, c.Risk, c.Limits = start, 0.05, []gpucb.Limit{gpucb.AtLeast("sum", 1)}
		opt := contract.Must(gpucb.NewLive(floatParams(2), c))
		require.NoError(t, opt.Reject(start))
		assert.NotEqual(t, start, ask(t, opt))
		assert.InDeltaSlice(t, start, ask(t, opt), 0.11)
	}
}

func TestComparesAtEqualLoad(t *testing.T) {
	const a, b, night, noon = 0, 1, 10, 90
	opt := contract.Must(gpucb.NewLive(streamopt.Space{streamopt.Choice("plan", "A", "B")}, gpucb.Config{Context: load}))
	for _, r := range [][3]float64{{a, night, 10}, {b, noon, 20}, {a, 50, 19}, {b, 60, 15}, {a, 80, 26}, {b, 25, 10}} {
		require.NoError(t, opt.Tell(r[:1], gpucb.Measurement{Cost: r[2], Context: r[1:2]}))
	}
	for _, now := range []float64{30, 55, noon} {
		require.NoError(t, opt.SetContext([]float64{now}))
		assert.Equal(t, []float64{b}, best(t, opt), "at load %v", now)
	}
}

func TestLoadSeenBeforeNeedsNoNewSearch(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(streamopt.Space{streamopt.Int("tasks", 1, 40)}, gpucb.Config{Context: load}))
	rng := rand.New(rand.NewPCG(1, 1))
	cost := func(tasks, load float64) float64 { return tasks + load*load/9/tasks } // least at a third of the load
	for day := range 3 {
		for _, level := range []float64{20, 55, 90} {
			require.NoError(t, opt.SetContext([]float64{level}))
			if day > 0 {
				assert.InEpsilon(t, cost(level/3, level), cost(best(t, opt)[0], level), 0.03, "Best on day %d at %v", day, level)
				assert.InEpsilon(t, cost(level/3, level), cost(ask(t, opt)[0], level), 0.1, "Ask on day %d at %v", day, level)
			}
			run(t, opt, 15, func(x []float64) gpucb.Measurement {
				now := level * (1 + 0.02*rng.NormFloat64())
				return gpucb.Measurement{Cost: cost(x[0], now), Context: []float64{now}}
			})
		}
	}
}

func TestOnlyAShiftOfContextWithdrawsAProposal(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Context: load}))
	require.NoError(t, opt.SetContext([]float64{50}))
	first := ask(t, opt)
	require.NoError(t, opt.SetContext([]float64{52}))
	assert.Equal(t, first, ask(t, opt))
	require.NoError(t, opt.SetContext([]float64{80}))
	assert.NotEqual(t, first, ask(t, opt))
	assert.ErrorContains(t, opt.SetContext([]float64{math.NaN()}), `"load" is NaN`)
}
