package spsa_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/spsa"
)

// The values are those that the release which wrote the file gives for it.
func TestVersion1OpensWhole(t *testing.T) {
	s := subject(spsa.Config{})
	opt := build(t, s.New(1).Space(), spsa.Config{})
	require.NoError(t, streamopt.LoadFile("testdata/spsa-v1.snapshot", opt))
	for range 2 { // as read, and as written again in the current version
		first, second := pair(t, opt)
		assert.Equal(t, []float64{8.790072497549655, 2, 4.046224872700443, 1, 0, 3}, first)
		assert.Equal(t, []float64{6.390072497549655, 7, 36.902009423742896, 2, 1, 3}, second)
		assert.InDeltaSlice(t, []float64{7.173740720678534, 5, 10.448210933617437, 2, 1, 3}, best(t, opt), 1e-12)
		assert.InDeltaSlice(t, []float64{7.590072497549655, 4, 12.219403765445131, 2, 1, 3}, opt.Estimate(), 1e-12)
		assert.Equal(t, 50, opt.Iterations())
		assert.Equal(t, []bool{false, true}, []bool{opt.Settled(0.02), opt.Settled(0.1)})
		opt = restored(t, opt, opt.Space(), spsa.Config{})
	}
	system := s.System(1)
	for range 50 {
		tune(t, opt, 2, system)
		require.True(t, s.Good(best(t, opt)), "Best is %v", best(t, opt))
	}
}
