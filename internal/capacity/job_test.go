package capacity_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
)

const minute = 60.0

var cfg = capacity.Config{Alarm: 2, LongestWarmUp: 30 * minute, Retry: 200 * minute}

// chain lays out operators that each feed the next.
func chain(n int) *layout.Layout {
	var nodes []dag.Node
	var edges []dag.Edge
	for i := range n {
		if nodes = append(nodes, dag.Node{Name: string(rune('a' + i))}); i > 0 {
			edges = append(edges, dag.Edge{From: nodes[i-1].Name, To: nodes[i].Name})
		}
	}
	return contract.Must(layout.New(contract.Must(dag.New(nodes, edges)), slices.Repeat([]layout.Bounds{{MinTasks: 1, MaxTasks: 64}}, n), false))
}

// A single is a job of one operator.
type single struct {
	*capacity.Job
	running layout.Allocation
}

func newSingle(tasks int) *single {
	j := contract.Must(capacity.NewJob(chain(1), []capacity.Operator{capacity.NewOperator(nil)}, capacity.Availability{}))
	return &single{j, layout.Allocation{{Tasks: tasks}}}
}

func (s *single) resize(tasks int) *single {
	to := layout.Allocation{{Tasks: tasks}}
	s.Restart(s.running, to, cfg)
	s.running = to
	return s
}

// keepsUp reports some minutes at a rate and a busy time, without a backlog.
func (s *single) keepsUp(minutes int, rate, busy float64) *single {
	return s.observe(minutes, dag.Stats{In: rate, Busy: busy}, load.Flow{})
}

// fallsBehind is like keepsUp, under a growing backlog.
func (s *single) fallsBehind(minutes int, rate, busy float64) *single {
	return s.observe(minutes, dag.Stats{In: rate, Busy: busy}, load.Flow{Waiting: true, Backlogged: true, Growth: 10 * rate})
}

func (s *single) observe(minutes int, stats dag.Stats, f load.Flow) *single {
	for range minutes {
		s.Observe(capacity.Observation{Span: minute, Elapsed: minute, Running: s.running, Stats: []dag.Stats{stats}, Flows: []load.Flow{f}}, cfg)
	}
	return s
}

func (s *single) belief() *capacity.Belief { return &s.Beliefs(s.running, capacity.Policy{})[0] }

func (s *single) at(tasks int) float64 { return s.belief().Capacity(layout.Setting{Tasks: tasks}) }

func TestTheCurveFollowsTheUniversalScalabilityLaw(t *testing.T) {
	law := func(n float64) float64 { return 100 * n / (1 + 0.02*(n-1) + 0.0002*n*(n-1)) }
	s := newSingle(1)
	for _, tasks := range []int{2, 6, 16, 40} {
		s.resize(tasks).keepsUp(20, 0.85*law(float64(tasks)), 0.85)
	}
	for tasks := 2; tasks <= 40; tasks++ {
		assert.InEpsilon(t, law(float64(tasks)), s.at(tasks), 0.05, "%d tasks", tasks)
	}
}

func TestAChangeOfSpeedMovesTheWholeCurveAndAStallDoesNot(t *testing.T) {
	s := newSingle(4).keepsUp(20, 320, 0.8).resize(8).keepsUp(40, 400, 0.5)
	assert.InEpsilon(t, 800, s.keepsUp(2, 100, 0.9).keepsUp(1, 400, 0.5).at(8), 0.03)
	s.keepsUp(10, 400, 0.5).keepsUp(10, 400, 0.8)
	assert.InEpsilon(t, 500, s.at(8), 0.02)
	assert.InEpsilon(t, 250, s.at(4), 0.05)
}

func TestLearnsAWarmUpAndThenWaitsItOut(t *testing.T) {
	s := newSingle(4).keepsUp(20, 320, 0.8).resize(8).fallsBehind(10, 600, 1).keepsUp(10, 640, 0.8)
	assert.InDelta(t, 2.5*minute, s.WarmUpLoss(), 1, "ten minutes at three quarters of the speed")
	assert.InEpsilon(t, 400, s.at(4), 0.03)
	assert.True(t, s.resize(4).fallsBehind(10, 300, 1).Warming())
	assert.InEpsilon(t, 400, s.at(4), 0.03)
	assert.False(t, s.keepsUp(1, 340, 0.8).Warming())
	assert.False(t, s.resize(8).fallsBehind(10, 80, 1).Warming(), "no warm-up was ever as slow")
}

func TestARateUnderABacklogOutranksTheMeter(t *testing.T) {
	s := newSingle(8).keepsUp(20, 600, 0.04).resize(2).fallsBehind(3, 200, 1)
	assert.InEpsilon(t, 200, s.at(2), 0.01)
	assert.InEpsilon(t, 800, s.resize(8).keepsUp(60, 600, 0.04).at(8), 0.15)
}

func TestWithoutAMeterARateIsALowerBoundUntilThereIsABacklog(t *testing.T) {
	s := newSingle(8).keepsUp(5, 300, math.NaN()).keepsUp(5, 100, math.NaN())
	assert.InEpsilon(t, 300, s.at(8), 0.001)
	assert.False(t, s.belief().Measured())
	trial, _ := s.Beliefs(s.running, capacity.Policy{Explore: true})[0].Cheapest(300)
	assert.Equal(t, 4, trial.Tasks)
	assert.InEpsilon(t, 250, s.resize(4).fallsBehind(3, 250, math.NaN()).at(4), 0.001)
	assert.True(t, s.belief().Measured())
}

func TestSlowRecordsAreCountedOverManySnapshots(t *testing.T) {
	s := newSingle(8)
	for range 100 {
		s.keepsUp(2, 0, 0.5).keepsUp(1, 1/minute, 0.5)
	}
	assert.InEpsilon(t, 2/(3*minute), s.at(8), 0.001)
}

func TestShortStallsLowerTheAvailabilityAndNotTheCapacity(t *testing.T) {
	s := newSingle(4).keepsUp(10, 200, 0.5).fallsBehind(6, 300, 0.75)
	assert.InDelta(t, 0.75, s.Availability(), 1e-9)
	assert.InEpsilon(t, 400, s.at(4), 0.001)
}

func TestACeilingIsTriedAgainByOneStep(t *testing.T) {
	s := newSingle(4).fallsBehind(5, 400, 1).resize(8).fallsBehind(5, 405, 1)
	best, _ := s.belief().Cheapest(5000)
	assert.True(t, s.belief().Flat())
	assert.LessOrEqual(t, best.Tasks, 5)
	best, _ = s.resize(4).fallsBehind(200, 400, 1).belief().Cheapest(5000)
	assert.Equal(t, 8, best.Tasks)
}

func TestASetbackKeepsWhatShrankHalfwayForAWhile(t *testing.T) {
	job := newSingle(4).keepsUp(20, 320, 0.8).resize(16).keepsUp(20, 1280, 0.8)
	tasks := func(s *capacity.Setback, total float64) int {
		beliefs := job.Beliefs(job.running, capacity.Policy{})
		setting, _ := beliefs[0].Cheapest(s.Floor(beliefs)([]float64{1}, total)[0])
		return setting.Tasks
	}
	for name, c := range map[string]struct {
		rate      float64
		explained bool
		want      int
	}{"unexplained": {100, false, 9}, "explained": {100, true, 1}, "under more load": {150, false, 1}} {
		var s capacity.Setback
		s.Shrank(100, layout.Allocation{{Tasks: 16}}, layout.Allocation{{Tasks: 4}})
		s.Observe(c.rate, minute)
		s.Grew(c.explained, 10*minute)
		assert.Equal(t, c.want, tasks(&s, 100), name)
		assert.Equal(t, c.want, tasks(&s, 1e6), "%s: a higher load does not raise the floor", name)
		assert.Equal(t, (c.want+1)/2, tasks(&s, 50), name)
		s.Observe(100, 10*minute)
		assert.Equal(t, 1, tasks(&s, 100), name)
	}
}
