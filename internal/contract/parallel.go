package contract

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Parallel checks the rules of AskN, with three trials going that end in a random order. A twin
// that is restored from its snapshot at every step must give the same answers.
func Parallel[M any](t *testing.T, s Subject[M]) {
	const trials, rejectEvery = 3, 23
	askN := func(opt Optimizer[M], n int) ([][]float64, error) {
		many, ok := opt.(interface {
			AskN(n int) ([][]float64, error)
		})
		require.True(t, ok, "%T has no AskN", opt)
		return many.AskN(n)
	}
	whole, twin, system := s.New(1), s.New(1), s.System(1)
	rng := rand.New(rand.NewPCG(1, 1))
	var untold [][]float64
	for step := range s.Steps {
		running := Must(askN(whole, trials))
		require.Len(t, running, trials)
		for _, theta := range running {
			s.requireLegal(t, whole, theta)
		}
		requireInOrder(t, untold, running)

		twin = s.restarted(t, twin, 1)
		for _, theta := range Must(askN(twin, trials)) {
			clear(theta)
		}
		twin = s.restarted(t, twin, 1)
		require.Equal(t, running[0], s.ask(t, twin), "step %d", step)
		require.Equal(t, running[:2], Must(askN(twin, 2)), "step %d", step)
		require.Equal(t, running, Must(askN(twin, trials)), "step %d", step)

		theta := running[rng.IntN(trials)]
		m := system(theta)
		for _, opt := range []Optimizer[M]{whole, twin} {
			if step%rejectEvery == rejectEvery-1 {
				require.NoError(t, opt.Reject(theta))
			} else {
				tell(t, opt, theta, m)
			}
		}
		untold = slices.DeleteFunc(running, func(other []float64) bool { return slices.Equal(other, theta) })
	}
	best, ok := whole.Best()
	require.True(t, ok)
	assert.True(t, s.Good == nil || s.Good(best), "Best is %v", best)

	before := snapshot(t, whole)
	for _, n := range []int{0, -1} {
		_, err := askN(whole, n)
		assert.Error(t, err, "n is %d", n)
	}
	assert.Equal(t, before, snapshot(t, whole))
}

// requireInOrder requires that all of want be in got, in the same order.
func requireInOrder(t *testing.T, want, got [][]float64) {
	t.Helper()
	rest := got
	for _, theta := range want {
		i := slices.IndexFunc(rest, func(other []float64) bool { return slices.Equal(other, theta) })
		require.GreaterOrEqual(t, i, 0, "%v were not told, but AskN gives %v", want, got)
		rest = rest[i+1:]
	}
}
