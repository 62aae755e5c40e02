package dragster

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/saddle"
)

// What the published algorithm needs and its authors' slides leave open. Capacities are
// in units of each operator's highest demand so far.
const (
	// targetRange bounds a target, over the demand. The Lagrangian never falls as capacity
	// grows, so without a bound it has no maximum.
	targetRange = 1.2
	// publishedConfidence is 1 − 1/δ.
	publishedConfidence = 0.9
	// The GP has zero mean and a squared-exponential kernel over the unit cube.
	publishedScale, publishedNoise = 0.5, 0.05
)

// published is the state of Dragster as published.
type published struct {
	solver *saddle.Solver
	units  []float64 // each operator's highest demand so far, in records emitted a second
	round  int
}

func newPublished(l *layout.Layout, m Method) (*published, error) {
	n, primal := len(l.Ops), saddle.Minimize
	if m == GradientDescent {
		primal = saddle.GradientStep
	}
	solver, err := saddle.New(
		saddle.Region{Lower: make([]float64, n), Upper: slices.Repeat([]float64{maxRate}, n)},
		saddle.Config{Constraints: n, Start: make([]float64, n), Primal: primal})
	return &published{solver: solver, units: slices.Repeat([]float64{minRate}, n)}, err
}

// decideAsPublished plays one time slot of both levels.
func (c *Controller) decideAsPublished() {
	a, err := c.playSlot()
	v := verdict{reason: track}
	if slices.Equal(a, c.running) {
		a, v = nil, verdict{reason: steady}
	}
	c.conclude(a, v, err)
}

func (c *Controller) playSlot() (layout.Allocation, error) {
	p, g := c.published, c.learner.Graph()
	rates := make([]float64, len(c.loads))
	for k, l := range c.loads {
		rates[k] = min(l.latest+l.backlog/c.cfg.CatchUp.Seconds(), maxRate)
	}
	arrival := c.Spread(rates)
	full, err := g.Flow(arrival, nil)
	if err != nil {
		return nil, err
	}
	if err := p.setTargets(g, arrival, full); err != nil {
		return nil, err
	}
	p.round = min(p.round+1, state.MaxCount)
	schedule, err := gpucb.Dragster(publishedConfidence)
	if err != nil {
		return nil, err
	}
	a := slices.Clone(c.running)
	for i, target := range p.solver.Point() {
		if c.Ops[i].Pinned || !c.curves[i].known() {
			continue
		}
		// Cells count records taken in, and level 1 records emitted.
		unit := p.units[i] * full.In[i] / full.Demand[i]
		if !(unit >= minRate && unit <= maxRate) {
			a[i] = c.Ops[i].Options[0]
		} else if a[i], err = trackTarget(&c.Ops[i], c.meters[i].cells, unit, gpucb.Track(target, schedule(p.round))); err != nil {
			return nil, err
		}
	}
	return c.project(a)
}

// setTargets is level 1: one primal-dual step on L = throughput − Σ λ·(demand − capacity),
// of which the solver minimises the negative.
func (p *published) setTargets(g *dag.Graph, arrival []float64, full *dag.Flow) error {
	n := len(p.units)
	region := saddle.Region{Lower: make([]float64, n), Upper: make([]float64, n)}
	for i, demand := range full.Demand {
		p.units[i] = clamp(demand, p.units[i], maxRate)
		region.Upper[i] = targetRange * min(1, demand/p.units[i])
	}
	if err := p.solver.SetRegion(region); err != nil {
		return err
	}
	var failed error
	flow := func(y []float64) *dag.Flow {
		capacity := make([]float64, n)
		for i := range capacity {
			capacity[i] = max(0, y[i]) * p.units[i]
		}
		f, err := g.Flow(arrival, capacity)
		if err != nil {
			failed, f = err, full
		}
		return f
	}
	throughput := max(full.Throughput, minRate)
	return errors.Join(p.solver.Update(saddle.Problem{
		Evaluate: func(y []float64) saddle.Measurement {
			f := flow(y)
			m := saddle.Measurement{Cost: -f.Throughput / throughput, Constraints: make([]float64, n)}
			for i, demand := range f.Demand {
				m.Constraints[i] = demand/p.units[i] - y[i]
			}
			return m
		},
		Gradient: func(y, multipliers []float64) []float64 {
			prices := make([]float64, n)
			for i, lambda := range multipliers {
				prices[i] = lambda * throughput / p.units[i]
			}
			gradient, _ := flow(y).Gradient(prices) // one price for each node
			for i, lambda := range multipliers {
				gradient[i] = -gradient[i]*p.units[i]/throughput - lambda
			}
			return gradient
		},
	}), failed)
}

// track is level 2: the option that scores highest under a GP of capacity in some unit.
func trackTarget(o *layout.Operator, cells []cell, unit float64, rule gpucb.Rule) (layout.Setting, error) {
	gp, err := gpucb.NewGP(gpucb.Prior{Kernel: gpucb.Kernel{
		Family: gpucb.SquaredExponential, Scales: slices.Repeat([]float64{publishedScale}, 1+len(o.Knobs)),
	}})
	if err != nil {
		return layout.Setting{}, err
	}
	for _, c := range cells {
		y := min(math.Exp(c.mean)/unit, maxRate)
		if err := gp.Add(unitPoint(o, c.Setting), y, square(publishedNoise*y)/c.samples); err != nil {
			return layout.Setting{}, err
		}
	}
	points := make([][]float64, len(o.Options))
	for i, s := range o.Options {
		points[i] = unitPoint(o, s)
	}
	predictions, err := gp.PredictAll(nil, points)
	return o.Options[max(0, rule.Select(predictions))], err
}

// unitPoint returns s as shares of the largest setting.
func unitPoint(o *layout.Operator, s layout.Setting) []float64 {
	x := []float64{float64(s.Tasks) / float64(o.MaxTasks)}
	for k, knob := range o.Knobs {
		x = append(x, s.Knobs[k]/slices.Max(knob.Levels))
	}
	return x
}

// project moves the task counts of a to the nearest within the budget.
func (c *Controller) project(a layout.Allocation) (layout.Allocation, error) {
	a = c.Bounded(a)
	region, tasks, least := saddle.Region{Budget: c.budget}, c.Theta(a)[:len(a)], slices.Clone(a)
	for i, s := range a {
		if !c.Ops[i].Pinned {
			least[i].Tasks = c.Ops[i].MinTasks
		}
		region.Lower, region.Upper = append(region.Lower, float64(least[i].Tasks)), append(region.Upper, tasks[i])
		region.Prices = append(region.Prices, c.Ops[i].Cost(s)/tasks[i])
	}
	if c.cfg.SharedSlots || c.budget == 0 || c.Cost(least) > c.budget { // the paper knows no such cost or case
		return c.Legal(a, c.budget), nil
	}
	tasks, err := region.Project(tasks)
	if err != nil {
		return nil, err
	}
	// Round down, then up again while the budget lasts, the largest remainders first.
	remainders, order := make([]float64, len(a)), make([]int, len(a))
	for i, n := range tasks {
		a[i].Tasks, remainders[i] = int(n), math.Floor(n)-n
	}
	floats.ArgsortStable(remainders, order)
	left := c.budget*layout.Slack - c.Cost(a)
	for k, i := range order {
		if remainders[k] < 0 && region.Prices[i] <= left {
			a[i].Tasks, left = a[i].Tasks+1, left-region.Prices[i]
		}
	}
	return a, nil
}
