package gpucb_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

func distinct(thetas [][]float64) int {
	seen := map[string]bool{}
	for _, theta := range thetas {
		seen[fmt.Sprint(theta)] = true
	}
	return len(seen)
}

func TestTrialsEndInAnyOrderAndSurviveRestarts(t *testing.T) {
	build := func() *gpucb.Optimizer { return newOptimizer(t, gpucb.Config{Seed: 2}, floatParams(3)...) }
	whole, twin, rng := build(), build(), rand.New(rand.NewPCG(1, 1))
	var waiting [][]float64
	for step := range 45 {
		data := contract.Must(twin.MarshalBinary())
		twin = build()
		require.NoError(t, twin.UnmarshalBinary(data))

		trials := contract.Must(whole.AskN(4))
		require.Equal(t, 4, distinct(trials))
		require.Equal(t, waiting, append([][]float64(nil), trials[:len(waiting)]...), "the pending ones come first")
		require.Equal(t, trials[0], ask(t, twin))
		require.Equal(t, trials, contract.Must(twin.AskN(4)))
		require.Equal(t, trials[:2], contract.Must(twin.AskN(2)))

		i := 1 + rng.IntN(3) // the first trial outlasts all the others
		for _, opt := range []*gpucb.Optimizer{whole, twin} {
			if step == 7 {
				require.NoError(t, opt.Reject(trials[i]))
			} else {
				require.NoError(t, opt.Tell(trials[i], bowl(0.3)(trials[i])))
			}
		}
		waiting = slices.Delete(trials, i, i+1)
	}
	assert.InDeltaSlice(t, []float64{0.3, 0.3, 0.3}, best(t, whole), 0.05)
}

func TestNewTrialsKeepAwayFromPendingOnes(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	run(t, opt, 5, bowl(0.3))
	trials := contract.Must(opt.AskN(5))
	for i, a := range trials {
		for _, b := range trials[:i] {
			assert.Greater(t, bowl(0)([]float64{a[0] - b[0], a[1] - b[1]}), 0.05*0.05, "%v and %v", a, b)
		}
	}
}

func TestImportedResultLeavesRunningTrialsAlone(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, floatParams(2)...)
	trials := contract.Must(opt.AskN(3))
	require.NoError(t, opt.Tell([]float64{0.123, 0.456}, 1))
	require.NoError(t, opt.Reject([]float64{0.654, 0.321}))
	assert.Equal(t, trials, contract.Must(opt.AskN(3)))
}

func TestSmallSpaceFillsEveryPlaceWithRepeats(t *testing.T) {
	opt := newOptimizer(t, gpucb.Config{}, streamopt.Int("n", 1, 3))
	trials := contract.Must(opt.AskN(5))
	assert.Len(t, trials, 5)
	assert.Equal(t, 3, distinct(trials))
	for _, theta := range trials {
		require.NoError(t, opt.Reject(theta))
	}
	_, err := opt.AskN(5)
	require.ErrorIs(t, err, streamopt.ErrExhausted)
	for _, n := range []int{-1, 0, 257} {
		_, err := opt.AskN(n)
		assert.ErrorContains(t, err, fmt.Sprint("n is ", n))
	}
}

func TestTrialsSideBySideShareTheRisk(t *testing.T) {
	const seeds, rounds, atOnce, risk = 4, 15, 4, 0.05
	start, broken := []float64{0.9, 0.3, 0.3}, 0
	for seed := range uint64(seeds) {
		opt := contract.Must(gpucb.NewLive(floatParams(3), gpucb.Config{
			Seed: seed, Start: start, Risk: risk, Limits: []gpucb.Limit{gpucb.AtMost("delay", 5)},
		}))
		assert.Equal(t, slices.Repeat([][]float64{start}, atOnce), contract.Must(opt.AskN(atOnce)), "nothing else is known to be safe")
		for range rounds {
			for _, x := range contract.Must(opt.AskN(atOnce)) {
				if queueDelay(x) > 5 {
					broken++
				}
				require.NoError(t, opt.Tell(x, gpucb.Measurement{Cost: x[0], Values: []float64{queueDelay(x)}}))
			}
		}
		assert.Less(t, best(t, opt)[0], 0.5, "the optimum is 0.4")
	}
	assert.LessOrEqual(t, float64(broken), risk*seeds*rounds*atOnce)
}

func TestTrialsMayEndInDifferentContexts(t *testing.T) {
	opt := contract.Must(gpucb.NewLive(floatParams(2), gpucb.Config{Context: load}))
	trials := contract.Must(opt.AskN(3))
	require.NoError(t, opt.Tell(trials[1], gpucb.Measurement{Cost: 1, Context: []float64{90}}))
	assert.Equal(t, [][]float64{trials[0], trials[2]}, contract.Must(opt.AskN(2)))

	require.NoError(t, opt.SetContext([]float64{10}))
	next := ask(t, opt)
	require.NoError(t, opt.Tell(trials[2], gpucb.Measurement{Cost: 2, Context: []float64{10}}))
	assert.Equal(t, next, ask(t, opt), "the result of a withdrawn trial answers no other")
}
