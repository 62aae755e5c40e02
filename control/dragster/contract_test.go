package dragster_test

import (
	"bytes"
	"context"
	"maps"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

var methods = map[string]dragster.Method{"corrected": dragster.Corrected, "saddle": dragster.SaddlePoint, "gradient": dragster.GradientDescent}

func subject(method dragster.Method, load sim.Load) contract.Subject[dag.Snapshot] {
	const budget = 30
	job := pipeline(load, sim.Operator{Rate: 400}, sim.Operator{Rate: 150, Contention: 0.03}, sim.Operator{Rate: 300})
	build := func(g *dag.Graph, maxTasks int, budget float64) contract.Optimizer[dag.Snapshot] {
		return contract.Must(dragster.New(g, dragster.Config{Method: method, MaxTasks: maxTasks, Budget: budget, MaxLag: 3 * time.Minute}))
	}
	s := contract.Subject[dag.Snapshot]{
		New:    func(uint64) contract.Optimizer[dag.Snapshot] { return build(job.Graph, 16, budget) },
		Edited: func(uint64) contract.Optimizer[dag.Snapshot] { return build(job.Graph, 6, 12) },
		Other:  func() contract.Optimizer[dag.Snapshot] { return build(chain("x", "y", "z"), 16, budget) },
		System: func(seed uint64) contract.System[dag.Snapshot] {
			job := job
			job.Seed = seed
			flow := contract.Must(sim.NewDataflow(job))
			return func(theta []float64) dag.Snapshot { return contract.Must(flow.Measure(context.Background(), theta)) }
		},
		Steps:   200,
		Legal:   func(theta []float64) bool { return floats.Sum(theta) <= budget },
		Corrupt: corrupt,
		Bad: []dag.Snapshot{
			{}, {Span: time.Minute, Gap: -1}, minute(dag.Stats{In: -1}), minute(dag.Stats{Busy: 80}), minute(dag.Stats{Backlog: math.Inf(1)}),
			minute(dag.Stats{}, dag.Stats{}, dag.Stats{}, dag.Stats{}),
		},
	}
	if method == dragster.Corrected {
		truth := contract.Must(sim.NewDataflow(job))
		s.Good = func(theta []float64) bool {
			return slices.Max(truth.Utilization(0, theta)) < 1 && floats.Sum(theta) <= 19
		}
	}
	return s
}

func corrupt(s dag.Snapshot, which int, v float64) dag.Snapshot {
	s.Nodes = maps.Clone(s.Nodes)
	edit(string(rune('a'+which%3)), func(st *dag.Stats) {
		figures := []*float64{&st.In, &st.Out, &st.Busy, &st.MeanBusy, &st.BackPressure, &st.Arrival, &st.Backlog}
		*figures[which/3%len(figures)] = v
	})(&s)
	return s
}

func eachMethod(t *testing.T, f func(*testing.T, string, contract.Subject[dag.Snapshot])) {
	for name, method := range methods {
		t.Run(name, func(t *testing.T) { f(t, name, subject(method, sim.Constant(1000))) })
	}
}

func TestContract(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, s contract.Subject[dag.Snapshot]) { contract.Rules(t, s) })
}

func TestFaults(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ string, s contract.Subject[dag.Snapshot]) { contract.Faults(t, s) })
}

func TestOpensStoredSnapshots(t *testing.T) {
	eachMethod(t, func(t *testing.T, name string, s contract.Subject[dag.Snapshot]) { contract.Golden(t, s, name) })
}

// The stored journal has every field of a snapshot, known and unknown. It must never change.
func TestReplaysAStoredJournal(t *testing.T) {
	text := contract.Must(os.ReadFile("testdata/journal-v1.jsonl"))
	var told []dag.Snapshot
	for entry, err := range streamopt.ReadJournal[dag.Snapshot](bytes.NewReader(text)) {
		if require.NoError(t, err); entry.Event == streamopt.EventTell {
			told = append(told, entry.Measurement)
		}
	}
	require.Len(t, told, 2)
	assert.Equal(t, "garbage collection", told[0].Void)
	assert.Equal(t, 1500*time.Millisecond, told[1].Gap)
	assert.Equal(t, dag.Stats{In: 200, Out: 100, Busy: 0.5, MeanBusy: 0.25, BackPressure: 0.5, Arrival: 1000, Backlog: 3e5, Tasks: 2}, told[1].Nodes["a"])
	assert.Equal(t, []dag.EdgeRate{{From: "a", To: "b", Rate: 100}}, told[1].Edges)
	assert.True(t, math.IsNaN(told[1].Nodes["b"].Backlog))

	c := contract.Must(dragster.New(chain("a", "b"), dragster.Config{}))
	assert.Equal(t, 2, contract.Must(streamopt.Replay(bytes.NewReader(text), c)))
	assert.InDelta(t, 500, part(t, c.Decision(), "b").Predicted["demand"], 1e-9)
}

// daily returns a load that swings between a fifth of its peak and the whole each day.
func daily(peak float64) sim.Load {
	return func(t time.Duration) float64 { return peak * (0.6 + 0.4*math.Sin(2*math.Pi*t.Hours()/24)) }
}

// coarse returns a system whose snapshots claim to last so many times as long.
func coarse(build func(uint64) contract.System[dag.Snapshot], times time.Duration) func(uint64) contract.System[dag.Snapshot] {
	return func(seed uint64) contract.System[dag.Snapshot] {
		system := build(seed)
		return func(theta []float64) dag.Snapshot {
			s := system(theta)
			s.Span, s.Time = times*s.Span, time.Time{}
			return s
		}
	}
}

func TestAYearStaysFlat(t *testing.T) {
	s, stepsADay := subject(dragster.Corrected, daily(1200)), 24*60
	if !contract.Long() { // the pattern fills for over two weeks, so take longer steps
		s.System, stepsADay = coarse(s.System, 10), stepsADay/10
	}
	contract.Flat(t, s, 40*stepsADay, 365*stepsADay)
}

func FuzzSnapshot(f *testing.F) {
	contract.FuzzSnapshot(f, subject(dragster.Corrected, sim.Constant(1000)))
}

func FuzzPublishedSnapshot(f *testing.F) {
	contract.FuzzSnapshot(f, subject(dragster.SaddlePoint, sim.Constant(1000)))
}

func TestASnapshotOfAHundredOperatorsAndFiveSourcesStaysSmall(t *testing.T) {
	job := wide(100, sim.Uniform(20, 400, 6*time.Hour, 1))
	edges := job.Graph.Edges()
	for i := range 4 { // five sources feed the sixth operator
		edges[i].To = edges[4].To
	}
	job.Graph = contract.Must(dag.New(job.Graph.Nodes(), edges))
	if job.Span = 2 * time.Hour; contract.Long() {
		job.Span = time.Minute
	}
	l := newLoop(t, job, dragster.Config{}).run(30 * day)
	job.Span = time.Minute // so that the recent past is kept in full
	l.job = contract.Must(sim.NewDataflow(job))
	data := contract.Must(l.run(8 * time.Hour).MarshalBinary())
	t.Logf("%d bytes after 30 days", len(data))
	assert.Less(t, len(data), 256<<10)
}

func TestAnOperatorKeepsWhatItLearnedThroughAnEditElsewhere(t *testing.T) {
	slow := sim.Operator{Rate: 100, Contention: 0.05}
	l := newLoop(t, pipeline(sim.Steps(3*time.Hour, 300, 900), sim.Operator{Rate: 400}, slow), dragster.Config{}).run(9 * time.Hour)
	before := part(t, l.Decision(), "b")

	// A node is inserted and the order is turned round.
	job := pipeline(sim.Constant(900), sim.Operator{Rate: 400}, slow, sim.Operator{Rate: 2000})
	job.Graph = contract.Must(dag.New([]dag.Node{{Name: "c"}, {Name: "b"}, {Name: "a"}}, []dag.Edge{{From: "a", To: "c"}, {From: "c", To: "b"}}))
	edited := newLoop(t, job, dragster.Config{})
	require.NoError(t, edited.UnmarshalBinary(contract.Must(l.MarshalBinary())))
	assert.Equal(t, []float64{1, l.theta[1], l.theta[0]}, ask(t, edited.Controller))
	assert.InDelta(t, before.Predicted["capacity"], part(t, edited.Decision(), "b").Predicted["capacity"], 0)
	assert.Len(t, edited.run(2*time.Hour).changes, 1)
	assert.InDelta(t, 0.9, edited.job.Utilization(0, edited.theta)[1], 0.08)
}

func TestMapOrderReachesNeitherProposalsNorSnapshots(t *testing.T) {
	play := func() []byte {
		ops := map[string]dragster.Operator{}
		for _, n := range sim.Yahoo().Graph.Nodes() {
			ops[n.Name] = dragster.Operator{Knobs: []dragster.Knob{{Name: "cores", Levels: []float64{1, 2}, Price: 1}}}
		}
		l := newLoop(t, sim.Yahoo(), dragster.Config{MaxTasks: 10, Operators: ops}).run(time.Hour)
		for i, n := range l.job.Graph().Nodes() {
			require.Equal(t, i, l.Space().Index(n.Name))
		}
		return contract.Must(l.MarshalBinary())
	}
	for range 3 {
		assert.Equal(t, play(), play())
	}
}
