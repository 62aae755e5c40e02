package load_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/internal/load"
)

func TestEitherFigureGivesTheOther(t *testing.T) {
	const capacity = 100
	for _, hidden := range []string{"arrival", "backlog"} {
		rng, backlog := rand.New(rand.NewPCG(1, 1)), 0.0
		var q load.Queue
		for step := range 200 {
			arrival, down := 160*rng.Float64(), float64(30*(step%10/9))
			if step == 0 {
				arrival = 1
			}
			backlog += arrival * (minute + down)
			in := min(capacity, backlog/minute)
			backlog = max(0, backlog-in*minute)
			r := load.Reading{
				Span: minute, Elapsed: minute + down, Down: down, In: in, Arrival: arrival, Backlog: math.NaN(),
				Saturated: in == capacity, Spare: in < capacity,
			}
			if hidden == "arrival" {
				r.Arrival, r.Backlog = math.NaN(), backlog
			}
			require.InDelta(t, arrival, q.Observe(r).Arrival, 1e-6, "%s, step %d", hidden, step)
			require.InDelta(t, backlog, q.Backlog(), 1e-6, "%s, step %d", hidden, step)
		}
	}
}

func TestABacklogThatStandsStillCountsOnlyInASaturatedJob(t *testing.T) {
	for _, spare := range []bool{true, false} {
		var q load.Queue
		r := load.Reading{Span: minute, Elapsed: minute, In: 100, Arrival: 100, Backlog: 1e6, Spare: spare, Saturated: !spare}
		for range 5 {
			q.Observe(r)
		}
		r.Arrival, r.Backlog, r.Spare, r.Saturated = 150, 1e6+3000, false, true
		q.Observe(r)
		assert.InDelta(t, map[bool]float64{true: 3000, false: 1e6 + 3000}[spare], q.Backlog(), 0)
	}
}

func TestWorkingOffARestartIsNoRiseOfAnUnseenLoad(t *testing.T) {
	var q load.Queue
	nan := math.NaN()
	q.Observe(load.Reading{Span: minute, Elapsed: minute, In: 100, Arrival: nan, Backlog: nan, Spare: true})
	full := load.Reading{Span: minute, Elapsed: minute + 30, Down: 30, In: 110, Arrival: nan, Backlog: nan, Saturated: true}
	for range 5 { // 3,000 records at 10 a second
		assert.InDelta(t, 100, q.Observe(full).Arrival, 0)
		full.Elapsed, full.Down = minute, 0
	}
	assert.Greater(t, q.Observe(full).Arrival, 110.0)
}
