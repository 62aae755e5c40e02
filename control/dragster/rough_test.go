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

const defaultMaxLag = 5 * time.Minute

// holds reports whether a job that is left at some size keeps its lag within the limit.
func holds(t *testing.T, cfg sim.DataflowConfig, theta []float64) bool {
	job := contract.Must(sim.NewDataflow(cfg))
	for job.Totals().Elapsed < 8*time.Hour {
		contract.Must(job.Measure(t.Context(), theta))
		if job.Lag() > defaultMaxLag {
			return false
		}
	}
	return true
}

// leastFixed takes tasks away from a size that holds, for as long as it still does.
func leastFixed(t *testing.T, job sim.DataflowConfig, theta []float64) []float64 {
	theta = slices.Clone(theta)
	for shrunk := true; shrunk; {
		shrunk = false
		for i := range theta {
			theta[i]--
			if theta[i] >= 1 && holds(t, job, theta) {
				shrunk = true
			} else {
				theta[i]++
			}
		}
	}
	return theta
}

func TestARoughJobEndsNearTheLeastFixedSizeAndStaysThere(t *testing.T) {
	type job = sim.DataflowConfig
	worker := func(edit func(*sim.Operator)) func(*job) {
		return func(j *job) { op := j.Operators["b"]; edit(&op); j.Operators["b"] = op }
	}
	window := func(every time.Duration, selectivity float64) func(*job) {
		return func(j *job) {
			worker(func(op *sim.Operator) { op.Window = every })(j)
			j.Graph = contract.Must(dag.New(j.Graph.Nodes(), []dag.Edge{{From: "a", To: "b"}, {From: "b", To: "c", Func: dag.Linear(selectivity)}}))
		}
	}
	for name, trouble := range map[string]func(*job){
		"cold caches":    worker(func(op *sim.Operator) { op.Cold = sim.Warming(0.5, 8*time.Minute) }),
		"checkpoints":    worker(func(op *sim.Operator) { op.Speed = sim.Checkpoints(4*time.Minute, 30*time.Second) }),
		"async I/O":      worker(func(op *sim.Operator) { op.Meter = sim.AsyncMeter }),
		"quiet pauses":   func(j *job) { j.PauseEvery, j.PauseTime = 11*time.Minute, 90*time.Second },
		"a short window": window(4*time.Minute, 0.25),
		"a long window":  window(50*time.Minute, 0.1),
		"cron":           func(j *job) { j.Load = sim.Bursts(5, 12_000, 20*time.Minute, time.Minute) },
		"bursts":         func(j *job) { j.Load = sim.Bursts(600, 3000, 45*time.Minute, 6*time.Minute) },
		"no busy time": func(j *job) {
			for name, op := range j.Operators {
				op.Meter, op.NoArrival = sim.NoMeter, true
				j.Operators[name] = op
			}
		},
		"a source that always reads busy": func(j *job) {
			j.Operators["a"] = sim.Operator{Rate: 450, Meter: sim.PollingMeter, NoArrival: true, NoBacklog: true}
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := pipeline(sim.Constant(1300), sim.Operator{Rate: 450}, sim.Operator{Rate: 100, Contention: 0.005}, sim.Operator{Rate: 240})
			trouble(&j)
			l := newLoop(t, j, dragster.Config{Start: []float64{4, 9, 4}}).run(12 * time.Hour)
			assert.LessOrEqual(t, len(l.run(12*time.Hour).changes), 2)
			assert.Less(t, l.worst, defaultMaxLag)
			assert.LessOrEqual(t, floats.Sum(l.theta), 1.3*floats.Sum(leastFixed(t, j, l.theta)))
		})
	}
}

func TestAConsumerGroupIsSizedUpAndDownWithoutBusyTime(t *testing.T) {
	job := pipeline(sim.Steps(4*time.Hour, 450, 2200, 450), sim.Operator{Rate: 100, Meter: sim.NoMeter, NoArrival: true})
	job.Graph = contract.Must(dag.New([]dag.Node{{Name: "a", Partitions: 60}}, nil))
	l := newLoop(t, job, dragster.Config{Start: []float64{30}})
	for _, want := range []float64{5, 30, 5} {
		assert.InDelta(t, want, l.run(4*time.Hour - 5*time.Minute).theta[0], 1)
		assert.Less(t, l.worst, defaultMaxLag)
	}
}

func TestNamesTheWriterThatAWindowSaturates(t *testing.T) {
	job := pipeline(sim.Constant(100), sim.Operator{Rate: 1000}, sim.Operator{Rate: 1000, Window: 10 * time.Minute}, sim.Operator{Rate: 400})
	d := newLoop(t, job, dragster.Config{}).run(12 * time.Minute).Decision()
	assert.NotEqual(t, "stuck", d.Reason)
	assert.Contains(t, d.Detail, `"c" is saturated`)
}

func TestSharesABudgetOnANonLinearGraph(t *testing.T) {
	job := pipeline(sim.Constant(3000), sim.Operator{Rate: 100}, sim.Operator{Rate: 50})
	job.Graph = contract.Must(dag.New(job.Graph.Nodes(), []dag.Edge{{From: "a", To: "b", Func: dag.Saturating(1000, 1)}}))
	l := newLoop(t, job, dragster.Config{})
	l.Controller = contract.Must(dragster.New(job.Graph, dragster.Config{Budget: 25}))
	assert.Equal(t, []float64{10, 15}, l.run(4*time.Hour).theta) // a reads 100·10, of which b takes 1000·tanh(1) ≈ 50·15
}

func TestAPinnedSourceThatAlwaysReadsBusyProvesNoBacklog(t *testing.T) {
	job := pipeline(sim.Steps(4*time.Hour, 3600, 900, 900),
		sim.Operator{Rate: 10_000, Meter: sim.PollingMeter, NoArrival: true, NoBacklog: true}, sim.Operator{Rate: 500})
	l := newLoop(t, job, dragster.Config{Start: []float64{1, 8}, Operators: map[string]dragster.Operator{"a": {Pinned: true}}}).run(12*time.Hour - 5*time.Minute)
	assert.Equal(t, []float64{1, 2}, l.theta)
	assert.LessOrEqual(t, len(l.changes), 3)
	assert.Equal(t, "unknown", l.Decision().Reason)
}

func TestExpiredRecordsAreNoWork(t *testing.T) {
	for _, meter := range []sim.Meter{"", sim.NoMeter} {
		job := pipeline(sim.Constant(420), sim.Operator{Rate: 100, Unreadable: 5e6, Meter: meter})
		l := newLoop(t, job, dragster.Config{Start: []float64{5}}).run(12 * time.Hour)
		assert.Equal(t, []float64{5}, l.theta)
		assert.LessOrEqual(t, len(l.changes), 6)
		assert.Equal(t, "unreadable", l.Decision().Limit)
		assert.Contains(t, l.Decision().Detail, "does not move")
	}
}

func TestCommitMarkersDoNotKeepAnIdleJobLarge(t *testing.T) {
	job := pipeline(sim.Steps(12*time.Hour, 2000, 0), sim.Operator{Rate: 100, Unreadable: 128})
	assert.Equal(t, []float64{1}, newLoop(t, job, dragster.Config{Start: []float64{22}}).run(13*time.Hour).theta)
}

// Each task works on one record at a time, for seven minutes. One comes every 130 s.
func TestARecordMayTakeLongerThanASnapshot(t *testing.T) {
	for name, arrival := range map[string]float64{"unknown": math.NaN(), "left out": 0} {
		c := contract.Must(dragster.New(chain("a"), dragster.Config{Start: []float64{23}, MaxLag: time.Hour}))
		var left []int // seconds of work on each record in progress
		waiting, most := 0, 0
		for now := 0; now < 48*3600; {
			theta, done := ask(t, c), 0
			for end := now + 60; now < end; now += 10 {
				if now%130 == 0 {
					waiting++
				}
				for ; waiting > 0 && len(left) < int(theta[0]); waiting-- {
					left = append(left, 420)
				}
				for i := range left {
					left[i] -= 10
				}
				for ; len(left) > 0 && left[0] == 0; left = left[1:] {
					done++
				}
			}
			require.NoError(t, c.Tell(theta, minute(dag.Stats{In: float64(done) / 60, Busy: 1, Arrival: arrival, Backlog: float64(waiting)})))
			most = max(most, waiting)
		}
		assert.InDelta(t, 6, ask(t, c)[0], 2, name)
		assert.Less(t, most*130, 3600, name)
	}
}

func TestLearnsThatAResizeIsFreeIfSnapshotsTellTheTime(t *testing.T) {
	job := pipeline(sim.Steps(3*time.Hour, 300, 1000), sim.Operator{Rate: 100})
	job.RestartTime = 0
	assert.Zero(t, newLoop(t, job, dragster.Config{}).run(18 * time.Hour).Decision().Predicted["restart"])

	l := newLoop(t, job, dragster.Config{})
	l.distort = func(s *dag.Snapshot) { s.Time = time.Time{} }
	assert.InDelta(t, 30, l.run(18 * time.Hour).Decision().Predicted["restart"], 0, "a Gap of zero may not have been reported")
}

// The source keeps up, and passes its records on through a queue without a limit.
func TestABacklogInsideTheGraphCountsAsLag(t *testing.T) {
	const rate, each = 1000.0, 100.0
	c, backlog := contract.Must(dragster.New(chain("a", "b"), dragster.Config{Start: []float64{1, 7}})), 200*rate
	for m := range 240 {
		theta := ask(t, c)
		in := min(each*theta[1], rate+backlog/60)
		backlog += (rate - in) * 60
		require.NoError(t, c.Tell(theta, minute(
			dag.Stats{In: rate, Out: rate, Busy: 0.8 / theta[0], Arrival: rate}, dag.Stats{In: in, Busy: in / each / theta[1], Backlog: max(0, backlog)})))
		if d := c.Decision(); m == 0 {
			assert.Equal(t, "scale-up", d.Reason)
			assert.Greater(t, d.Predicted["lag"], 200.0)
			assert.InDelta(t, rate, part(t, d, "b").Predicted["demand"], 1)
		}
	}
	assert.InDelta(t, 0, backlog, 1)
	assert.InDelta(t, 11, ask(t, c)[1], 1)
}

func TestLagIsTheAgeOfTheOldestRecord(t *testing.T) {
	job := pipeline(sim.Bursts(10, 2000, time.Hour, 2*time.Minute), sim.Operator{Rate: 100})
	job.Noise = 0
	l := newLoop(t, job, dragster.Config{Start: []float64{5}, AdviceOnly: true})
	for range 7 {
		assert.InDelta(t, l.run(time.Minute).job.Lag().Seconds(), l.Decision().Predicted["lag"], 0.1)
	}
	assert.Greater(t, l.job.Lag(), defaultMaxLag)
}

func TestACapThatIsLoweredFarBelowACeilingIsKept(t *testing.T) {
	job := pipeline(sim.Constant(5000), sim.Operator{Rate: 100, Ceiling: 2000})
	l := newLoop(t, job, dragster.Config{Start: []float64{20}}).run(time.Hour)
	require.Equal(t, "ceiling", l.Decision().Limit)
	capped := contract.Must(dragster.New(job.Graph, dragster.Config{MaxTasks: 3}))
	require.NoError(t, capped.UnmarshalBinary(contract.Must(l.MarshalBinary())))
	assert.Equal(t, []float64{3}, ask(t, capped))
}
