package dragster_test

import (
	"math"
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

func TestStopsAtAnOutsideCeilingAndSizesUpstreamForIt(t *testing.T) {
	job := pipeline(sim.Constant(10e3), sim.Operator{Rate: 500}, sim.Operator{Rate: 1225, Ceiling: 5000})
	l := newLoop(t, job, dragster.Config{Start: []float64{22, 4}}).run(3 * time.Hour)
	assert.LessOrEqual(t, len(l.changes), 3)
	assert.InDelta(t, 11, l.theta[0], 1)
	assert.LessOrEqual(t, l.theta[1], 5.0)
	d := l.Decision()
	assert.Equal(t, "limited", d.Reason)
	assert.Equal(t, "ceiling", part(t, d, "b").Limit)
	assert.Contains(t, d.Detail, "more tasks will not help")
}

func TestTriesACeilingAgainEverMoreRarely(t *testing.T) {
	lifted := false
	job := pipeline(sim.Constant(1000), sim.Operator{Rate: 125, Speed: func(_ time.Duration, theta []float64) float64 {
		if lifted {
			return 1
		}
		return min(1, 4/theta[0])
	}})
	l := newLoop(t, job, dragster.Config{Start: []float64{4}, MaxTasks: 32})
	first := len(l.run(24 * time.Hour).changes)
	assert.LessOrEqual(t, first, 9)
	assert.Less(t, len(l.run(24*time.Hour).changes), first)
	lifted = true
	l.run(60 * time.Hour)
	assert.Zero(t, l.job.Lag())
}

func TestSaysWhichBoundBinds(t *testing.T) {
	job := pipeline(sim.Constant(2000), sim.Operator{Rate: 100})
	for limit, op := range map[string]dragster.Operator{"max-tasks": {MaxTasks: 12}, "pinned": {Pinned: true}, "partitions": {}} {
		job := job
		if limit == "partitions" {
			job.Graph = contract.Must(dag.New([]dag.Node{{Name: "a", Partitions: 12}}, nil))
		}
		l := newLoop(t, job, dragster.Config{Start: []float64{12}, Operators: map[string]dragster.Operator{"a": op}}).run(time.Hour)
		assert.Empty(t, l.changes)
		assert.Equal(t, "limited", l.Decision().Reason)
		assert.Equal(t, limit, l.Decision().Limit)
	}
}

func TestKeepsBoundsAndPins(t *testing.T) {
	op := sim.Operator{Rate: 1000}
	l := newLoop(t, pipeline(sim.Constant(100), op, op, op), dragster.Config{
		Start: []float64{9, 9, 9}, Operators: map[string]dragster.Operator{"a": {MinTasks: 3}, "b": {Pinned: true}},
	})
	assert.Equal(t, []float64{3, 9, 1}, l.run(2*time.Hour).theta)
}

func TestLagWithoutProgressIsNoDemand(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(900), sim.Operator{Rate: 100, Speed: speedFrom(time.Hour, 0)}), dragster.Config{Start: []float64{10}})
	assert.Empty(t, l.run(12*time.Hour).changes)
	assert.Equal(t, "stuck", l.Decision().Reason)
	assert.Contains(t, l.Decision().Detail, "more tasks will not help")
}

func TestOneStuckPartitionDoesNotDriveTheJobToItsMaximum(t *testing.T) {
	c, theta := contract.Must(dragster.New(chain("a"), dragster.Config{})), []float64{8}
	for m := range 180 {
		require.NoError(t, c.Tell(theta, minute(dag.Stats{In: 1100, Busy: 4 / theta[0], Arrival: 1200, Backlog: 100 * 60 * float64(m)})))
		theta = ask(t, c)
		require.LessOrEqual(t, theta[0], 24.0)
	}
	assert.LessOrEqual(t, theta[0], 8.0)
	assert.Contains(t, c.Decision().Detail, "more tasks will not help")
}

func TestSharesABudgetForTheMostThroughput(t *testing.T) {
	const budget = 20
	job := pipeline(sim.Constant(5000), sim.Operator{Rate: 400}, sim.Operator{Rate: 150, Contention: 0.05}, sim.Operator{Rate: 300, HotKey: 0.1})
	l := newLoop(t, job, dragster.Config{Budget: budget}).run(4 * time.Hour)
	least := math.Inf(1)
	for a := 1.0; a < budget; a++ {
		for b := 1.0; a+b < budget; b++ {
			least = min(least, slices.Max(l.job.Utilization(0, []float64{a, b, budget - a - b})))
		}
	}
	assert.InEpsilon(t, least, slices.Max(l.job.Utilization(0, l.theta)), 0.01)
	assert.LessOrEqual(t, len(l.changes), 3)
	assert.Equal(t, "budget", l.Decision().Limit)
}

func TestTheBudgetCanChangeAndItsShortfallIsReported(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 110}, sim.Operator{Rate: 36}), dragster.Config{}).run(4 * time.Hour)
	require.InDelta(t, 40, floats.Sum(l.theta), 2)
	require.NoError(t, l.SetBudget(24))
	assert.Equal(t, []float64{6, 18}, ask(t, l.Controller))
	assert.Equal(t, "forced", l.Decision().Reason)
	assert.InDelta(t, 16, l.Decision().Predicted["shortfall"], 2)

	restored := contract.Must(dragster.New(l.job.Graph(), dragster.Config{}))
	require.NoError(t, restored.UnmarshalBinary(contract.Must(l.MarshalBinary())))
	l.Controller = restored
	assert.Len(t, l.run(time.Hour).changes, 1, "the budget was saved")
	require.NoError(t, l.SetBudget(0))
	assert.Zero(t, l.run(4*time.Hour).job.Lag())
}

func TestSharedSlotsCostTheWidestNodeOfEachGroup(t *testing.T) {
	job := pipeline(sim.Constant(5000), sim.Operator{Rate: 100}, sim.Operator{Rate: 120}, sim.Operator{Rate: 300})
	job.Graph = contract.Must(dag.New([]dag.Node{{Name: "a"}, {Name: "b"}, {Name: "c", Group: "own"}}, job.Graph.Edges()))
	l := newLoop(t, job, dragster.Config{SharedSlots: true, Budget: 12}).run(2 * time.Hour)
	assert.Equal(t, []float64{9, 9, 3}, l.theta)
	assert.InDelta(t, 12, l.Decision().Predicted["cost"], 0)
}

func TestNothingChangesInAFreeze(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 100}), dragster.Config{})
	require.NoError(t, l.SetFreezes(dragster.Window{To: time.Hour}))
	assert.Empty(t, l.run(59*time.Minute).changes)
	assert.Equal(t, "freeze", l.Decision().Limit)
	l.run(time.Minute)
	assert.Greater(t, ask(t, l.Controller)[0], 10.0)

	require.NoError(t, l.SetFreezes(dragster.Window{To: time.Minute}))
	assert.Equal(t, l.theta, ask(t, l.Controller), "the proposal is withdrawn")
}

func TestChangesAreLimited(t *testing.T) {
	job := pipeline(sim.Steps(30*time.Minute, 200, 2000), sim.Operator{Rate: 100})
	assert.Greater(t, len(newLoop(t, job, dragster.Config{}).run(6*time.Hour).changes), 4)
	l := newLoop(t, job, dragster.Config{MaxChanges: 2, ChangePeriod: 6 * time.Hour})
	assert.Len(t, l.run(6*time.Hour).changes, 2)
	assert.NotEmpty(t, l.run(6*time.Hour).changes)
}

func TestAdviceOnlyChangesNothing(t *testing.T) {
	l := newLoop(t, pipeline(sim.Constant(1000), sim.Operator{Rate: 110}), dragster.Config{AdviceOnly: true, Start: []float64{30}})
	assert.Empty(t, l.run(4*time.Hour).changes)
	best, _ := l.Best()
	assert.InDelta(t, 10, best[0], 1)
	assert.Equal(t, "scale-down", l.Decision().Reason)
	assert.Equal(t, "shrink", part(t, l.Decision(), "a").Reason)
}

func TestGrowsAheadOfAForecast(t *testing.T) {
	job := pipeline(sim.Steps(2*time.Hour, 450, 3000), sim.Operator{Rate: 100})
	l := newLoop(t, job, dragster.Config{Start: []float64{5}})
	require.NoError(t, l.SetForecast("a", dragster.Forecast{Window: dragster.Window{From: 2 * time.Hour, To: 4 * time.Hour}, Rate: 3000}))
	assert.Empty(t, l.run(115*time.Minute).changes)
	assert.Len(t, l.run(5*time.Minute).changes, 1)
	assert.Less(t, l.run(20*time.Minute).worst, time.Second)
	assert.LessOrEqual(t, l.run(3 * time.Hour).theta[0], 6.0, "the forecast has expired")
}

// overloaded returns a controller that has just proposed to grow from theta.
func overloaded(t *testing.T, cfg dragster.Config) (c *dragster.Controller, theta []float64, s dag.Snapshot) {
	c, theta = contract.Must(dragster.New(chain("a"), cfg)), []float64{2}
	s = minute(dag.Stats{In: 200, Busy: 1, Arrival: 1000, Backlog: 2e5})
	require.NoError(t, c.Tell(theta, s))
	require.Greater(t, ask(t, c)[0], theta[0])
	return c, theta, s
}

func TestDropsAnIgnoredProposalAndTriesLater(t *testing.T) {
	c, theta, s := overloaded(t, dragster.Config{})
	proposal := ask(t, c)
	var limits []string
	for range 9 {
		require.NoError(t, c.Tell(theta, s))
		if got := ask(t, c); len(limits) < 2 {
			require.Equal(t, proposal, got)
		}
		limits = append(limits, c.Decision().Limit)
	}
	assert.Equal(t, []string{"", "ignored", ""}, slices.Compact(limits))
}

func TestAFreezeThatOpensWithdrawsAWaitingProposal(t *testing.T) {
	c, theta, s := overloaded(t, dragster.Config{})
	require.NoError(t, c.SetFreezes(dragster.Window{From: time.Minute, To: time.Hour}))
	require.NotEqual(t, theta, ask(t, c))
	require.NoError(t, c.Tell(theta, s))
	assert.Equal(t, theta, ask(t, c))
}

func TestTooManySettingsAreRefused(t *testing.T) {
	g, ops := wide(200, nil).Graph, map[string]dragster.Operator{}
	levels := []float64{1, 2, 3, 4, 5, 6, 7, 8}
	for _, n := range g.Nodes() {
		ops[n.Name] = dragster.Operator{Knobs: []dragster.Knob{{Name: "x", Levels: levels}, {Name: "y", Levels: levels}}}
	}
	_, err := dragster.New(g, dragster.Config{MaxTasks: 1000, Operators: ops})
	assert.ErrorContains(t, err, "settings to choose from")
}

func TestHalvesARejectedChangeUntilNothingIsLeft(t *testing.T) {
	c, _, s := overloaded(t, dragster.Config{MaxTasks: 10, Budget: 8})
	var tried []float64
	for {
		theta, err := c.Ask()
		if err != nil {
			require.ErrorIs(t, err, streamopt.ErrExhausted)
			break
		}
		tried = append(tried, theta[0])
		require.NoError(t, c.Reject(theta))
	}
	assert.Equal(t, []float64{8, 5, 3, 2}, tried[:4])
	assert.ElementsMatch(t, []float64{1, 2, 3, 4, 5, 6, 7, 8}, tried)
	require.NoError(t, c.Tell([]float64{2}, s))
	assert.Equal(t, []float64{2}, ask(t, c))
}

func TestAFaultyFuncHoldsTheJob(t *testing.T) {
	g := contract.Must(dag.New(chain("a", "b").Nodes(), []dag.Edge{{From: "a", To: "b", Func: dag.Custom(func([]float64) float64 { return -1 })}}))
	for _, method := range []dragster.Method{dragster.Corrected, dragster.SaddlePoint} {
		c := contract.Must(dragster.New(g, dragster.Config{Method: method}))
		require.NoError(t, c.Tell([]float64{2, 2}, minute(dag.Stats{In: 1, Busy: 1, Arrival: 9, Backlog: 1e4}, dag.Stats{In: 1, Busy: 1})))
		assert.Equal(t, []float64{2, 2}, ask(t, c))
		assert.Equal(t, "func", c.Decision().Limit)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	with := func(o dragster.Operator) dragster.Config {
		return dragster.Config{Operators: map[string]dragster.Operator{"a": o}}
	}
	knob := func(k dragster.Knob) dragster.Config { return with(dragster.Operator{Knobs: []dragster.Knob{k}}) }
	for want, cfg := range map[string]dragster.Config{
		"Method is 7":        {Method: 7},
		"MaxTasks is -1":     {MaxTasks: -1},
		"Budget is 1,":       {Budget: 1},
		"Budget is NaN":      {Budget: math.NaN()},
		"Headroom is -1":     {Headroom: -1},
		"MaxLag is -1s":      {MaxLag: -time.Second},
		"MaxChanges is 5000": {MaxChanges: 5000},
		"Config.Start":       {Start: []float64{1}},
		`"z"`:                {Operators: map[string]dragster.Operator{"z": {}}},
		"MinTasks is 200":    with(dragster.Operator{MinTasks: 200}),
		"5 Knobs":            with(dragster.Operator{Knobs: make([]dragster.Knob, 5)}),
		"no Name":            knob(dragster.Knob{Levels: []float64{1}}),
		"no Levels":          knob(dragster.Knob{Name: "k"}),
		"Levels are [0]":     knob(dragster.Knob{Name: "k", Levels: []float64{0}}),
		"Price is -1":        knob(dragster.Knob{Name: "k", Levels: []float64{1}, Price: -1}),
		"64 combinations":    knob(dragster.Knob{Name: "k", Levels: make([]float64, 65)}),
	} {
		_, err := dragster.New(chain("a", "b"), cfg)
		assert.ErrorContains(t, err, want)
	}
	_, err := dragster.New(nil, dragster.Config{})
	assert.ErrorContains(t, err, "graph")

	c, hour := contract.Must(dragster.New(chain("a", "b"), dragster.Config{})), dragster.Window{To: time.Hour}
	assert.ErrorContains(t, c.SetBudget(1), "cheapest")
	assert.ErrorContains(t, c.SetFreezes(hour, dragster.Window{}), "window 1")
	assert.ErrorContains(t, c.SetFreezes(make([]dragster.Window, 1001)...), "limit")
	assert.ErrorContains(t, c.SetForecast("b"), "not a source")
	assert.ErrorContains(t, c.SetForecast("a", dragster.Forecast{Window: hour, Rate: math.NaN()}), "Rate NaN")
}
