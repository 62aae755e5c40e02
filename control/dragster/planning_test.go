package dragster_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

const day = 24 * time.Hour

// rush is a load of 400 records a second that rises to 2,400 around noon.
func rush(t time.Duration) float64 {
	z := ((t % day).Hours() - 12) / 1.5
	return 400 + 2000*math.Exp(-z*z/2)
}

// seasoned returns a loop that has run under rush until the midnight after four days.
func seasoned(t *testing.T, cfg dragster.Config) *loop {
	job := pipeline(rush, sim.Operator{Rate: 100})
	job.Span, cfg.MaxLag = 2*time.Minute, 10*time.Minute
	return newLoop(t, job, cfg).run(4 * day)
}

func TestForecastsTheDayAndPlansTheNextChange(t *testing.T) {
	l := seasoned(t, dragster.Config{RestartPrice: 2 * time.Hour})
	plan := l.run(6 * time.Hour).Decision().Predicted
	assert.InDelta(t, 2*time.Hour.Seconds(), plan["price"], 0)
	require.Contains(t, plan, "next-change")
	due := time.Duration(plan["next-change"]) * time.Second
	assert.Empty(t, l.run(due-15*time.Minute).changes)
	require.Len(t, l.run(90*time.Minute).changes, 1)
	assert.InEpsilon(t, plan["next-cost"], l.theta[0], 0.2)

	source := part(t, l.Decision(), "a").Predicted
	assert.InEpsilon(t, rush(l.job.Totals().Elapsed+time.Hour), source["forecast"], 0.05)
	assert.Less(t, source["forecast-error"], 0.05*source["forecast"])
}

func TestAStatedPriceIsHonoured(t *testing.T) {
	prices := []time.Duration{5 * time.Minute, 2 * time.Hour}
	bills := make([][]float64, len(prices)) // by the price stated, and the price paid
	for i, stated := range prices {
		l := seasoned(t, dragster.Config{RestartPrice: stated})
		before, running := l.job.Totals().TaskHours, l.theta
		stopped := 0.0
		for _, theta := range l.run(day).changes {
			stopped, running = stopped+running[0], theta
		}
		for _, paid := range prices {
			bills[i] = append(bills[i], l.job.Totals().TaskHours-before+stopped*paid.Hours())
		}
		assert.InDelta(t, stated.Seconds(), l.Decision().Predicted["price"], 0)
		assert.Less(t, l.worst, 10*time.Minute)
	}
	assert.Less(t, 1.1*bills[0][0], bills[1][0])
	assert.Less(t, 1.1*bills[1][1], bills[0][1])
}

func TestGrowsBeforeAFreezeThatSpansAPeak(t *testing.T) {
	freeze := dragster.Window{From: 7 * time.Hour, To: 15 * time.Hour}
	learned := seasoned(t, dragster.Config{})
	told := newLoop(t, pipeline(rush, sim.Operator{Rate: 100}), dragster.Config{Start: []float64{5}})
	require.NoError(t, told.SetForecast("a", dragster.Forecast{Window: dragster.Window{From: 11 * time.Hour, To: 13 * time.Hour}, Rate: 2400}))
	for name, l := range map[string]*loop{"learned": learned, "told": told} {
		require.NoError(t, l.SetFreezes(freeze))
		assert.Less(t, l.run(freeze.From - 30*time.Minute).theta[0], 7.0, name)
		assert.Greater(t, l.run(35 * time.Minute).theta[0], 23.0, name)
		assert.Empty(t, l.run(freeze.To-freeze.From-10*time.Minute).changes, name)
		assert.Less(t, l.worst, 5*time.Minute, name)
	}
}

func TestAFreezeOfDaysIsPlannedToItsEnd(t *testing.T) {
	l := seasoned(t, dragster.Config{RestartPrice: 2 * time.Minute}).run(15 * time.Hour) // the next peak is 21 hours off
	require.NoError(t, l.SetFreezes(dragster.Window{From: time.Hour, To: 2 * day}))
	assert.Less(t, l.run(2*day).worst, 10*time.Minute)
}

func TestTheLastChangeAllowedIsSizedToLast(t *testing.T) {
	l := seasoned(t, dragster.Config{MaxChanges: 1, ChangePeriod: 6 * time.Hour}).run(day)
	assert.Less(t, l.worst, 10*time.Minute)
	assert.NotEmpty(t, l.changes)
}

func TestThePatternKeepsTimeThoughSpansOverlap(t *testing.T) {
	job := pipeline(rush, sim.Operator{Rate: 100})
	job.Span = 2 * time.Minute
	l := newLoop(t, job, dragster.Config{AdviceOnly: true, Start: []float64{30}})
	l.distort = func(s *dag.Snapshot) { s.Span = 5 * time.Minute }
	forecast := l.run(3*day + 10*time.Hour).Decision().Predicted["forecast"]
	assert.InEpsilon(t, rush(11*time.Hour), forecast, 0.05)
}

func TestThePatternSurvivesHoursOfDowntime(t *testing.T) {
	l := seasoned(t, dragster.Config{})
	saved := contract.Must(l.MarshalBinary())
	for l.job.Totals().Elapsed < 4*day+9*time.Hour {
		contract.Must(l.job.Measure(t.Context(), l.theta))
	}
	require.NoError(t, l.UnmarshalBinary(saved))
	forecast := l.run(30 * time.Minute).Decision().Predicted["forecast"]
	assert.InEpsilon(t, rush(l.job.Totals().Elapsed+time.Hour), forecast, 0.1)
}
