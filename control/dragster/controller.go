package dragster

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/planner"
	"github.com/streamopt/streamopt/internal/published"
	"github.com/streamopt/streamopt/saddle"
)

// A Controller is a [streamopt.Optimizer] of snapshots. Theta is the task count of
// each node in the order given to [dag.New], followed by any [Operator.Knobs].
type Controller struct {
	cfg    Config
	graph  *dag.Graph
	layout *layout.Layout

	method   method.Method
	running  layout.Allocation // in the last snapshot
	budget   float64
	clock    clock
	bars     bars
	proposal proposal
}

var _ streamopt.Optimizer[dag.Snapshot] = (*Controller)(nil)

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
	c := &Controller{cfg: cfg, graph: g, layout: l, running: start, budget: cfg.Budget, proposal: proposal{advice: l.Legal(start, cfg.Budget)}}
	c.method, err = newMethod(l, g, cfg, method.NewMemory(g.Len()))
	return c, err
}

func newMethod(l *layout.Layout, g *dag.Graph, cfg Config, memory method.Memory) (method.Method, error) {
	switch cfg.Method {
	case SaddlePoint:
		return published.New(l, g, saddle.Minimize, cfg.CatchUp.Seconds(), memory)
	case GradientDescent:
		return published.New(l, g, saddle.GradientStep, cfg.CatchUp.Seconds(), memory)
	}
	return planner.New(l, g, planner.Goal{
		MaxLag: cfg.MaxLag.Seconds(), CatchUp: cfg.CatchUp.Seconds(), Headroom: cfg.Headroom,
		RestartPrice: cfg.RestartPrice.Seconds(), ScaleDownDelay: cfg.ScaleDownDelay.Seconds(),
	}, planner.Tuned(), memory)
}

// Space returns the parameters of theta. A task count is named after its node.
func (c *Controller) Space() streamopt.Space { return slices.Clone(c.layout.Space) }

// Ask returns the configuration to run now, which usually is the one that runs.
func (c *Controller) Ask() ([]float64, error) {
	a := c.proposal.advice
	if c.cfg.AdviceOnly {
		a = c.choices().nearest(c.running)
	}
	if a == nil {
		return nil, fmt.Errorf("dragster: %w", streamopt.ErrExhausted)
	}
	c.proposal.asked = !c.cfg.AdviceOnly
	return c.layout.Theta(a), nil
}

// Best returns the configuration to keep. For the corrected method that is the one it
// proposes, or would propose without [Config.AdviceOnly]. For a published one, which
// explores, it is the cheapest that is expected to carry the load.
func (c *Controller) Best() ([]float64, bool) {
	if !c.clock.started() || c.proposal.advice == nil {
		return nil, false
	}
	if a := c.method.Best(c.situation()); a != nil {
		return c.layout.Theta(c.choices().nearest(a)), true
	}
	return c.layout.Theta(c.proposal.advice), true
}

// Tell reports a snapshot taken with theta applied; [dag.Stats.Tasks] overrides
// theta. A snapshot in which no node's In or Out is known gives
// [streamopt.ErrNoData]. The error of a user's [dag.Func] that gives no usable rate
// is not returned, but holds the job still and shows in the Decision.
func (c *Controller) Tell(theta []float64, s dag.Snapshot) error {
	if err := errors.Join(c.layout.Space.Check(theta), c.graph.Check(s)); err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	stats := method.Stats(c.layout, s)
	if s.Void == "" && !slices.ContainsFunc(stats, func(s dag.Stats) bool { return !math.IsNaN(s.In) || !math.IsNaN(s.Out) }) {
		return fmt.Errorf("dragster: no node's In or Out is known: %w", streamopt.ErrNoData)
	}
	ran := c.layout.Allocation(theta)
	for i := range ran {
		if stats[i].Tasks > 0 {
			ran[i].Tasks = min(stats[i].Tasks, layout.MaxTasks)
		}
	}
	before := c.running
	if !c.clock.started() {
		before = ran
	}
	changed := !slices.Equal(ran, before)
	fate := c.proposal.follow(before, ran, c.clock.started())
	c.proposal.rejected.Remove(c.layout.Theta(ran))
	elapsed := c.clock.advance(s, changed)
	c.running = ran
	c.bars.advance(elapsed, fate, c.cfg)
	if changed {
		c.bars.count(c.clock.span, c.cfg)
	}
	c.method.Observe(method.Step{Situation: c.situation(), Snapshot: s, Stats: stats, Before: before, Elapsed: elapsed})
	switch {
	case s.Void != "":
		c.advise(method.Advice{Verdict: method.Verdict{Reason: method.Void}})
	case fate != pending || c.bars.frozen():
		c.decide()
	}
	return nil
}

// Reject reports that theta cannot run. If it was the proposal, the next one lies
// between it and what runs.
func (c *Controller) Reject(theta []float64) error {
	if err := c.layout.Space.Check(theta); err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	p := &c.proposal
	p.rejected.Add(theta)
	if p.advice != nil && p.rejected.Has(c.layout.Theta(p.advice)) {
		c.advise(method.Advice{Allocation: p.advice, Verdict: p.verdict})
	}
	return nil
}

// SetBudget replaces the budget, as when the cluster grows or shrinks. Zero is no
// limit. A proposal that no longer fits changes at once. The new budget is saved in
// snapshots, and lasts until Config.Budget is edited.
func (c *Controller) SetBudget(budget float64) error {
	if err := checkBudget(c.layout, budget); err != nil {
		return fmt.Errorf("dragster: the budget %w", err)
	}
	c.budget = budget
	c.reconsider()
	return nil
}

// SetFreezes replaces the windows in which nothing may change, up to 1,000. The job is
// sized beforehand for the load that is forecast for them. Only a bound, the budget or a
// rejection overrides them. A window that is open withdraws the proposal at once.
func (c *Controller) SetFreezes(windows ...Window) error {
	freezes, err := freezePeriods(windows)
	if err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	c.bars.freezes = freezes
	if reason := c.proposal.verdict.Reason; c.bars.frozen() && reason.Moves() && reason != method.Forced {
		c.advise(method.Advice{Verdict: method.Verdict{Reason: method.Waiting, Limit: method.ByFreeze}})
	}
	return nil
}

// SetForecast replaces the forecast for a source, of up to 1,000 loads. From the next
// Tell on it enters the plan: the job grows just before a load that it could not carry,
// and does not shrink shortly before one. A forecast below the controller's own has no effect.
func (c *Controller) SetForecast(source string, loads ...Forecast) error {
	at := slices.Index(c.layout.Sources, c.graph.Index(source))
	if at < 0 {
		return fmt.Errorf("dragster: the forecast is for %q, which is not a source of the graph", source)
	}
	periods, err := forecastPeriods(loads)
	if err != nil {
		return fmt.Errorf("dragster: %w", err)
	}
	c.method.Expect(at, periods)
	return nil
}

func (c *Controller) situation() method.Situation {
	s := method.Situation{
		Running: c.running, Budget: c.budget, Span: c.clock.span, Restart: c.clock.restartTime(c.cfg),
		Barred: slices.Clone(c.bars.freezes), Hold: c.bars.hold(c.cfg),
	}
	if limit, seconds := c.bars.barring(c.cfg); limit != method.ByNothing {
		s.Barred = append(s.Barred, load.Period{To: seconds})
	}
	return s
}

func (c *Controller) choices() choices {
	return choices{c.layout, c.running, c.budget, &c.proposal.rejected}
}

// decide takes the method's advice, unless a change is barred. What is outside the bounds or the
// budget must change anyway, though in a freeze by as little as it can.
func (c *Controller) decide() {
	a := c.method.Decide(c.situation())
	limit, _ := c.bars.barring(c.cfg)
	if a.Allocation != nil && limit != method.ByNothing && (a.Reason != method.Forced || limit == method.ByFreeze) {
		a = method.Advice{Verdict: method.Verdict{Reason: method.Waiting, Limit: limit}}
	}
	c.advise(a)
}

// advise proposes the allowed allocation that is nearest to the advice.
func (c *Controller) advise(a method.Advice) {
	if a.Allocation == nil {
		a.Allocation = c.running
	}
	a.Allocation = c.choices().nearest(a.Allocation)
	switch moves := !slices.Equal(a.Allocation, c.running); {
	case !c.clock.started():
	case moves && !a.Reason.Moves():
		a.Verdict = method.Verdict{Reason: method.Forced}
	case !moves && a.Reason.Moves():
		a.Verdict = method.Verdict{Reason: method.Waiting, Limit: method.ByRejection}
	}
	c.proposal = proposal{advice: a.Allocation, verdict: a.Verdict, rejected: c.proposal.rejected}
}

// reconsider replaces advice that new bounds or a new budget have made illegal.
func (c *Controller) reconsider() {
	switch p := c.proposal; {
	case p.advice == nil || !c.clock.started():
		c.advise(method.Advice{Verdict: p.verdict})
	case c.layout.IsLegal(p.advice, c.budget):
	case c.layout.IsLegal(c.running, c.budget): // the next snapshot decides anew
		c.advise(method.Advice{Verdict: method.Verdict{Reason: method.Waiting, Limit: method.ByBudget}})
	default:
		c.decide()
	}
}
