package gpucb

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
)

func TestPendingTrialsUseUpTheStake(t *testing.T) {
	start := []float64{5}
	opt, err := NewLive(streamopt.Space{streamopt.Int("n", 1, 9)}, Config{Start: start, Risk: 0.05, Limits: []Limit{AtMost("delay", 100)}})
	require.NoError(t, err)
	require.NoError(t, opt.Tell(start, Measurement{Values: []float64{1}}))
	m := opt.model()
	probe := m.assess([][]float64{{6}})[0]
	probe.keeps = math.Log(0.9)

	// The balance is 0.55, and a probe may stake 30% of what is free: enough for a 10% chance down to 0.33.
	assert.True(t, opt.account.guard(m, []candidate{probe, probe})(&probe))
	assert.False(t, opt.account.guard(m, []candidate{probe, probe, probe})(&probe))
}
