package dragster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/contract"
)

// The stored job ran [69 6] against a ceiling in b, with a budget, a freeze in its second hour and
// a forecast. The figures are those that the release which wrote it reported.
func TestAVersion1SnapshotOpensWhole(t *testing.T) {
	open := func(maxTasks int) *dragster.Controller {
		knob := dragster.Operator{Knobs: []dragster.Knob{{Name: "GiB", Levels: []float64{2}}}}
		c := contract.Must(dragster.New(chain("a", "b"), dragster.Config{MaxTasks: maxTasks, Operators: map[string]dragster.Operator{"b": knob}}))
		require.NoError(t, streamopt.LoadFile("testdata/ceiling-v1.snapshot", c))
		return c
	}
	for maxTasks, capacity := range map[int]float64{4: 717.63514, 12: 1786.79088, 128: 4601.19392} {
		assert.InEpsilon(t, capacity, part(t, open(maxTasks).Decision(), "a").Predicted["capacity"], 1e-6, "the curve at %d tasks", maxTasks)
	}

	c := open(0)
	theta, d := ask(t, c), c.Decision()
	assert.Equal(t, []float64{69, 6, 2}, theta)
	assert.Equal(t, "ceiling", d.Limit)
	assert.Equal(t, "ceiling", part(t, d, "b").Limit)
	assert.InEpsilon(t, 3997.32229, part(t, d, "b").Predicted["capacity"], 1e-6)
	assert.InEpsilon(t, 6000, part(t, d, "b").Predicted["demand"], 1e-6)
	assert.InEpsilon(t, 1282.8167, d.Predicted["lag"], 1e-6)
	assert.InDelta(t, 7777, d.Predicted["forecast"], 0)

	idle := minute(dag.Stats{In: 10, Out: 10, Busy: 0.002, Arrival: 10}, dag.Stats{In: 10, Busy: 0.002})
	idle.Span = 61 * time.Minute
	require.NoError(t, c.SetForecast("a"))
	require.NoError(t, c.Tell([]float64{128, 128, 2}, idle))
	assert.Equal(t, "forced", c.Decision().Reason)
	assert.InDelta(t, 200, c.Decision().Predicted["cost"], 2, "it keeps to the budget, and in the freeze does no more")
}
