package dragster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/ablation"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/reject"
	"github.com/streamopt/streamopt/saddle"
)

// A Controller is a [streamopt.Optimizer] of snapshots. Theta is the task count of
// each node in the order given to [dag.New], followed by any [Operator.Knobs].
type Controller struct {
	*layout.Layout
	cfg   Config
	graph *dag.Graph
	off   []ablation.Correction

	// What has been learned.
	learner   *dag.Learner
	meters    []meter // by operator
	loads     []load  // by source, in the order of layout.sources
	dual      *saddle.Dual
	published *published // nil for the corrected method
	restarts  []float64  // the latest restart times seen, in seconds
	rejected  reject.Set

	// Where the job stands.
	span    float64           // of the last snapshot in seconds, or 0 before the first
	running layout.Allocation // what ran in it
	traffic []traffic         // by operator
	budget  float64
	timers  timers
	surplus surplus

	// What has been decided.
	advice  layout.Allocation // always legal, and nil if every configuration is rejected
	verdict verdict
	asked   bool // Ask has handed out the advice
	ignored int  // snapshots since then in which it did not run

	curves []curve // by operator, derived from the meters
}

var _ streamopt.Optimizer[dag.Snapshot] = (*Controller)(nil)

func init() {
	ablation.Disable = func(opt streamopt.Optimizer[dag.Snapshot], correction ablation.Correction) {
		c := opt.(*Controller)
		c.off = append(c.off, correction)
	}
}

// makes reports whether a correction is in force, as all are outside experiments.
func (c *Controller) makes(correction ablation.Correction) bool {
	return !slices.Contains(c.off, correction)
}

// New returns a controller for the job that g describes.
func New(g *dag.Graph, cfg Config) (*Controller, error) {
	c, err := build(g, cfg)
	if err != nil {
		return nil, fmt.Errorf("dragster: %w", err)
	}
	return c, nil
}

func build(g *dag.Graph, cfg Config) (*Controller, error) {
	if g == nil || g.Len() == 0 {
		return nil, errors.New("the graph is nil or has no nodes")
	}
	if err := cfg.check(g); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	l, err := newLayout(g, cfg)
	if err != nil {
		return nil, err
	}
	if err := checkBudget(l, cfg.Budget); err != nil {
		return nil, fmt.Errorf("Config.Budget %w", err)
	}
	start := l.Cheapest()
	if cfg.Start != nil {
		if err := l.Space.Check(cfg.Start); err != nil {
			return nil, fmt.Errorf("Config.Start: %w", err)
		}
		start = l.Allocation(cfg.Start)
	}
	cfg.Start, cfg.Operators = l.Theta(start), nil // keep nothing of the caller's
	return blank(g, cfg, l)
}

// blank returns a controller that has seen nothing, from settings that are sound.
func blank(g *dag.Graph, cfg Config, l *layout.Layout) (*Controller, error) {
	c := &Controller{
		Layout: l, cfg: cfg, graph: g, budget: cfg.Budget,
		meters:  slices.Repeat([]meter{newMeter()}, len(l.Ops)),
		loads:   slices.Repeat([]load{newLoad()}, len(l.Sources)),
		traffic: make([]traffic, len(l.Ops)),
		curves:  make([]curve, len(l.Ops)),
		running: l.Allocation(cfg.Start),
	}
	c.advice = l.Legal(c.running, c.budget)
	var err error
	for i := range c.curves {
		if c.curves[i], err = newCurve(&l.Ops[i]); err != nil {
			return nil, err
		}
	}
	if c.learner, err = dag.NewLearner(g); err != nil {
		return nil, err
	}
	if c.dual, err = saddle.NewDual(1, saddle.DualConfig{Rate: multiplierStep, Horizon: 1, MaxMultiplier: maxMultiplier}); err != nil {
		return nil, err
	}
	if cfg.Method != Corrected {
		c.published, err = newPublished(l, cfg.Method)
	}
	return c, err
}

// Space returns the parameters of theta. A task count is named after its node.
func (c *Controller) Space() streamopt.Space { return slices.Clone(c.Layout.Space) }

// Ask returns the configuration to run now, which usually is the one that runs.
func (c *Controller) Ask() ([]float64, error) {
	a := c.advice
	if c.cfg.AdviceOnly {
		a = c.standing()
	}
	if a == nil {
		return nil, fmt.Errorf("dragster: %w", streamopt.ErrExhausted)
	}
	c.asked = !c.cfg.AdviceOnly
	return c.Theta(a), nil
}

// Best returns the configuration to keep. For the corrected method that is the one it
// proposes, or would propose without [Config.AdviceOnly]. For a published one, which
// explores, it is the cheapest that is expected to carry the load.
func (c *Controller) Best() ([]float64, bool) {
	if c.span == 0 || c.advice == nil {
		return nil, false
	}
	if c.published != nil {
		if p, err := c.plan(c.learner.Graph(), c.levels(), false); err == nil {
			return c.Theta(c.allowed(p.Allocation)), true
		}
	}
	return c.Theta(c.advice), true
}

// Tell reports a snapshot taken with theta applied; [dag.Stats.Tasks] overrides
// theta. A snapshot in which no node's In or Out is known gives
// [streamopt.ErrNoData]. The error of a user's [dag.Func] that gives no usable rate
// is not returned, but holds the job still and shows in the Decision.
func (c *Controller) Tell(theta []float64, s dag.Snapshot) error {
	if err := errors.Join(c.Layout.Space.Check(theta), c.graph.Check(s)); err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	stats, usable := c.read(s)
	if !usable && s.Void == "" {
		return fmt.Errorf("dragster: no node's In or Out is known: %w", streamopt.ErrNoData)
	}
	ran := c.Allocation(theta)
	for i := range ran {
		if stats[i].Tasks > 0 {
			ran[i].Tasks = min(stats[i].Tasks, layout.MaxTasks)
		}
	}
	c.rejected.Remove(c.Theta(ran))
	pending := c.followUp(ran)
	c.advance(ran, s)
	if s.Void != "" {
		c.hold(verdict{reason: void})
		return nil
	}
	seen := c.observe(s, stats)
	switch {
	case pending && !c.timers.frozen():
	case c.published != nil:
		c.decideAsPublished()
	default:
		c.decide(seen)
	}
	return nil
}

// followUp reports whether a proposal is still waiting to be carried out. One that
// has waited too long is dropped, and no other is made for a while.
func (c *Controller) followUp(ran layout.Allocation) (pending bool) {
	proposed := c.asked && c.span > 0 && c.advice != nil && !slices.Equal(c.advice, c.running)
	switch {
	case !proposed:
	case slices.Equal(ran, c.advice):
		c.timers.drops = 0
	case !slices.Equal(ran, c.running): // something else happened, which calls for a new decision
	case c.ignored+1 < reject.Patience:
		c.ignored++
		return true
	default:
		c.timers.backOff(c.price())
	}
	return false
}

// Reject reports that theta cannot run. If it was the proposal, the next one lies
// between it and what runs.
func (c *Controller) Reject(theta []float64) error {
	if err := c.Layout.Space.Check(theta); err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	c.rejected.Add(theta)
	if c.advice != nil && c.rejected.Has(c.Theta(c.advice)) {
		c.advise(c.advice, c.verdict)
	}
	return nil
}
