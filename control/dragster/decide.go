package dragster

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/ablation"
	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// leastGain is the least share of throughput for which the job is restarted, unless a
	// budget binds and every record counts.
	leastGain = 0.01
	// patienceInDecline multiplies the price of a restart while the load is falling, since
	// waiting then lets one restart do the work of two.
	patienceInDecline = 2
)

// decide sets the advice after a snapshot in which the load of every
// source was seen or not.
func (c *Controller) decide(seen bool) {
	g := c.learner.Graph()
	if !c.isLegal(c.running) {
		c.resize(g)
		return
	}
	if c.warming() {
		c.hold(verdict{reason: warmUp})
		return
	}
	c.conclude(c.weigh(g, seen))
}

// conclude advises a unless a change is barred. If a is nil, the job stays for the reason in v.
func (c *Controller) conclude(a layout.Allocation, v verdict, err error) {
	switch barred := c.barred(); {
	case err != nil:
		c.hold(verdict{reason: void, limit: byFunc})
	case a == nil:
		c.hold(v)
	case barred != byNothing:
		c.hold(verdict{reason: waiting, limit: barred})
	default:
		c.advise(a, v)
	}
}

// resize makes the best of a restart that the bounds or the budget force.
func (c *Controller) resize(g *dag.Graph) {
	p, err := c.plan(g, c.targets(c.levels()), false)
	if err != nil || c.published != nil || c.timers.frozen() {
		c.hold(verdict{reason: steady})
		return
	}
	c.advise(p.Allocation, verdict{reason: forced, limit: p.limit})
}

// An outlook compares what runs with the plan for the present load.
type outlook struct {
	plan
	short      bool    // some operator has less capacity than demand
	behind     bool    // some source needs more capacity to keep its lag in bounds
	gain, loss float64 // the most throughput that the plan adds for, and takes from, such a source
}

func (c *Controller) outlook(g *dag.Graph) (outlook, error) {
	needs := c.needs()
	demand, err := c.demand(g, needs)
	if err != nil {
		return outlook{}, err
	}
	now := c.Downstream(c.supply(c.running, demand))
	behind := c.behind(needs, now)
	o := outlook{short: slices.Min(now) < 1, behind: len(behind) > 0}
	if o.plan, err = c.plan(g, c.targets(c.levels()), !o.behind); err != nil || !o.behind {
		return o, err
	}
	then := c.Downstream(c.supply(o.Allocation, demand))
	for _, k := range behind {
		change := known(then[k]/now[k] - 1)
		o.gain, o.loss = max(o.gain, change), max(o.loss, -change)
	}
	switch {
	case o.limit == byBudget:
		o.gain = max(0, c.sureGain(o.Allocation, demand))
	case o.gain < leastGain, o.limit == byCeiling && o.gain < flatTolerance:
		o.gain = 0
	}
	return o, nil
}

// futile reports whether the job is behind for a reason that no money cures. It may then
// give up what it cannot use, however far it lags.
func (o outlook) futile() bool {
	return o.behind && o.limit != byNothing && o.limit != byBudget && o.loss < flatTolerance
}

// weigh returns the allocation to change to, or nil if no change pays.
func (c *Controller) weigh(g *dag.Graph, seen bool) (layout.Allocation, verdict, error) {
	o, err := c.outlook(g)
	if err != nil {
		return nil, verdict{}, err
	}
	c.retryCeiling(o.behind && o.limit == byCeiling)
	if c.gainPays(o) {
		return c.keepRecent(o.Allocation), verdict{reason: scaleUp, limit: o.limit}, nil
	}
	v := c.holding(o)
	if !seen || v.reason == stuck || !c.makes(ablation.ScaleDown) {
		return nil, v, nil
	}
	cost := c.Cost(o.Allocation)
	if cost >= c.Cost(c.running) || o.behind && !o.futile() {
		c.surplus = nil
		return nil, v, nil
	}
	if c.surplus = c.surplus.add(cost, c.span, c.levels()); c.lagging() && !o.futile() {
		return nil, v, nil
	}
	return c.shrink(g, v)
}

// gainPays reports whether a gain in throughput is worth a restart. It always is if the
// job can then catch up. If not, the output forgone so far and in the near future must make
// up for the output lost in the restart.
func (c *Controller) gainPays(o outlook) bool {
	if o.gain == 0 {
		c.timers.forgone = 0
		return false
	}
	c.timers.forgone = min(c.timers.forgone+o.gain*c.span, maxSeconds)
	return o.limit == byNothing || !c.makes(ablation.RestartPrice) || c.timers.forgone+o.gain*c.price() >= c.restartTime()
}

// keepRecent keeps a scale-up from shrinking other operators ahead of ScaleDownDelay.
func (c *Controller) keepRecent(a layout.Allocation) layout.Allocation {
	if c.cfg.ScaleDownDelay == 0 {
		return a
	}
	kept := slices.Clone(a)
	for i, s := range c.running {
		if c.Ops[i].Cost(s) > c.Ops[i].Cost(a[i]) {
			kept[i] = s
		}
	}
	if c.Fits(kept, c.budget) {
		return kept
	}
	return a
}

// shrink returns a cheaper allocation if one has paid for its restart, and else v.
func (c *Controller) shrink(g *dag.Graph, v verdict) (layout.Allocation, verdict, error) {
	price, cost := c.reluctance()*c.price(), c.Cost(c.running)
	if !c.makes(ablation.RestartPrice) {
		price = 0
	}
	if slices.ContainsFunc(c.loads, c.falling) {
		price *= patienceInDecline
	}
	spell, ok := c.surplus.paid(cost, price, c.cfg.ScaleDownDelay.Seconds())
	if !ok {
		if v.reason == steady {
			v.limit = byPrice
		}
		return nil, v, nil
	}
	// A load that is falling will not soon be back at its peak.
	base := c.levels()
	for k := range base {
		if l := c.loads[k]; c.cfg.ScaleDownDelay > 0 {
			base[k] = spell.peaks[k]
		} else if !c.falling(l) {
			base[k] = max(base[k], spell.peaks[k]*(1-l.doubt())) // a maximum errs high
		}
	}
	p, err := c.plan(g, c.targets(base), true)
	if err != nil || c.Cost(p.Allocation) >= cost {
		return nil, v, err
	}
	return p.Allocation, verdict{reason: scaleDown, limit: p.limit}, nil
}

func (c *Controller) falling(l load) bool { return l.growth(c.span) < 0 && c.makes(ablation.Trend) }

// holding says why the job stays as it is.
func (c *Controller) holding(o outlook) verdict {
	switch {
	case slices.ContainsFunc(c.loads, func(l load) bool { return l.stalled }):
		return verdict{reason: stuck}
	case o.behind && o.limit != byNothing:
		return verdict{reason: limited, limit: o.limit}
	case o.short:
		return verdict{reason: watch}
	case o.behind || c.lagging():
		return verdict{reason: catchUp}
	}
	return verdict{reason: steady}
}

// retryCeiling forgets the flat parts of the curves after a long time at a ceiling, so
// that more tasks are tried again: the database may have been given a bigger machine.
func (c *Controller) retryCeiling(capped bool) {
	t := &c.timers
	if !capped {
		if !c.lagging() {
			t.capped, t.retries = 0, 0
		}
		return
	}
	if t.capped = min(t.capped+c.span, maxSeconds); t.capped < math.Ldexp(pricesPerRetry*c.price(), t.retries) {
		return
	}
	t.capped, t.retries = 0, min(t.retries+1, maxDoublings)
	for i := range c.meters {
		if m := &c.meters[i]; m.flatAt > 0 {
			m.retry(c.running[i])
			c.curves[i].fit(m)
		}
	}
}
