package ablation_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/ablation"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/internal/planner"
)

const maxTasks, maxLag, restart = 128, 5 * time.Minute, 30 * time.Second

// An outcome is the account of a run, and the longest and the sum of the lags in its second half.
type outcome struct {
	sim.Totals
	lag, totalLag time.Duration
}

func rescales(o outcome) float64 { return float64(o.Rescales) }
func cost(o outcome) float64     { return o.TaskHours }
func lag(o outcome) float64      { return o.lag.Seconds() }

func totalLag(o outcome) float64 { return o.totalLag.Seconds() }

// A trial is a job of a fast source and two operators, on which some part must keep a figure down.
type trial struct {
	load   sim.Load
	a, b   sim.Operator
	hours  int
	span   time.Duration
	figure func(outcome) float64

	noBackPressure bool // is reported
}

func (c trial) play(t *testing.T, build func(g *dag.Graph, start []float64) streamopt.Optimizer[dag.Snapshot]) (o outcome) {
	c.a.Rate, c.b.Rate = 100, 100
	g := contract.Must(dag.New([]dag.Node{{Name: "source"}, {Name: "a"}, {Name: "b"}}, []dag.Edge{{From: "source", To: "a"}, {From: "a", To: "b"}}))
	job := contract.Must(sim.NewDataflow(sim.DataflowConfig{
		Graph: g, Operators: map[string]sim.Operator{"source": {Rate: 1e5}, "a": c.a, "b": c.b},
		Load: c.load, Span: c.span, RestartTime: restart, Noise: 0.02,
	}))
	start, _ := job.Fewest(0, maxTasks)
	opt, length := build(g, start), time.Duration(c.hours)*time.Hour
	for job.Totals().Elapsed < length {
		theta := contract.Must(opt.Ask())
		snap := contract.Must(job.Measure(t.Context(), theta))
		for name, stats := range snap.Nodes {
			stats.BackPressure = math.NaN()
			if c.noBackPressure {
				snap.Nodes[name] = stats
			}
		}
		require.NoError(t, opt.Tell(theta, snap))
		if job.Totals().Elapsed > length/2 {
			o.lag, o.totalLag = max(o.lag, job.Lag()), o.totalLag+job.Lag()
		}
	}
	o.Totals = job.Totals()
	return o
}

func (c trial) tuned(t *testing.T, tuning planner.Tuning) outcome {
	return c.play(t, func(g *dag.Graph, start []float64) streamopt.Optimizer[dag.Snapshot] {
		return contract.Must(ablation.New(g, start, maxTasks, maxLag, restart, tuning))
	})
}

func at(t time.Duration, before, after float64) sim.Speed {
	return func(now time.Duration, _ []float64) float64 {
		if now < t {
			return before
		}
		return after
	}
}

// spikes is a load with a heavy tail, drawn anew every minute.
func spikes(t time.Duration) float64 {
	return 1000 / math.Sqrt(sim.Uniform(0.003, 1, time.Minute, 1)(t))
}

var trials = map[string]trial{
	"daily pattern": {hours: 120, span: 3 * time.Minute, figure: rescales, load: func(t time.Duration) float64 {
		return 300 + 1500*math.Pow(math.Sin(2*math.Pi*t.Hours()/24), 4)
	}},
	"trend":            {hours: 5, figure: rescales, load: sim.Ramp(1000, 4000, 4*time.Hour)},
	"bursts":           {hours: 16, figure: rescales, load: sim.Bursts(500, 3000, time.Hour, 5*time.Minute)},
	"pauses":           {hours: 12, figure: lag, load: sim.Constant(500), a: sim.Operator{Window: 30 * time.Minute}},
	"forecast margin":  {hours: 30, figure: totalLag, load: spikes},
	"caution":          {hours: 12, figure: rescales, load: sim.Steps(2*time.Hour, 100, 500, 1500, 300, 3000, 900), b: sim.Operator{Contention: 0.015}},
	"patience":         {hours: 12, figure: rescales, load: sim.Bursts(1500, 500, 3*time.Hour, 5*time.Minute)},
	"change detection": {hours: 4, figure: lag, load: sim.Constant(950), b: sim.Operator{Speed: at(3*time.Hour, 1, 0.4)}},
	"warm-up":          {hours: 24, figure: lag, load: sim.Steps(4*time.Hour, 500, 1500), b: sim.Operator{Cold: at(8*time.Minute, 0.6, 1)}},
	"ceiling":          {hours: 3, figure: cost, load: sim.Steps(time.Hour, 500, 3000, 3000), b: sim.Operator{Ceiling: 1000}},
	"setback":          {hours: 24, figure: rescales, load: sim.Constant(1000), a: sim.Operator{Window: time.Minute}, noBackPressure: true},
	"multiplier":       {hours: 36, figure: rescales, load: func(t time.Duration) float64 { return 2000 + 1500*math.Sin(t.Hours()*0.9) }},
}

func TestEachPartIsMissedWhereItIsCalledOn(t *testing.T) {
	for _, without := range ablation.All() {
		t.Run(without.Part, func(t *testing.T) {
			c, ok := trials[without.Part]
			require.True(t, ok)
			assert.Greater(t, c.figure(c.tuned(t, without.Tuning)), 1.1*c.figure(c.tuned(t, planner.Tuned())))
		})
	}
}

func TestWithAllPartsTheScalerIsTheController(t *testing.T) {
	c := trials["caution"]
	assert.Equal(t, c.tuned(t, planner.Tuned()), c.play(t, func(g *dag.Graph, start []float64) streamopt.Optimizer[dag.Snapshot] {
		return contract.Must(dragster.New(g, dragster.Config{Start: slices.Clone(start)}))
	}))
}
