package dragster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/planner"
)

// A Method is a variant of the algorithm.
type Method int

const (
	// Corrected is the default, and the one to run in production.
	Corrected Method = iota
	// SaddlePoint is Dragster as published, with targets that maximise the last
	// Lagrangian. It takes every snapshot as a time slot, ten minutes in the paper,
	// and knows nothing of lag limits, headroom, forecasts or the price of a restart.
	SaddlePoint
	// GradientDescent is like SaddlePoint, but moves the targets by one gradient step.
	GradientDescent
)

// Config holds the settings of a [Controller]. The zero value works.
type Config struct {
	_ [0]func()

	// Method selects the corrected algorithm, which is the default, or a published one.
	Method Method
	// MaxTasks bounds each node's task count, up to 32,768. Zero means 128.
	MaxTasks int
	// Operators holds bounds and further knobs for some nodes, by name.
	Operators map[string]Operator
	// Start is the configuration to propose before the first Tell. Nil means the
	// cheapest. It is moved within the bounds and the budget.
	Start []float64

	// Budget bounds the cost. Zero is no limit. A task costs 1, plus the price of
	// its knobs.
	Budget float64
	// SharedSlots counts slots instead of tasks, as Flink does: the nodes of one
	// [dag.Node.Group] together cost the largest of their task counts.
	SharedSlots bool

	// MaxLag is the longest that a record should wait to be read. A restart alone
	// adds its own length, so give it at least three times RestartTime. Zero means
	// five minutes, or four times RestartTime if that is more.
	MaxLag time.Duration
	// RestartTime is a first guess at how long a change stops the job. The real
	// time is learned from Snapshot.Gap. Zero means a quarter of MaxLag, and at most
	// 30 seconds.
	RestartTime time.Duration
	// CatchUp is the time allowed for draining a backlog. Zero means 15 times MaxLag.
	CatchUp time.Duration
	// Headroom is the spare capacity to plan for, as a share of the load, up to 10.
	// More is added for a backlog and for uncertainty. Zero means 0.04.
	Headroom float64

	// RestartPrice is what a restart is worth, as time of running the whole job. The
	// controller minimises the cost over time plus this price for each change, so raise
	// it for fewer changes at a higher cost. Zero means 20 times the time that a restart
	// loses, and up to five times that while changes come more often than one in 24 prices.
	RestartPrice time.Duration
	// ScaleDownDelay is the least time for which a smaller configuration must have
	// sufficed before it is chosen. Zero leaves that to RestartPrice.
	ScaleDownDelay time.Duration
	// MaxChanges limits the changes within any ChangePeriod, up to 1,000. Zero is
	// no limit.
	MaxChanges int
	// ChangePeriod is the period of MaxChanges. Zero means an hour.
	ChangePeriod time.Duration
	// AdviceOnly makes Ask return what runs. Best and Decision give the advice.
	AdviceOnly bool

	// Seed is there for symmetry with the other optimizers. No method draws random
	// numbers at present.
	Seed uint64
}

// An Operator holds the settings of one node.
type Operator struct {
	_ [0]func()

	// MinTasks and MaxTasks bound the task count. Zero means 1 and Config.MaxTasks.
	MinTasks, MaxTasks int
	// Pinned leaves the node as it runs, unless its bounds or the budget forbid that.
	Pinned bool
	// Knobs are up to four further resources of each task, with at most 64
	// combinations of levels. They follow the task counts in theta, in the order of
	// the nodes, and are named "node/knob".
	Knobs []Knob
}

// A Knob is a resource of a task, such as CPU or memory.
type Knob struct {
	_ [0]func()

	Name string
	// Levels are the amounts to choose from, each from 1e-9 to 1e15.
	Levels []float64
	// Price is the cost of one unit for one task, where a bare task costs 1.
	Price float64
}

const (
	defaultMaxTasks = 128 // Flink's default number of key groups
	defaultMaxLag   = 5 * time.Minute
	defaultRestart  = 30 * time.Second // the paper's figure
	restartsPerLag  = 4                // leaves room to notice a surge, restart and catch up

	maxCombinations = 64
	maxChanges      = 1000
	maxHeadroom     = 10
	maxDuration     = 365 * 24 * time.Hour
)

// check reports the first faulty setting, other than those of single operators.
func (c Config) check(g *dag.Graph) error {
	switch {
	case c.Method < Corrected || c.Method > GradientDescent:
		return fmt.Errorf("Config.Method is %d, which is no method", c.Method)
	case c.MaxTasks < 0 || c.MaxTasks > layout.MaxTasks:
		return fmt.Errorf("Config.MaxTasks is %d, want 0 to %d", c.MaxTasks, layout.MaxTasks)
	case !(c.Headroom >= 0 && c.Headroom <= maxHeadroom):
		return fmt.Errorf("Config.Headroom is %v, want 0 to %d", c.Headroom, maxHeadroom)
	case c.MaxChanges < 0 || c.MaxChanges > maxChanges:
		return fmt.Errorf("Config.MaxChanges is %d, want 0 to %d", c.MaxChanges, maxChanges)
	}
	for _, d := range []struct {
		name  string
		value time.Duration
	}{
		{"MaxLag", c.MaxLag}, {"RestartTime", c.RestartTime}, {"CatchUp", c.CatchUp},
		{"RestartPrice", c.RestartPrice}, {"ScaleDownDelay", c.ScaleDownDelay}, {"ChangePeriod", c.ChangePeriod},
	} {
		if d.value < 0 || d.value > maxDuration {
			return fmt.Errorf("Config.%s is %v, want 0 to a year", d.name, d.value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Operators)) {
		if g.Index(name) < 0 {
			return fmt.Errorf("Config.Operators has %q, which is not in the graph", name)
		}
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.MaxTasks = cmp.Or(c.MaxTasks, defaultMaxTasks)
	c.MaxLag = cmp.Or(c.MaxLag, max(defaultMaxLag, restartsPerLag*c.RestartTime))
	c.RestartTime = cmp.Or(c.RestartTime, min(defaultRestart, c.MaxLag/restartsPerLag))
	c.CatchUp = cmp.Or(c.CatchUp, planner.CatchUpLags*c.MaxLag)
	c.ChangePeriod = cmp.Or(c.ChangePeriod, time.Hour)
	return c
}

// check reports the first faulty setting of an operator whose bounds are filled in.
func (o Operator) check() error {
	if o.MinTasks < 1 || o.MinTasks > o.MaxTasks || o.MaxTasks > layout.MaxTasks {
		return fmt.Errorf("MinTasks is %d and MaxTasks %d, want 1 ≤ MinTasks ≤ MaxTasks ≤ %d", o.MinTasks, o.MaxTasks, layout.MaxTasks)
	}
	if len(o.Knobs) > layout.MaxKnobs {
		return fmt.Errorf("%d Knobs exceed the limit of %d", len(o.Knobs), layout.MaxKnobs)
	}
	combinations := 1
	for _, k := range o.Knobs {
		combinations *= len(k.Levels)
		switch {
		case k.Name == "":
			return fmt.Errorf("the knob with Levels %v has no Name", k.Levels)
		case combinations == 0:
			return fmt.Errorf("knob %q has no Levels", k.Name)
		case combinations > maxCombinations:
			return fmt.Errorf("the Levels of its Knobs make over %d combinations", maxCombinations)
		case !(slices.Min(k.Levels) >= layout.MinLevel && slices.Max(k.Levels) <= layout.MaxLevel):
			return fmt.Errorf("knob %q: Levels are %v, want %g to %g", k.Name, k.Levels, layout.MinLevel, layout.MaxLevel)
		case !(k.Price >= 0 && k.Price <= layout.MaxLevel):
			return fmt.Errorf("knob %q: Price is %v, want 0 to %g", k.Name, k.Price, layout.MaxLevel)
		}
	}
	return nil
}

// newLayout checks the settings of each operator, and lays the job out.
func newLayout(g *dag.Graph, cfg Config) (*layout.Layout, error) {
	bounds := make([]layout.Bounds, g.Len())
	for i, n := range g.Nodes() {
		o := cfg.Operators[n.Name]
		o.MinTasks, o.MaxTasks = cmp.Or(o.MinTasks, 1), cmp.Or(o.MaxTasks, cfg.MaxTasks)
		if err := o.check(); err != nil {
			return nil, fmt.Errorf("Config.Operators[%q]: %w", n.Name, err)
		}
		bounds[i] = layout.Bounds{MinTasks: o.MinTasks, MaxTasks: o.MaxTasks, Pinned: o.Pinned}
		for _, k := range o.Knobs {
			bounds[i].Knobs = append(bounds[i].Knobs, layout.Knob{Name: k.Name, Levels: slices.Sorted(slices.Values(k.Levels)), Price: k.Price})
		}
	}
	return layout.New(g, bounds, cfg.SharedSlots)
}

func checkBudget(l *layout.Layout, budget float64) error {
	if least := l.Cheapest(); !(budget >= 0) || math.IsInf(budget, 0) || !l.Fits(least, budget) {
		return fmt.Errorf("is %v, want 0 or a finite number from %v, the cost of the cheapest configuration", budget, l.Cost(least))
	}
	return nil
}
