package gpucb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

// The file was written by the first release after these trials. It had proposed 5 in vain, and then 3.
func TestVersion1OpensWhole(t *testing.T) {
	space, config := streamopt.Space{streamopt.Int("n", 1, 8)}, gpucb.Config{Limits: []gpucb.Limit{gpucb.AtMost("delay", 5)}, Context: load}
	measured := func(n, cost float64) gpucb.Trial {
		return gpucb.Trial{Theta: []float64{n}, Measurement: gpucb.Measurement{Cost: cost, Values: []float64{cost / 10}, Context: []float64{40}}}
	}
	rejected := gpucb.Trial{Theta: []float64{1}, Measurement: gpucb.Measurement{Context: []float64{40}}, Rejected: true}
	want := []gpucb.Trial{measured(2, 30), measured(7, 40), rejected, measured(4, 20), measured(4, 21), measured(4, 19), measured(4, 20)}

	old, migrated := contract.Must(gpucb.NewLive(space, config)), contract.Must(gpucb.NewLive(space, config))
	require.NoError(t, streamopt.LoadFile("testdata/events-v1.snapshot", old))
	require.NoError(t, migrated.UnmarshalBinary(contract.Must(old.MarshalBinary())))
	for _, opt := range []*gpucb.Live{old, migrated} {
		assert.Equal(t, want, opt.Trials())
		assert.Equal(t, "explore", opt.Decision().Reason)
		assert.Equal(t, []float64{4}, best(t, opt))
		assert.Equal(t, []float64{3}, ask(t, opt))
		assert.ElementsMatch(t, [][]float64{{2}, {3}, {4}, {6}, {7}, {8}}, contract.Must(opt.AskN(6)))
	}

	config.Objectives = []gpucb.Objective{gpucb.Maximize("rate")}
	assert.ErrorContains(t, streamopt.LoadFile("testdata/events-v1.snapshot", contract.Must(gpucb.NewLive(space, config))), "no objectives")
}
