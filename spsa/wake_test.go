package spsa_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/spsa"
)

// decide returns what the manual's reconcile loop runs: a probe, or Best once the search has settled.
func decide(t *testing.T, opt *spsa.Optimizer) []float64 {
	theta, err := opt.Ask()
	require.NoError(t, err)
	if opt.Settled(0.02) {
		return best(t, opt)
	}
	return theta
}

// reconcile runs that loop, and returns the last configuration and how many changes it made.
func reconcile(t *testing.T, opt *spsa.Optimizer, measurements int, f cost) (running []float64, changes int) {
	for range measurements {
		theta := decide(t, opt)
		if running != nil && !slices.Equal(theta, running) {
			changes++
		}
		running = theta
		require.NoError(t, opt.Tell(theta, f(theta)))
	}
	return running, changes
}

func restored(t *testing.T, from *spsa.Optimizer, space streamopt.Space, cfg spsa.Config) *spsa.Optimizer {
	opt := build(t, space, cfg)
	require.NoError(t, opt.UnmarshalBinary(contract.Must(from.MarshalBinary())))
	return opt
}

func TestWakesWhenTheOptimumMoves(t *testing.T) {
	space := streamopt.Space{streamopt.Int("n", 1, 100)}
	for _, noise := range []float64{0, 0.02} {
		for seed := range uint64(10) {
			opt := build(t, space, spsa.Config{Seed: seed})
			for _, optimum := range []float64{30, 80, 10} {
				f, running := jittered(seed, noise, valleyAt(optimum)), []float64(nil)
				for range 100 { // the watch must outlive a restart
					opt = restored(t, opt, space, spsa.Config{Seed: seed})
					running, _ = reconcile(t, opt, 4, f)
				}
				assert.Less(t, valleyAt(optimum)(running), 1.02, "noise %v, seed %d, optimum %v", noise, seed, optimum)
			}
		}
	}
}

func TestFollowsAMoveAfterALongSearch(t *testing.T) {
	for _, noise := range []float64{0, 0.05} {
		opt := build(t, limit, spsa.Config{})
		tune(t, opt, 20_000, jittered(1, noise, valleyAt(30)))
		tune(t, opt, 300, jittered(2, noise, valleyAt(80)))
		assert.Less(t, valleyAt(80)(best(t, opt)), 1.02, "noise %v", noise)
	}
}

func TestWakesWhenABoundWidens(t *testing.T) {
	narrow, wide := streamopt.Space{streamopt.Int("n", 1, 10)}, streamopt.Space{streamopt.Int("n", 1, 100)}
	for seed := range uint64(10) {
		opt, f := build(t, narrow, spsa.Config{Seed: seed}), jittered(seed, 0.02*float64(seed%2), valleyAt(60))
		running, _ := reconcile(t, opt, 300, f)
		require.Equal(t, []float64{10}, running)
		require.True(t, restored(t, opt, narrow, spsa.Config{}).Settled(0.02))

		opt = restored(t, opt, wide, spsa.Config{})
		assert.False(t, opt.Settled(0.02))
		running, _ = reconcile(t, opt, 300, f)
		assert.Less(t, valleyAt(60)(running), 1.02, "seed %d", seed)
		assert.True(t, opt.Settled(0.02))
	}
}

func TestNoiseAndOutliersSeldomWakeIt(t *testing.T) {
	woken := 0
	for seed := range uint64(20) {
		opt, f, n := build(t, cube(2), spsa.Config{Seed: seed}), noisy(seed, 0.005, bowlAt(0.2, 0.7)), 0
		reconcile(t, opt, 400, f)
		_, changes := reconcile(t, opt, 1000, func(x []float64) float64 {
			if n++; n%100 < 2 {
				return 1e9
			}
			return f(x)
		})
		woken += min(changes, 1)
	}
	assert.LessOrEqual(t, woken, 3)
}

func TestColdStartAfterEachChangeDoesNotWakeIt(t *testing.T) {
	opt, f := build(t, cube(2), spsa.Config{}), bowlAt(0.2, 0.7)
	var last []float64
	cold := func(x []float64) float64 {
		if slices.Equal(x, last) {
			return f(x)
		}
		last = x
		return f(x) + 1
	}
	reconcile(t, opt, 400, cold)
	_, changes := reconcile(t, opt, 400, cold)
	assert.Zero(t, changes)
}
