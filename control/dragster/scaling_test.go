package dragster_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

func applications() map[string]sim.DataflowConfig {
	return map[string]sim.DataflowConfig{
		"Group": sim.Group(), "AsyncIO": sim.AsyncIO(), "Join": sim.Join(),
		"Window": sim.Window(), "WordCount": sim.WordCount(), "Yahoo": sim.Yahoo(),
	}
}

func TestSettlesNearTheFewestTasksWithinTheLagLimit(t *testing.T) {
	for name, job := range applications() {
		t.Run(name, func(t *testing.T) {
			l := newLoop(t, job, dragster.Config{MaxTasks: 10, MaxLag: 3 * time.Minute}).run(6 * time.Hour)
			fewest, _ := l.job.Fewest(0, 10)
			assert.LessOrEqual(t, floats.Sum(l.theta), 1.2*floats.Sum(fewest)+1)
			assert.LessOrEqual(t, len(l.changes), 3)
			assert.Less(t, l.worst, 3*time.Minute)
			assert.Empty(t, l.run(12*time.Hour).changes)
		})
	}
}

func TestDecisionsDoNotDependOnTheUnitsOfTimeOrRecords(t *testing.T) {
	play := func(unit time.Duration, rate float64) [][]float64 {
		job := pipeline(sim.Steps(6400*unit, 4*rate, 12*rate, 3*rate), sim.Operator{Rate: 2 * rate}, sim.Operator{Rate: rate, Contention: 0.02})
		job.Span, job.RestartTime, job.Noise = 64*unit, 32*unit, 0
		return newLoop(t, job, dragster.Config{MaxLag: 160 * unit, RestartTime: 32 * unit}).run(19200 * unit).changes
	}
	want := play(time.Second, 100)
	assert.GreaterOrEqual(t, len(want), 3)
	assert.Equal(t, want, play(time.Second/32, 100))
	assert.Equal(t, want, play(time.Second, 1e7))
}

func TestALoadSeenBeforeTakesOneRescale(t *testing.T) {
	job := sim.Yahoo()
	job.Load = sim.Steps(4*time.Hour, 40e3, 100e3)
	l := newLoop(t, job, dragster.Config{MaxTasks: 16, MaxLag: 3 * time.Minute}).run(8 * time.Hour)
	for range 4 {
		assert.Len(t, l.run(4*time.Hour).changes, 1)
		assert.Less(t, l.worst, 3*time.Minute)
	}
}

func TestFollowsARelease(t *testing.T) {
	for _, speed := range []float64{0.5, 2} {
		job := pipeline(sim.Steps(4*time.Hour, 500, 1000), sim.Operator{Rate: 400}, sim.Operator{Rate: 100, Speed: speedFrom(10*time.Hour, speed)})
		l := newLoop(t, job, dragster.Config{MaxLag: 3 * time.Minute}).run(10*time.Hour - time.Minute)
		assert.Len(t, l.run(2*time.Hour).changes, 1)
		assert.InDelta(t, 5.6/speed, l.theta[1], 1)
		assert.Len(t, l.run(2*time.Hour).changes, 1, "the rest of the curve moved too")
		assert.InEpsilon(t, 11/speed, l.theta[1], 0.15)
		assert.Less(t, l.worst, 3*time.Minute)
	}
}

func TestAReleaseBetweenTwoSettingsIsNoCeiling(t *testing.T) {
	job := pipeline(sim.Steps(4*time.Hour, 250, 350, 1000), sim.Operator{Rate: 100, Speed: func(_ time.Duration, theta []float64) float64 {
		if theta[0] <= 3 {
			return 1
		}
		return 0.75
	}})
	l := newLoop(t, job, dragster.Config{MaxLag: 3 * time.Minute}).run(11 * time.Hour)
	assert.Less(t, l.job.Lag(), time.Minute)
}

func TestARampTakesFewRescales(t *testing.T) {
	job := pipeline(sim.Ramp(1000, 4000, 4*time.Hour), sim.Operator{Rate: 100})
	l := newLoop(t, job, dragster.Config{MaxLag: 3 * time.Minute, Start: []float64{12}}).run(5 * time.Hour)
	assert.LessOrEqual(t, len(l.changes), 5)
	assert.Less(t, l.worst, 3*time.Minute)
}

func TestASpikeWithinTheLagLimitChangesNothing(t *testing.T) {
	load := func(t time.Duration) float64 {
		if t%time.Hour > 58*time.Minute {
			return 1500
		}
		return 900
	}
	l := newLoop(t, pipeline(load, sim.Operator{Rate: 100}), dragster.Config{Start: []float64{10}})
	assert.Empty(t, l.run(6*time.Hour).changes)
}

func TestShrinksOnceToTheLargestNeedOfTheDelay(t *testing.T) {
	job := pipeline(sim.Steps(15*time.Minute, 900, 500, 800, 400, 800), sim.Operator{Rate: 100})
	job.Noise = 0
	cfg := dragster.Config{Start: []float64{12}, ScaleDownDelay: time.Hour}
	l := newLoop(t, job, cfg)
	assert.Empty(t, l.run(time.Hour).changes)
	assert.Equal(t, [][]float64{{10}}, l.run(10*time.Minute).changes)

	job.Load = sim.Steps(50*time.Minute, 500, 1150, 1150)
	assert.Empty(t, newLoop(t, job, cfg).run(5*time.Hour).changes, "the largest need is what runs")
}

func TestALoadThatSwingsIsSoonRiddenOut(t *testing.T) {
	l := newLoop(t, pipeline(sim.Steps(20*time.Minute, 300, 1200), sim.Operator{Rate: 100}), dragster.Config{}).run(12 * time.Hour)
	assert.LessOrEqual(t, len(l.run(24*time.Hour).changes), 12, "of 72 steps")
	assert.Less(t, l.worst, 5*time.Minute)
}

func TestAHigherRestartPriceBuysFewerChanges(t *testing.T) {
	job := pipeline(sim.Uniform(300, 1500, time.Hour, 1), sim.Operator{Rate: 100})
	cheap := newLoop(t, job, dragster.Config{RestartPrice: 2 * time.Minute}).run(48 * time.Hour).job.Totals()
	dear := newLoop(t, job, dragster.Config{RestartPrice: 2 * time.Hour}).run(48 * time.Hour).job.Totals()
	assert.Less(t, 2*dear.Rescales, cheap.Rescales)
	assert.Greater(t, dear.TaskHours, cheap.TaskHours)
}

func TestHoldsWhileABacklogDrainsOnTime(t *testing.T) {
	c := contract.Must(dragster.New(chain("a", "b"), dragster.Config{RestartPrice: time.Minute}))
	theta := []float64{4, 20}
	for backlog := 20 * 60 * 1000.0; backlog > 60e3; backlog -= 60 * 1000 {
		require.NoError(t, c.Tell(theta, minute(
			dag.Stats{In: 2000, Out: 2000, Busy: 1, Arrival: 1000, Backlog: backlog}, dag.Stats{In: 2000, Busy: 0.2})))
		require.Equal(t, theta, ask(t, c))
		require.Equal(t, "catch-up", c.Decision().Reason)
	}
}

func TestPlansTheCatchUpAfterARestart(t *testing.T) {
	job := pipeline(sim.Constant(1000), sim.Operator{Rate: 10})
	job.RestartTime, job.Noise = 300*time.Second, 0
	l := newLoop(t, job, dragster.Config{MaxTasks: 1000, Start: []float64{95}, MaxLag: 20 * time.Minute, RestartTime: 300 * time.Second, CatchUp: 1800 * time.Second})
	require.Len(t, l.run(4*time.Hour).changes, 1)
	assert.GreaterOrEqual(t, l.changes[0][0], 117.0)
}

func TestLearnsTheRestartTime(t *testing.T) {
	job := pipeline(sim.Steps(6*time.Hour, 300, 1000), sim.Operator{Rate: 100})
	job.RestartTime = 90 * time.Second
	l := newLoop(t, job, dragster.Config{RestartTime: 5 * time.Second}).run(24 * time.Hour)
	assert.InDelta(t, 90, l.Decision().Predicted["restart"], 1e-9)
}

func TestJumpsFromOneTaskToHundreds(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(50e3), sim.Operator{Rate: 100}), dragster.Config{MaxTasks: 2000}).run(time.Hour)
	assert.GreaterOrEqual(t, l.changes[0][0], 500.0)
	assert.InEpsilon(t, 540, l.run(6 * time.Hour).theta[0], 0.06)
	assert.LessOrEqual(t, len(l.changes), 3)
}

func TestLearnsASublinearCurve(t *testing.T) {
	// 26 tasks carry 54% of 26 times what one does.
	l := newLoop(t, pipeline(sim.Constant(7e6), sim.Operator{Rate: 529573, Contention: 0.0337}), dragster.Config{}).run(8 * time.Hour)
	assert.LessOrEqual(t, len(l.changes), 3)
	assert.InDelta(t, 27, l.theta[0], 3)
	assert.InEpsilon(t, 7e6/l.job.Utilization(0, l.theta)[0], part(t, l.Decision(), "a").Predicted["capacity"], 0.02)
}

func TestASmallLastingShortfallIsNotHidden(t *testing.T) {
	job := pipeline(sim.Constant(41), sim.Operator{Rate: 4})
	job.Noise = 0
	l := newLoop(t, job, dragster.Config{Start: []float64{10}}).run(6 * time.Hour)
	assert.Greater(t, l.theta[0], 10.0)
	assert.Less(t, l.worst, 5*time.Minute)
	assert.Zero(t, l.job.Lag())
}

func TestHeadroomIsKept(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 100}), dragster.Config{Headroom: 1}).run(6 * time.Hour)
	assert.InDelta(t, 22, l.theta[0], 2)
}

func TestOffersOnlyCountsThatLightenTheBusiestTask(t *testing.T) {
	job := pipeline(sim.Uniform(300, 11000, 2*time.Hour, 3), sim.Operator{Rate: 100})
	job.Graph = contract.Must(dag.New([]dag.Node{{Name: "a", Partitions: 128}}, nil))
	l := newLoop(t, job, dragster.Config{MaxTasks: 200}).run(48 * time.Hour)
	require.Greater(t, len(l.changes), 5)
	for _, theta := range l.changes {
		assert.Less(t, math.Ceil(128/theta[0]), math.Ceil(128/(theta[0]-1)), "%v", theta)
	}
	assert.True(t, slices.ContainsFunc(l.changes, func(theta []float64) bool { return 128%int(theta[0]) != 0 }), "not divisors alone")
}

func TestSizesEachBranchByItsOwnSource(t *testing.T) {
	job := pipeline(sim.Constant(1000), sim.Operator{Rate: 110}, sim.Operator{Rate: 110, Load: sim.Steps(6*time.Hour, 200, 600)},
		sim.Operator{Rate: 220}, sim.Operator{Rate: 55}, sim.Operator{Rate: 110})
	job.Graph = contract.Must(dag.New(job.Graph.Nodes(), []dag.Edge{
		{From: "a", To: "c"}, {From: "b", To: "c"},
		{From: "c", To: "d", Func: dag.Linear(0.1, 0)}, {From: "c", To: "e", Func: dag.Linear(0, 2)},
	}))
	l := newLoop(t, job, dragster.Config{})
	assert.InDeltaSlice(t, []float64{10, 2, 6, 2, 4}, l.run(5*time.Hour).theta, 1)
	assert.InDeltaSlice(t, []float64{10, 6, 8, 2, 12}, l.run(6*time.Hour).theta, 1)
}

func TestFindsTheCheapestKnobs(t *testing.T) {
	// Cores pay up to 2, and memory not at all.
	job := pipeline(sim.Constant(2000), sim.Operator{Rate: 100, Speed: func(_ time.Duration, theta []float64) float64 { return min(theta[1], 2) }})
	l := newLoop(t, job, dragster.Config{Start: []float64{1, 1, 8}, Operators: map[string]dragster.Operator{"a": {Knobs: []dragster.Knob{
		{Name: "cores", Levels: []float64{1, 2, 4}, Price: 1}, {Name: "GiB", Levels: []float64{2, 4, 8}, Price: 0.25},
	}}}}).run(24 * time.Hour)
	assert.Equal(t, []float64{2, 2}, l.theta[1:])
	assert.InDelta(t, 11, l.theta[0], 1)
	assert.Less(t, l.worst, 5*time.Minute)
	assert.Equal(t, 2, l.Space().Index("a/GiB"))
}
