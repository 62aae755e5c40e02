package planner

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/schedule"
)

const (
	// leastStay is the time for which a change that is not made now is put off, unless the price of a
	// restart is less. If a plan could put it off by a moment, it would do so at every moment.
	leastStay = 1200
	// burstSlack is the share by which a burst may exceed the capacity that runs. It is about half
	// of what the lag limit has left over waitShare.
	burstSlack = 0.06
)

// A plan is a schedule of changes over the slots ahead.
type plan struct {
	*estimate
	slots []slot
	// lasts is the number of slots that the running allocation can carry, and supply its capacity
	// at each source now.
	lasts  int
	supply []float64
	// futile is the limit for which the job is behind now and no change would pay, if there is one.
	futile  method.Limit
	changes []int // the slots at whose start to change
	// change is the allocation to change to now, or nil, and limit what holds it down.
	change layout.Allocation
	limit  method.Limit
	// cheaper says that a cheaper allocation would carry the present load.
	cheaper bool
}

func (e *estimate) plan() plan {
	problem := schedule.Problem{Times: e.times(), Running: e.layout.Cost(e.Running), Price: e.price}
	p := plan{estimate: e, slots: e.slots(problem.Times)}
	rungs := make([]*allocate.Rung, len(p.slots))
	for i, s := range p.slots {
		rungs[i], problem.Barred = s.Rung, append(problem.Barred, e.IsBarred(s.from))
	}
	problem.Costs = e.job.Costs(rungs)
	p.cheaper = problem.Costs[0][0] < problem.Running
	if p.follow(problem.Costs); !e.layout.IsLegal(e.Running, e.Budget) {
		p.lasts = 0
	}
	for _, costs := range problem.Costs {
		for j := range costs {
			costs[j] = min(costs[j], e.mostCost())
		}
	}
	for i := 1; i < p.lasts && i+1 < len(p.slots) && p.slots[i].from < min(leastStay, e.price); i++ {
		problem.Barred[i] = problem.Barred[i] || !problem.Barred[i+1]
	}
	problem.Lasts = p.lasts
	if p.adopt(problem.Solve()); p.change != nil && p.premature() {
		problem.Barred[0] = true
		p.adopt(problem.Solve())
	}
	return p
}

func (e *estimate) mostCost() float64 {
	if e.Budget == 0 {
		return math.Inf(1)
	}
	return e.Budget
}

// follow plays the running allocation forward, to find for how many slots it keeps the lag in bounds.
// Where no allocation would, it lasts unless a better one pays for its restart.
func (p *plan) follow(costs [][]float64) {
	capacities := make([]float64, len(p.beliefs))
	for i := range capacities {
		capacities[i] = p.beliefs[i].Capacity(p.Running[i])
	}
	backlogs := make([]float64, len(p.sources))
	for k, src := range p.sources {
		backlogs[k] = src.backlog
	}
	var supply []float64
	resigned := false
	for i, s := range p.slots {
		if i == 0 {
			p.supply = p.supplyIn(s, capacities)
			supply = p.supply
		} else if s.Rung != p.slots[i-1].Rung {
			supply = p.supplyIn(s, capacities)
		}
		fails := false
		for k, src := range p.sources {
			var ok bool
			backlogs[k], ok = p.serve(src, s, s.loads[k], backlogs[k], supply[k])
			fails = fails || !ok && !src.stalled
		}
		if fails && (s.Short == nil && costs[i][0] <= p.mostCost() || !resigned && p.gainPays(s)) {
			return
		}
		if resigned = resigned || fails; fails && i == 0 {
			_, p.futile = p.size(p.slots[:1])
		}
		p.lasts++
	}
}

// supplyIn returns the rate that some capacities allow each source, in the mix of a slot.
func (p *plan) supplyIn(s slot, capacities []float64) []float64 {
	shares := make([]float64, len(capacities))
	for i, demand := range s.Demand {
		if shares[i] = math.Inf(1); demand > 0 {
			shares[i] = capacities[i] / demand
		}
	}
	supply := p.layout.Downstream(shares)
	for k, rate := range s.Rates {
		if supply[k] *= rate; rate == 0 {
			supply[k] = math.Inf(1)
		}
	}
	return supply
}

// serve returns a source's backlog after a slot with some load and supply, and whether that is in order.
func (p *plan) serve(src source, s slot, need, backlog, supply float64) (left float64, ok bool) {
	if s.from == 0 {
		need = max(src.Level, src.Burst) // what is measured, without a margin
	}
	rate := need
	if src.Burst > 0 {
		rate = src.Level
	}
	if p.warming && s.from == 0 {
		backlog = 0 // it is the known price of the last restart
	}
	left = max(0, backlog+(rate-supply)*(s.to-s.from))
	switch surplus := supply - rate; {
	case src.Expected(s.from, s.to+p.downtime) > max(supply, src.Level), src.Burst > 0 && need*src.Recurring/src.Burst > supply*(1+burstSlack):
		return left, false
	case surplus <= 0:
		return left, left <= p.tolerance*rate
	case s.from > 0:
		return left, true
	case src.lag > p.goal.MaxLag && backlog > 0:
		// A restart must get it back within the limit in under half the time.
		if excess := src.lag - p.goal.MaxLag; excess*rate/surplus > 2*(excess+p.downtime)/hurry {
			return left, false
		}
	}
	return left, backlog-p.tolerance*supply <= (supply-rate)*p.goal.CatchUp
}

// gainPays reports whether the best allocation for a slot that none can carry is worth a restart.
// The output forgone so far and in the near future must make up for that lost in the restart.
func (p *plan) gainPays(s slot) bool {
	a, limit := p.size([]slot{s})
	supply := p.job.Supply(p.Running, s.Demand)
	scarcest := slices.Index(supply, slices.Min(supply))
	gain := p.job.Gain(p.Running, a, s.Demand) - p.beliefs[scarcest].Deviation(p.Running[scarcest])/2
	if limit == method.ByCeiling {
		gain -= capacity.FlatTolerance
	}
	return gain > 0 && gain*(p.age+p.price) >= p.downtime
}

// adopt takes a schedule, and sizes its first change if that is due now.
func (p *plan) adopt(changes []int) {
	if p.changes, p.change, p.limit = changes, nil, method.ByNothing; len(changes) == 0 || changes[0] > 0 {
		return
	}
	stay := p.stay(0)
	for len(stay) < len(p.slots) && stay[len(stay)-1].to < p.Hold {
		stay = p.slots[:len(stay)+1]
	}
	p.change, p.limit = p.size(stay)
	if p.goal.ScaleDownDelay > 0 && p.lasts == 0 { // growing must not shrink others ahead of the delay
		kept := slices.Clone(p.change)
		for i, s := range p.Running {
			if op := &p.layout.Ops[i]; op.Cost(s) > op.Cost(kept[i]) {
				kept[i] = s
			}
		}
		if p.layout.IsLegal(kept, p.Budget) {
			p.change = kept
		}
	}
	if slices.Equal(p.change, p.Running) {
		p.change = nil
	}
}

// stay returns the slots from the nth change to the next.
func (p plan) stay(n int) []slot {
	if n+1 < len(p.changes) {
		return p.slots[p.changes[n]:p.changes[n+1]]
	}
	return p.slots[p.changes[n]:]
}

// after returns what runs once the plan's first step is taken.
func (p plan) after() layout.Allocation {
	if p.change != nil {
		return p.change
	}
	return p.Running
}

// premature reports whether the change now rests on too little evidence, or would add to a backlog.
func (p plan) premature() bool {
	if !p.layout.IsLegal(p.Running, p.Budget) {
		return false
	}
	if p.layout.Cost(p.change) >= p.layout.Cost(p.Running) {
		return p.warming && p.lasts > 0
	}
	predictability := 1.0
	for _, src := range p.sources {
		predictability = min(predictability, src.Predictability())
	}
	unproven := p.surplus.Seconds < p.goal.ScaleDownDelay || p.surplus.Waste < (1-predictability)*p.tuning.Patience*p.price
	behind := p.lagging() && (p.futile == method.ByNothing || p.futile == method.ByBudget)
	return p.lasts > 0 && (unproven || behind || p.warming || p.unseen() || p.stalled())
}

// lagging reports whether some source has a backlog that a restart should not add to.
func (e *estimate) lagging() bool {
	return slices.ContainsFunc(e.sources, func(src source) bool { return src.lag > e.tolerance/2 })
}

func (e *estimate) stalled() bool {
	return slices.ContainsFunc(e.sources, func(src source) bool { return src.stalled })
}
