package planner

import (
	"slices"

	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/schedule"
)

// A plan is a schedule of changes over the slots ahead.
type plan struct {
	*estimate
	projection
	slots   []slot
	changes []int // the slots at whose start to change
	// change is the allocation to change to now, or nil, and limit what holds it down.
	change layout.Allocation
	limit  method.Limit
}

func newPlan(e *estimate) plan {
	p := plan{estimate: e, slots: newSlots(e)}
	p.projection = project(e, p.slots)
	if !e.layout.IsLegal(e.Running, e.Budget) {
		p.lasts = 0
	}
	problem := p.problem()
	p = p.with(problem.Solve())
	if p.change != nil && p.premature() {
		problem.Barred[0] = true
		p = p.with(problem.Solve())
	}
	return p
}

// problem returns the choice of the moments at which to change.
func (p plan) problem() schedule.Problem {
	problem := schedule.Problem{Times: []float64{0}, Running: p.layout.Cost(p.Running), Lasts: p.lasts, Price: p.price}
	rungs := make([]*allocate.Rung, len(p.slots))
	for i, s := range p.slots {
		// A change that is not made now is put off for a while, unless there is no later chance. If a
		// plan could put it off by a moment, it would do so at every moment.
		putOff := i > 0 && s.from < p.leastStay && i < p.lasts && i+1 < len(p.slots) && !p.slots[i+1].barred
		rungs[i], problem.Times, problem.Barred = s.Rung, append(problem.Times, s.to), append(problem.Barred, s.barred || putOff)
	}
	problem.Costs = p.job.Costs(rungs)
	for _, costs := range problem.Costs {
		for j := range costs {
			costs[j] = min(costs[j], p.mostCost())
		}
	}
	return problem
}

// with returns the plan with a schedule, whose first change is sized if it is due now.
func (p plan) with(changes []int) plan {
	p.changes, p.change, p.limit = changes, nil, method.ByNothing
	if len(changes) == 0 || changes[0] > 0 {
		return p
	}
	stay := p.stay(0)
	for len(stay) < len(p.slots) && stay[len(stay)-1].to < p.Hold {
		stay = p.slots[:len(stay)+1]
	}
	p.change, p.limit = p.size(stay)
	if p.goal.ScaleDownDelay > 0 && p.lasts == 0 {
		p.change = p.withoutShrinking(p.change)
	}
	if slices.Equal(p.change, p.Running) {
		p.change = nil
	}
	return p
}

// withoutShrinking keeps a scale-up from shrinking other operators, if the budget allows.
func (p plan) withoutShrinking(a layout.Allocation) layout.Allocation {
	kept := slices.Clone(a)
	for i, s := range p.Running {
		if op := &p.layout.Ops[i]; op.Cost(s) > op.Cost(a[i]) {
			kept[i] = s
		}
	}
	if p.layout.IsLegal(kept, p.Budget) {
		return kept
	}
	return a
}

// stay returns the slots from the nth change to the next.
func (p plan) stay(n int) []slot {
	if n+1 < len(p.changes) {
		return p.slots[p.changes[n]:p.changes[n+1]]
	}
	return p.slots[p.changes[n]:]
}

// cost returns that of what runs once the plan's first step is taken.
func (p plan) cost() float64 {
	if p.change == nil {
		return p.layout.Cost(p.Running)
	}
	return p.layout.Cost(p.change)
}

// shrinks reports whether the change now is made to save money.
func (p plan) shrinks() bool { return p.lasts > 0 && p.cost() < p.layout.Cost(p.Running) }

// premature reports whether the change now rests on too little evidence, or would add to a backlog.
func (p plan) premature() bool {
	if !p.shrinks() {
		return p.warming && p.lasts > 0
	}
	patience := slices.Max(p.each((*source).patience))
	unproven := p.surplus.Seconds < p.goal.ScaleDownDelay || p.surplus.Waste < patience
	// A job that no money would help may give up what it cannot use, however far it lags.
	behind := p.lagging() && (p.limited == method.ByNothing || p.limited == method.ByBudget)
	return unproven || behind || p.warming || p.unseen() || p.stalled()
}
