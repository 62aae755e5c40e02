package dragster

import (
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
)

// A plan is an allocation for a target load, and what held it back.
type plan struct {
	layout.Allocation
	limit limit
}

// demand returns the input of each operator for a rate at each source.
func (c *Controller) demand(g *dag.Graph, rates []float64) ([]float64, error) {
	f, err := g.Flow(c.Spread(rates), nil)
	if err != nil {
		return nil, err
	}
	for i, in := range f.In {
		if in == 0 && !c.Ops[i].Source { // a window or a timer emits without input
			f.In[i] = c.traffic[i].in
		}
	}
	return f.In, nil
}

// supply returns each operator's expected capacity under a, over its demand.
func (c *Controller) supply(a layout.Allocation, demand []float64) []float64 {
	supply := make([]float64, len(a))
	for i, s := range a {
		supply[i] = c.curves[i].capacity(s) / max(demand[i], minRate)
	}
	return supply
}

// plan returns the cheapest allocation for a rate at each source. Where an operator
// cannot carry its part, the rest are sized for what it can. Where the budget does not
// suffice, every source gets the same share of its rate, and that the largest possible.
func (c *Controller) plan(g *dag.Graph, rates []float64, explore bool) (plan, error) {
	demand, err := c.demand(g, rates)
	if err != nil {
		return plan{}, err
	}
	a, shares := c.size(demand, 1, c.caution())
	p := plan{Allocation: a}
	if i := slices.Index(shares, slices.Min(shares)); shares[i] < 1 {
		p.limit, rates = c.shortage(i), slices.Clone(rates)
		for k, share := range c.Downstream(shares) {
			rates[k] *= min(1, share*(1+c.cfg.Headroom))
		}
		if demand, err = c.demand(g, rates); err != nil {
			return plan{}, err
		}
		p.Allocation, _ = c.size(demand, 1, c.caution())
	}
	switch {
	case !c.Fits(p.Allocation, c.budget):
		p = plan{c.ration(demand), byBudget}
	case explore:
		for i, s := range p.Allocation {
			if len(c.Ops[i].Knobs) > 0 && c.free(i, demand[i]) {
				p.Allocation[i] = c.curves[i].explore(s, c.running[i], demand[i])
			}
		}
	}
	c.fillSlots(p.Allocation, demand)
	p.Allocation = c.Legal(p.Allocation, c.budget)
	return p, nil
}

// free reports whether the controller may size operator i. It cannot without a
// measurement, unless nothing at all reaches the operator.
func (c *Controller) free(i int, demand float64) bool {
	return !c.Ops[i].Pinned && (c.curves[i].known() || demand < minRate && c.loadsKnown())
}

func (c *Controller) loadsKnown() bool {
	return !slices.ContainsFunc(c.loads, func(l load) bool { return l.samples == 0 })
}

// shortage names what keeps operator i from growing.
func (c *Controller) shortage(i int) limit {
	switch o := &c.Ops[i]; {
	case o.Pinned:
		return byPin
	case c.curves[i].flatAt > 0:
		return byCeiling
	case o.Partitions > 0 && o.Partitions <= o.MaxTasks:
		return byPartitions
	}
	return byMaxTasks
}

// size is level 2 for every operator, at a multiple of its demand. It also returns the
// share of that which each can carry.
func (c *Controller) size(demand []float64, multiple, beta float64) (layout.Allocation, []float64) {
	a, shares := make(layout.Allocation, len(c.Ops)), make([]float64, len(c.Ops))
	for i := range a {
		switch rate, curve := multiple*demand[i], &c.curves[i]; {
		case !c.free(i, demand[i]):
			a[i], shares[i] = c.running[i], min(1, curve.capacity(c.running[i])/max(rate, minRate))
		case !curve.known():
			a[i], shares[i] = c.Ops[i].Options[0], 1
		default:
			a[i], shares[i] = curve.choose(rate, beta)
		}
	}
	return a, shares
}
