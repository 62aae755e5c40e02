package spsa_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/spsa"
)

// Four stages share 40 workers, so under 1% of the space can run. By Lagrange the least cost is
// (Σ√weight)²/40 = 65.6, and at the start it is 187.5.
var (
	stages = streamopt.Space{streamopt.Int("a", 1, 64), streamopt.Int("b", 1, 64), streamopt.Int("c", 1, 64), streamopt.Int("d", 1, 64)}
	four   = []float64{4, 4, 4, 4}
)

func delay(x []float64) float64 { return 100/x[0] + 400/x[1] + 50/x[2] + 200/x[3] }

func atMost(total float64) streamopt.Rule {
	return streamopt.Rule{Name: "budget", Holds: func(x []float64) bool { return floats.Sum(x) <= total }}
}

// obeying is f, and fails the test at a configuration that breaks a rule.
func obeying(t *testing.T, f cost, rules ...streamopt.Rule) cost {
	return func(x []float64) float64 {
		for _, r := range rules {
			require.True(t, r.Holds(x), "%v breaks %s", x, r.Name)
		}
		return f(x)
	}
}

func TestSlidesAlongRulesToTheLeastCost(t *testing.T) {
	rule := func(holds func(x []float64) bool) streamopt.Rule { return streamopt.Rule{Name: "rule", Holds: holds} }
	for name, c := range map[string]struct {
		space streamopt.Space
		rules []streamopt.Rule
		f     cost
		least float64
	}{
		"sum of whole numbers": {stages, []streamopt.Rule{atMost(40)}, delay, 65.6},
		"product": {
			streamopt.Space{streamopt.Int("workers", 1, 64), streamopt.Float("buffer", 16, 1024)},
			[]streamopt.Rule{rule(func(x []float64) bool { return x[0]*x[1] <= 3600 })},
			func(x []float64) float64 { return 12/x[0] + 300/x[1] }, 2,
		},
		"ball": {
			cube(3), []streamopt.Rule{rule(func(x []float64) bool { return floats.Norm(x, 2) <= 0.9 })},
			func(x []float64) float64 { return 3.5 - x[0] - 2*x[1] - 2*x[2] }, 0.8,
		},
		"corner of two rules": {
			cube(2), []streamopt.Rule{atMost(1), rule(func(x []float64) bool { return x[1] <= x[0]/2 })},
			func(x []float64) float64 { return 2 - x[0] - 3*x[1] }, 1.0 / 3,
		},
		"optimum inside": {
			cube(3), []streamopt.Rule{atMost(0.7)}, func(x []float64) float64 { return 0.02 + bowlAt(0.1, 0.2, 0.15)(x) }, 0.02,
		},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 8
			mean := 0.0
			for seed := range uint64(seeds) {
				opt, f := build(t, c.space, spsa.Config{Seed: seed, Rules: c.rules}), obeying(t, c.f, c.rules...)
				tune(t, opt, 200, jittered(seed, 0.01, f))
				f(opt.Estimate())
				mean += f(best(t, opt)) / seeds
			}
			assert.Less(t, mean, 1.04*c.least)
		})
	}
}

// The figures of this test are those in docs/spsa.md.
func TestSearchesOutwardWhenLittleOfTheSpaceCanRun(t *testing.T) {
	const seeds = 20
	budget := atMost(40)
	for _, c := range []struct {
		how               string
		after60, after200 float64
	}{{"rule", 70, 68}, {"clamp", 78, 78}, {"reject", 92, 72}} {
		var mean [2]float64
		for seed := range uint64(seeds) {
			cfg := spsa.Config{Seed: seed, Start: four}
			if c.how == "rule" {
				cfg.Rules = []streamopt.Rule{budget}
			}
			clamped := func(x []float64) []float64 {
				for c.how == "clamp" && !budget.Holds(x) {
					x[floats.MaxIdx(x)]--
				}
				return x
			}
			opt := build(t, stages, cfg)
			for phase, measurements := range []int{60, 140} {
				for range measurements {
					if theta := clamped(contract.Must(opt.Ask())); budget.Holds(theta) {
						require.NoError(t, opt.Tell(theta, delay(theta)))
					} else {
						require.Equal(t, "reject", c.how)
						require.NoError(t, opt.Reject(theta))
					}
				}
				mean[phase] += obeying(t, delay, budget)(clamped(best(t, opt))) / seeds
			}
		}
		t.Logf("%s: %.1f after 60 measurements, %.1f after 200", c.how, mean[0], mean[1])
		assert.Less(t, mean[0], c.after60, c.how)
		assert.Less(t, mean[1], c.after200, c.how)
	}
}

func TestMovesOnWhenTheCallerClampsItsProposals(t *testing.T) {
	for seed := range uint64(10) {
		opt, f := build(t, cube(3), spsa.Config{Seed: seed}), bowlAt(0.1, 0.2, 0.15)
		var last []float64
		repeats := 0
		for range 200 {
			theta := contract.Must(opt.Ask())
			if slices.Equal(theta, last) {
				repeats++
			}
			last = slices.Clone(theta)
			floats.Scale(min(1, 0.7/floats.Sum(theta)), theta)
			require.NoError(t, opt.Tell(theta, f(theta)))
		}
		assert.LessOrEqual(t, repeats, 6, "seed %d", seed)
		assert.InDeltaSlice(t, []float64{0.1, 0.2, 0.15}, best(t, opt), 0.02, "seed %d", seed)
	}
}

func TestMeasurementsOfAControlGroupDoNotPassForProbes(t *testing.T) {
	opt, f, control := build(t, cube(2), spsa.Config{}), bowlAt(0.2, 0.7), []float64{0.95, 0.05}
	for range 200 {
		tune(t, opt, 1, f)
		require.NoError(t, opt.Tell(control, f(control)))
	}
	assert.InDeltaSlice(t, []float64{0.2, 0.7}, best(t, opt), 0.01)
}

func TestRulesAndRejectionsExhaustScatteredConfigurations(t *testing.T) {
	space := streamopt.Space{streamopt.Int("a", 1, 9), streamopt.Int("b", 1, 9)}
	rule := streamopt.Rule{Name: "twelve", Holds: func(x []float64) bool { return x[0]*x[1] == 12 }}
	opt := build(t, space, spsa.Config{Rules: []streamopt.Rule{rule}})
	var asked [][]float64
	for range 4 {
		asked = append(asked, contract.Must(opt.Ask()))
		require.NoError(t, opt.Reject(asked[len(asked)-1]))
	}
	assert.ElementsMatch(t, [][]float64{{2, 6}, {3, 4}, {4, 3}, {6, 2}}, asked)
	before := contract.Must(opt.MarshalBinary())
	_, err := opt.Ask()
	assert.ErrorIs(t, err, streamopt.ErrExhausted)
	assert.Equal(t, before, contract.Must(opt.MarshalBinary()))
}

// From one worker with the largest buffer, a second worker fits only if the buffer is halved.
func TestLeavesACornerWhereACoarseStepBreaksTheRule(t *testing.T) {
	space := streamopt.Space{streamopt.LogInt("workers", 1, 64), streamopt.LogFloat("buffer", 1, 64)}
	fits := streamopt.Rule{Name: "fits", Holds: func(x []float64) bool { return x[0]*x[1] <= 64 }}
	f := obeying(t, func(x []float64) float64 { return 4/x[0] + 4/x[1] }, fits)
	for seed := range uint64(10) {
		opt := build(t, space, spsa.Config{Seed: seed, Start: []float64{1, 64}, Rules: []streamopt.Rule{fits}})
		tune(t, opt, 200, f)
		assert.Less(t, f(best(t, opt)), 1.1, "seed %d: the least is 1, and the start 4.06", seed)
	}
}

func TestRulesThatAllowNothing(t *testing.T) {
	opt := build(t, stages, spsa.Config{Rules: []streamopt.Rule{atMost(3)}})
	require.NoError(t, opt.Tell(four, 1))
	_, err := opt.Ask()
	assert.ErrorIs(t, err, streamopt.ErrExhausted)
	theta, ok := opt.Best()
	assert.Nil(t, theta)
	assert.False(t, ok)
}

func TestFaultyRulesAreNamed(t *testing.T) {
	_, err := spsa.New(stages, spsa.Config{Start: four, Rules: []streamopt.Rule{atMost(15)}})
	assert.ErrorContains(t, err, `Start [4 4 4 4] breaks the rule "budget"`)
	_, err = spsa.New(stages, spsa.Config{Rules: make([]streamopt.Rule, 1)})
	assert.ErrorContains(t, err, "Rules[0]")
	_, err = spsa.New(cube(1001), spsa.Config{Rules: []streamopt.Rule{atMost(1)}})
	assert.ErrorContains(t, err, "the limit is 1000")
}

func TestWakesWhenABindingRuleIsEdited(t *testing.T) {
	under := func(total float64) spsa.Config { return spsa.Config{Rules: []streamopt.Rule{atMost(total)}} }
	opt := build(t, stages, under(40))
	reconcile(t, opt, 600, delay)
	assert.Equal(t, "budget", opt.Decision().Limit)
	assert.True(t, restored(t, opt, stages, under(40)).Settled(0.02))
	for _, total := range []float64{24, 80} {
		edited := restored(t, opt, stages, under(total))
		assert.False(t, edited.Settled(0.02))
		running, _ := reconcile(t, edited, 600, obeying(t, delay, atMost(total)))
		assert.Less(t, delay(running), 1.08*65.6*40/total)
	}
}

func TestTextbookGainsKeepTheRules(t *testing.T) {
	opt := build(t, cube(2), spsa.Config{Rules: []streamopt.Rule{atMost(1)}, Gains: spsa.Decaying{Step: 0.2, Probe: 0.05}})
	tune(t, opt, 400, obeying(t, bowlAt(0.9, 0.5), atMost(1)))
	assert.InDeltaSlice(t, []float64{0.7, 0.3}, best(t, opt), 0.03)
}

// At the first level zstd is worse than lz4. It wins only if its level is tuned while it loses.
func TestTunesAConditionalParameterAndProposesItOnlyWhereItMatters(t *testing.T) {
	space := streamopt.Space{streamopt.Choice("codec", "lz4", "zstd"), streamopt.Int("level", 1, 19).When("codec", "zstd"), streamopt.Float("x", 0, 1)}
	for lz4, want := range map[float64]string{0.05: "zstd", -0.05: "lz4"} {
		for seed := range uint64(10) {
			opt := build(t, space, spsa.Config{Seed: seed, Start: []float64{0, 16, 0.5}})
			tune(t, opt, 300, func(x []float64) float64 {
				require.Equal(t, space.Canonical(x), x)
				return (1-x[0])*lz4 + x[0]*square((x[1]-5)/18) + square(x[2]-0.3)
			})
			theta := best(t, opt)
			require.Equal(t, want, space.Label(theta, "codec"), "seed %d", seed)
			assert.InDelta(t, 1+4*theta[0], theta[1], 2*theta[0], "seed %d", seed)
		}
	}
}

func TestInactiveValuesMakeNoDifference(t *testing.T) {
	space := streamopt.Space{streamopt.Choice("codec", "lz4", "zstd"), streamopt.Int("level", 1, 19).When("codec", "zstd")}
	tidy, careless := build(t, space, spsa.Config{}), build(t, space, spsa.Config{})
	for k := range 60 {
		theta := []float64{0, 1}
		if k > 0 {
			theta = contract.Must(tidy.Ask())
			require.Equal(t, theta, contract.Must(careless.Ask()))
		}
		left := []float64{theta[0], math.Max(theta[1], (1-theta[0])*float64(k%19))} // a level left over from before
		if k == 50 || k == 51 {
			require.NoError(t, tidy.Reject(theta))
			require.NoError(t, careless.Reject(left))
			continue
		}
		require.NoError(t, tidy.Tell(theta, theta[1]))
		require.NoError(t, careless.Tell(left, theta[1]))
	}
	assert.Equal(t, contract.Must(tidy.MarshalBinary()), contract.Must(careless.MarshalBinary()))
}

func BenchmarkAskTellUnderARule(b *testing.B) {
	for _, dim := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			opt := build(b, cube(dim), spsa.Config{Rules: []streamopt.Rule{atMost(0.3 * float64(dim))}})
			tune(b, opt, b.N, func(x []float64) float64 { return -floats.Sum(x) })
		})
	}
}
