package dragster_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

func TestUsesTheBusiestTaskAndReportsSkew(t *testing.T) {
	c := contract.Must(dragster.New(chain("a"), dragster.Config{}))
	require.NoError(t, c.Tell([]float64{4}, minute(dag.Stats{In: 400, Busy: 1, MeanBusy: 0.4, Arrival: 600, Backlog: 1e5})))
	assert.Greater(t, ask(t, c)[0], 6.0)
	assert.InDelta(t, 2.5, part(t, c.Decision(), "a").Predicted["skew"], 1e-9)
}

func TestUnderLagTheRateReadIsTheCapacity(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(2000), sim.Operator{Rate: 1000}, sim.Operator{Rate: 5000}), dragster.Config{})
	l.distort = edit("a", func(s *dag.Stats) { s.Busy, s.MeanBusy = s.Busy/10, s.MeanBusy/10 })
	assert.Equal(t, [][]float64{{3, 1}}, l.run(12*time.Hour).changes, "and the meter is not believed afterwards")
	assert.Zero(t, l.job.Lag())
}

func TestBackPressureLeadsToAHiddenBottleneck(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(2000), sim.Operator{Rate: 5000}, sim.Operator{Rate: 1000}, sim.Operator{Rate: 5000}), dragster.Config{})
	l.distort = edit("b", func(s *dag.Stats) { s.Busy, s.MeanBusy = s.Busy/10, s.MeanBusy/10 })
	assert.Equal(t, [][]float64{{1, 3, 1}}, l.run(6*time.Hour).changes)
}

func TestPinsANodeWithoutBusyTimeAndSizesTheRest(t *testing.T) {
	for _, busy := range []float64{math.NaN(), 0} {
		l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 1000}, sim.Operator{Rate: 110}), dragster.Config{Start: []float64{5, 1}})
		l.distort = edit("a", func(s *dag.Stats) { s.Busy = busy })
		assert.InDeltaSlice(t, []float64{5, 10.5}, l.run(6*time.Hour).theta, 0.5)
		assert.Equal(t, "unmeasured", part(t, l.Decision(), "a").Reason)
	}
}

func TestScalesWithoutArrivalsOrBacklog(t *testing.T) {
	for name, hide := range map[string]func(*dag.Stats){
		"no arrivals":    func(s *dag.Stats) { s.Arrival = math.NaN() },
		"no backlog":     func(s *dag.Stats) { s.Backlog = math.NaN() },
		"a false zero":   func(s *dag.Stats) { s.Backlog = 0 },
		"neither":        func(s *dag.Stats) { s.Arrival, s.Backlog = math.NaN(), math.NaN() },
		"zeros for both": func(s *dag.Stats) { s.Arrival, s.Backlog = 0, 0 },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 400}, sim.Operator{Rate: 110}), dragster.Config{})
			l.distort = edit("a", hide)
			assert.InDeltaSlice(t, []float64{3, 11}, l.run(8*time.Hour).theta, 1)
			assert.Zero(t, l.job.Lag())
			assert.LessOrEqual(t, len(l.run(24*time.Hour).changes), 1)
		})
	}
}

func TestIdleOperatorsShrinkAfterTheDelay(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		snapshot dag.Snapshot
		want     []float64
	}{
		"an empty topic":         {minute(dag.Stats{Arrival: nan, Backlog: nan}, dag.Stats{}, dag.Stats{}), []float64{1, 1, 1}},
		"markers left unread":    {minute(dag.Stats{Backlog: 12}, dag.Stats{}, dag.Stats{}), []float64{1, 1, 1}},
		"a window without input": {minute(dag.Stats{}, dag.Stats{Out: 50, Busy: 0.01}, dag.Stats{In: 50, Busy: 0.9}), []float64{1, 1, 8}},
		"a silent output":        {minute(dag.Stats{In: 99, Out: 99, Busy: 0.9}, dag.Stats{In: 99, Busy: 0.9}, dag.Stats{}), []float64{8, 8, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			theta := []float64{8, 8, 8}
			opt := contract.Must(dragster.New(chain("a", "b", "c"), dragster.Config{Start: theta, ScaleDownDelay: time.Hour}))
			for range 60 {
				require.Equal(t, theta, ask(t, opt))
				require.NoError(t, opt.Tell(theta, c.snapshot))
			}
			assert.Equal(t, c.want, ask(t, opt))
		})
	}
}

func TestIdlenessLeavesCapacityAndRatiosAlone(t *testing.T) {
	l := newLoop(t, pipeline(sim.Steps(4*time.Hour, 1000, 0), sim.Operator{Rate: 400}, sim.Operator{Rate: 110}), dragster.Config{})
	assert.Equal(t, []float64{1, 1}, l.run(7*time.Hour).theta)
	require.Len(t, l.run(2*time.Hour).changes, 1)
	assert.InDeltaSlice(t, []float64{3, 11}, l.theta, 1)
}

func TestBurstsOfAWindowCountAtTheirMean(t *testing.T) {
	c, theta := contract.Must(dragster.New(chain("a", "b"), dragster.Config{})), []float64{1, 1}
	for m := range 600 {
		burst := 0.0
		if m%10 == 9 {
			burst = 600e3 / 60
		}
		require.NoError(t, c.Tell(theta, minute(dag.Stats{In: 500, Out: burst, Busy: 0.5, Arrival: 500}, dag.Stats{In: burst, Busy: burst / 20e3})))
		require.Equal(t, theta, ask(t, c))
		if m > 200 {
			require.InEpsilon(t, 1000, part(t, c.Decision(), "b").Predicted["demand"], 0.1)
		}
	}
}

func TestDiscardsTheWarmUpAfterARestart(t *testing.T) {
	c := contract.Must(dragster.New(chain("a"), dragster.Config{}))
	require.NoError(t, c.Tell([]float64{1}, minute(dag.Stats{In: 300, Busy: 1, Arrival: 300})))
	theta := []float64{4}
	for i, rate := range []float64{0, 300, 1800, 1000, 1000} {
		require.NoError(t, c.Tell(theta, minute(dag.Stats{In: rate, Busy: 0.9, Arrival: math.NaN(), Backlog: math.NaN()})))
		require.Equal(t, theta, ask(t, c))
		assert.Equal(t, i < 3, c.Decision().Reason == "warm-up", "sample %d", i)
	}
	assert.InEpsilon(t, 1000/0.9, part(t, c.Decision(), "a").Predicted["capacity"], 0.1)
}

func TestLearnsFromTheTasksThatReallyRan(t *testing.T) {
	job := pipeline(sim.Constant(20e3), sim.Operator{Rate: 100})
	job.Slots = 12
	l := newLoop(t, job, dragster.Config{MaxTasks: 200, Start: []float64{10}}).run(30 * time.Minute)
	assert.NotEqual(t, "ceiling", l.Decision().Limit)
	assert.InDelta(t, 12, part(t, l.Decision(), "a").Predicted["running"], 0)

	roomy := newLoop(t, pipeline(sim.Constant(5000), sim.Operator{Rate: 100}), dragster.Config{MaxTasks: 200})
	require.NoError(t, roomy.UnmarshalBinary(contract.Must(l.MarshalBinary())))
	assert.InEpsilon(t, 54, roomy.run(8 * time.Hour).theta[0], 0.1)
}

func TestAVoidSnapshotTeachesNothingAndBlocksScaling(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(900), sim.Operator{Rate: 100, Speed: speedFrom(time.Hour, 0.4)}), dragster.Config{Start: []float64{10}})
	before := part(t, l.run(time.Hour).Decision(), "a").Predicted["capacity"]
	l.distort = func(s *dag.Snapshot) { s.Void = "60% of the time in garbage collection" }
	assert.Empty(t, l.run(time.Hour).changes)
	assert.Equal(t, "void", l.Decision().Reason)
	assert.InDelta(t, before, part(t, l.Decision(), "a").Predicted["capacity"], 0)
}

func TestHoldsThroughAMetricsOutage(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(900), sim.Operator{Rate: 100}, sim.Operator{Rate: 100}), dragster.Config{Start: []float64{20, 20}}).run(5 * time.Minute)
	for range 200 {
		require.ErrorIs(t, l.Tell(l.theta, minute(dag.Unknown(), dag.Unknown())), streamopt.ErrNoData)
		require.ErrorIs(t, l.Tell(l.theta, minute()), streamopt.ErrNoData)
		require.NoError(t, l.Tell(l.theta, minute(dag.Unknown(), dag.Stats{})), "only the source is dark")
		require.Equal(t, l.theta, ask(t, l.Controller))
	}
}

func TestOneWildSampleChangesNothing(t *testing.T) {
	for _, wild := range []func(*dag.Stats){
		func(s *dag.Stats) { s.Busy = 0.001 }, func(s *dag.Stats) { s.Busy = 1 }, func(s *dag.Stats) { s.In, s.Out = 1e12, 1e12 },
	} {
		l := newLoop(t, pipeline(sim.Constant(900), sim.Operator{Rate: 100}, sim.Operator{Rate: 100}), dragster.Config{Start: []float64{10, 10}}).run(time.Hour)
		l.distort = edit("a", wild)
		l.run(time.Minute).distort = nil
		assert.Empty(t, l.run(6*time.Hour).changes)
	}
}

func TestToleratesABiasedMeter(t *testing.T) {
	for _, bias := range []float64{-0.5, 0.5} {
		l := newLoop(t, pipeline(sim.Steps(4*time.Hour, 2000, 400), sim.Operator{Rate: 100, MeterBias: bias}), dragster.Config{}).run(8 * time.Hour)
		assert.LessOrEqual(t, len(l.run(16*time.Hour).changes), 5)
		assert.Less(t, l.worst, 5*time.Minute)
	}
}
