package gpucb_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

// Four stages share 40 tasks, which is half a percent of the space. The least cost is 65.7.
var stages = streamopt.Space{streamopt.Int("a", 1, 64), streamopt.Int("b", 1, 64), streamopt.Int("c", 1, 64), streamopt.Int("d", 1, 64)}

func stagesFit(x []float64) bool     { return floats.Sum(x) <= 40 }
func stagesCost(x []float64) float64 { return 100/x[0] + 400/x[1] + 50/x[2] + 200/x[3] }

func TestSearchesOutwardFromWhatRuns(t *testing.T) {
	for seed := range uint64(5) {
		opt, rejected := newOptimizer(t, gpucb.Config{Seed: seed, Start: []float64{4, 4, 4, 4}}, stages...), 0
		for range 60 {
			if theta := ask(t, opt); stagesFit(theta) {
				require.NoError(t, opt.Tell(theta, stagesCost(theta)))
			} else {
				require.NoError(t, opt.Reject(theta))
				rejected++
			}
		}
		assert.Less(t, stagesCost(best(t, opt)), 80.0, "from 187.5")
		assert.Less(t, rejected, 45, "the optimum lies on the edge of what runs")
	}
}

func TestMovesOnWhenTheCallerAdjustsProposals(t *testing.T) {
	const seeds, steps = 5, 40
	// The caller keeps workers × buffer within 128 by cutting the buffer, and tells what it ran.
	adjust := func(x []float64) []float64 { return []float64{x[0], min(x[1], math.Floor(128/x[0]))} }
	cost := func(x []float64) float64 { return 100/x[0] + 200/x[1] }
	var ours, random float64
	for seed := range uint64(seeds) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed}, streamopt.Int("workers", 1, 64), streamopt.Int("buffer", 1, 64))
		rng, luckiest := rand.New(rand.NewPCG(seed, 1)), math.Inf(1)
		for range steps {
			theta := ask(t, opt)
			ran := adjust(theta)
			require.NoError(t, opt.Tell(ran, cost(ran)))
			if !slices.Equal(ran, theta) {
				require.NotEqual(t, theta, ask(t, opt))
			}
			luckiest = min(luckiest, cost(adjust([]float64{float64(1 + rng.IntN(64)), float64(1 + rng.IntN(64))})))
		}
		ours, random = ours+cost(best(t, opt))/seeds, random+luckiest/seeds
	}
	assert.LessOrEqual(t, ours, random)
	assert.Less(t, ours, 1.02*25, "the least cost is 25")
}

func TestEngineMayRoundProposals(t *testing.T) {
	for seed := range uint64(3) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed}, streamopt.Float("a", 1, 10), streamopt.Float("b", 1, 10), streamopt.Float("c", 1, 10))
		for range 45 {
			theta := ask(t, opt)
			for i, v := range theta {
				theta[i] = math.Round(v)
			}
			require.NoError(t, opt.Tell(theta, bowl(3)(theta)))
		}
		assert.Equal(t, []float64{3, 3, 3}, best(t, opt))
	}
}

func TestRulesCostNoMeasurement(t *testing.T) {
	rules := []streamopt.Rule{{Name: "40 tasks", Holds: stagesFit}}
	for seed := range uint64(3) {
		opt := newOptimizer(t, gpucb.Config{Seed: seed, Rules: rules}, stages...)
		assert.Equal(t, 40, count(run(t, opt, 40, stagesCost), stagesFit))
		assert.Less(t, stagesCost(best(t, opt)), 69.0)
		require.NoError(t, opt.Tell([]float64{64, 64, 64, 64}, 1))
		assert.True(t, stagesFit(best(t, opt)), "not even if something forbidden has run")
	}
}

func TestRuleMayLeaveALineOrACorner(t *testing.T) {
	line := func(x []float64) bool { return x[0]+x[1] == 100 }
	opt := newOptimizer(t, gpucb.Config{Rules: []streamopt.Rule{{Name: "line", Holds: line}}}, streamopt.Int("a", 0, 100), streamopt.Int("b", 0, 100))
	assert.Equal(t, 20, count(run(t, opt, 20, func(x []float64) float64 { return bowl(70)(x[:1]) }), line))
	assert.InDelta(t, 70, best(t, opt)[0], 1)

	corner := func(x []float64) bool { return floats.Sum(x) <= 1 } // one part in 500 million
	opt = newOptimizer(t, gpucb.Config{Rules: []streamopt.Rule{{Name: "corner", Holds: corner}}}, floatParams(12)...)
	assert.Equal(t, 40, count(run(t, opt, 40, func(x []float64) float64 { return -x[5] }), corner))
	assert.Greater(t, best(t, opt)[5], 0.7)
}

func TestEditedRulesApplyToASnapshot(t *testing.T) {
	before := newOptimizer(t, gpucb.Config{}, stages...)
	run(t, before, 15, stagesCost)
	contract.Must(before.AskN(3))
	after := newOptimizer(t, gpucb.Config{Rules: []streamopt.Rule{{Name: "40 tasks", Holds: stagesFit}}}, stages...)
	require.NoError(t, after.UnmarshalBinary(contract.Must(before.MarshalBinary())))
	assert.Len(t, after.Trials(), 15)
	assert.Equal(t, 4, count(append(contract.Must(after.AskN(3)), best(t, after)), stagesFit))
}

func TestOnlyCandidatesAreProposed(t *testing.T) {
	for _, n := range []int{200, 10_000} { // scored whole, and climbed
		rows, cost := cube(3, n), bowl(0.3)
		listed := func(x []float64) bool {
			return slices.ContainsFunc(rows, func(row []float64) bool { return slices.Equal(row, x) })
		}
		opt := newOptimizer(t, gpucb.Config{Candidates: rows}, floatParams(6)...)
		assert.Equal(t, 40, count(run(t, opt, 40, cost), listed))
		chosen := cost(best(t, opt))
		assert.LessOrEqual(t, count(rows, func(x []float64) bool { return cost(x) < chosen }), 2, "of %d", n)
		require.NoError(t, opt.Tell(slices.Repeat([]float64{0.3}, 6), 0))
		assert.True(t, listed(best(t, opt)))
	}
}

func TestCandidatesAreCopiedAndRunOut(t *testing.T) {
	rows := [][]float64{{0.1}, {0.9}, {0.1}, {0.7}}
	opt := newOptimizer(t, gpucb.Config{Candidates: rows, Rules: []streamopt.Rule{{Name: "low", Holds: func(x []float64) bool { return x[0] < 0.8 }}}}, floatParams(1)...)
	rows[0][0] = 0.5
	assert.ElementsMatch(t, [][]float64{{0.1}, {0.7}}, run(t, opt, 2, bowl(0)))
	require.NoError(t, opt.Reject(ask(t, opt)))
	assert.Equal(t, "exhausted", opt.Decision().Reason)
	require.NoError(t, opt.Reject(ask(t, opt)))
	_, err := opt.Ask()
	assert.ErrorIs(t, err, streamopt.ErrExhausted)
}

func TestEveryConfigurationIsTriedBeforeGivingUp(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{Memory: 16}, streamopt.Int("a", 1, 25), streamopt.Int("b", 1, 25))
	for range 25 * 25 {
		require.NoError(t, opt.Reject(ask(t, opt)))
	}
	_, err := opt.Ask()
	assert.ErrorIs(t, err, streamopt.ErrExhausted)
}

var codecs = streamopt.Space{
	streamopt.Choice("codec", "none", "lz4", "zstd"),
	streamopt.Int("level", 1, 19).When("codec", "zstd"),
	streamopt.Choice("mode", "fast", "even", "tight").When("codec", "zstd"),
}

func TestInactiveParametersMakeNoNewConfiguration(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, codecs...)
	for level := 1.0; level <= 3; level++ {
		require.NoError(t, opt.Tell([]float64{1, level, level - 1}, 10))
	}
	assert.Equal(t, 3, contract.Must(opt.Estimate([]float64{1, 19, 0})).Readings)
	require.NoError(t, opt.Reject([]float64{0, 7, 2}))
	probes := run(t, opt, 20, func(x []float64) float64 {
		if x[0] != 2 {
			return 10
		}
		return 5 + bowl(6)(x[1:2])/10 + math.Abs(x[2]-1)
	})
	for _, theta := range probes {
		assert.Equal(t, codecs.Canonical(theta), theta)
		assert.NotZero(t, theta[0], "it was rejected, whatever the level")
	}
	assert.Equal(t, "codec=zstd level=6 mode=even", codecs.Format(best(t, opt)))
}

func TestInactiveParameterIsNoChange(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{ChangeCost: 100}, codecs...)
	for i, theta := range [][]float64{{2, 3, 0}, {0, 1, 0}, {1, 9, 2}} {
		require.NoError(t, opt.Tell(theta, float64(i)))
	}
	assert.Equal(t, []float64{1, 1, 0}, ask(t, opt))
	assert.Equal(t, "hold", opt.Decision().Reason)
}

func TestSearchesDurationsAndSizesByRatio(t *testing.T) {
	space := streamopt.Space{
		streamopt.Duration("linger", 0, 10*time.Second, time.Millisecond),
		streamopt.Bytes("buffer", 4<<10, 1<<30, 4<<10), streamopt.LogInt("workers", 1, 4096),
	}
	want := []float64{float64(5 * time.Millisecond), 4 << 20, 3}
	opt := newOptimizer(t, gpucb.Config{}, space...)
	probes := run(t, opt, 45, func(x []float64) (sum float64) {
		for i, v := range x {
			sum += math.Pow(math.Log(0.1+v/want[i])-math.Log(1.1), 2)
		}
		return sum
	})
	assert.Equal(t, len(probes), count(probes, space.Contains))
	assert.InEpsilonSlice(t, want, best(t, opt), 0.35)
}

func TestFlagIsTheSameHoweverDeclared(t *testing.T) {
	probes := func(flag func(name string) streamopt.Param) [][]float64 {
		var space streamopt.Space
		for i := range 12 {
			space = append(space, flag(fmt.Sprint("f", i)))
		}
		return run(t, newOptimizer(t, gpucb.Config{}, space...), 25, func(x []float64) (sum float64) {
			for i, v := range x {
				sum += math.Abs(v-float64(i%2)) * float64(1+i)
			}
			return sum
		})
	}
	choices := probes(func(name string) streamopt.Param { return streamopt.Choice(name, "off", "on") })
	assert.Equal(t, probes(func(name string) streamopt.Param { return streamopt.Levels(name, 0, 1) }), choices)
	assert.Contains(t, choices, slices.Repeat([]float64{0, 1}, 6), "one of 4,096")
}

func TestBadDomainIsNamed(t *testing.T) {
	never := []streamopt.Rule{{Name: "never", Holds: func([]float64) bool { return false }}}
	for want, c := range map[string]gpucb.Config{
		"Config.Rules[0]":              {Rules: []streamopt.Rule{{Name: "empty"}}},
		`breaks the rule "never"`:      {Rules: never, Start: []float64{0}},
		"give one as Config.Start":     {Rules: never},
		"forbid every configuration":   {Rules: never, Candidates: [][]float64{{0}}},
		"Candidates is empty":          {Candidates: [][]float64{}},
		"Candidates[1]: theta has 2":   {Candidates: [][]float64{{0}, {0, 1}}},
		"Candidates[0], [2], is not":   {Candidates: [][]float64{{2}}},
		"Candidates has 1048577":       {Candidates: make([][]float64, 1<<20+1)},
		"not one of Config.Candidates": {Candidates: [][]float64{{0}}, Start: []float64{1}},
	} {
		_, err := gpucb.New(floatParams(1), c)
		assert.ErrorContains(t, err, want)
	}
}
