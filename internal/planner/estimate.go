package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
)

// An estimate is what is believed of a job at one moment.
type estimate struct {
	method.Situation
	terms
	layout  *layout.Layout
	graph   *dag.Graph
	traffic []method.Traffic // by operator
	beliefs []capacity.Belief
	sources []source
	job     allocate.Job
	surplus method.Surplus
	age     float64 // since the last change
	warming bool
}

// newEstimate returns what a planner believes. With explore, settings that are yet to be tried are
// judged with optimism.
func newEstimate(p *Planner, s method.Situation, explore bool) *estimate {
	e := &estimate{
		Situation: s, terms: p.terms(s), layout: p.layout, graph: p.learner.Graph(),
		traffic: make([]method.Traffic, len(p.nodes)), surplus: p.surplus, age: p.age, warming: p.capacities.Warming(),
	}
	waits := make([]float64, len(p.nodes)) // in inner queues, negated so that the least is the longest
	for i := range p.nodes {
		t := p.nodes[i].Traffic
		e.traffic[i] = t
		if !p.layout.Ops[i].Source && t.In > 0 {
			waits[i] = -min(t.Backlog/t.In, load.MaxSeconds)
		}
	}
	policy := capacity.Policy{Caution: p.tuning.Caution, Explore: explore, Idle: true}
	for k, wait := range p.layout.Downstream(waits) {
		n := &p.nodes[p.layout.Sources[k]]
		src := source{
			Outlook: n.Load.Outlook(s.Span, e.load), terms: &e.terms, lag: n.Load.Lag(n.Queue.Backlog()) - wait,
			stalled: n.Queue.Backlog() > 0 && n.Traffic.In == 0 && !n.Traffic.Unseen,
			blind:   n.Queue.Guessed(), unreadable: n.Queue.Unreadable(),
		}
		if !src.stalled {
			src.backlog = n.Queue.Backlog() - wait*src.Level
		}
		e.sources = append(e.sources, src)
		policy.Idle = policy.Idle && n.Load.Known()
		policy.Explore = policy.Explore && !src.blind // nothing would show a failure
	}

	e.beliefs = p.capacities.Beliefs(s.Running, policy)
	curves, costs := make([]allocate.Curve, len(e.beliefs)), make([]float64, len(e.beliefs))
	for i := range e.beliefs {
		curves[i], costs[i] = &e.beliefs[i], p.layout.Ops[i].Cost(s.Running[i])
	}
	need := p.pauses.Need(p.layout, capacity.Terms{
		Cycle: e.pauseCycle, MaxWait: e.load.MaxWait, Availability: p.capacities.Availability(),
		Costs: costs, Capacities: p.capacities.Capacities(s.Running),
	})
	floor := p.setback.Floor(e.beliefs)
	e.job = allocate.Job{Layout: p.layout, Curves: curves, Demand: func(rates []float64) []float64 {
		inputs, err := e.inputs(rates)
		if err != nil { // no operator is known to carry such rates
			return slices.Repeat([]float64{load.MaxRate}, len(curves))
		}
		total := floats.Sum(rates)
		return floor(need.Apply(inputs, total), total)
	}}
	return e
}

// inputs returns the mean input of each operator, given a rate at each source. The error is that of
// a throughput function which gives no usable rate.
func (e *estimate) inputs(rates []float64) ([]float64, error) {
	f, err := e.graph.Flow(e.layout.Spread(rates), nil)
	if err != nil {
		return nil, err
	}
	for i, in := range f.In {
		if in == 0 && !e.layout.Ops[i].Source { // a window or a timer emits without input
			f.In[i] = e.traffic[i].In
		}
	}
	return f.In, nil
}

// each returns a figure of every source.
func (e *estimate) each(figure func(*source) float64) []float64 {
	figures := make([]float64, len(e.sources))
	for k := range figures {
		figures[k] = figure(&e.sources[k])
	}
	return figures
}

// rung returns the cheapest allocation for a rate at each source.
func (e *estimate) rung(rates []float64) *allocate.Rung {
	r := e.job.Rung(rates, 1+e.goal.Headroom)
	return &r
}

// size returns the cheapest allocation that carries some slots, or the best that a limit allows.
func (e *estimate) size(slots []slot) (a layout.Allocation, limit method.Limit) {
	rates, demand := slices.Clone(slots[0].Rates), slices.Clone(slots[0].Demand)
	for _, s := range slots[1:] {
		for k, rate := range s.Rates {
			rates[k] = max(rates[k], rate)
		}
		for i, rate := range s.Demand {
			demand[i] = max(demand[i], rate)
		}
	}
	a = e.job.Cheapest(demand)
	switch {
	case !e.layout.Fits(a, e.Budget):
		a, limit = e.job.Ration(rates, e.Budget), method.ByBudget
	case slots[0].Short != nil:
		limit = e.shortage(slots[0].Short[0])
	}
	return e.layout.Legal(e.job.FillSlots(a, demand), e.Budget), limit
}

// shortage names what keeps operator i from growing.
func (e *estimate) shortage(i int) method.Limit {
	switch o := &e.layout.Ops[i]; {
	case o.Pinned:
		return method.ByPin
	case e.beliefs[i].Flat():
		return method.ByCeiling
	case o.Partitions > 0 && o.Partitions <= o.MaxTasks:
		return method.ByPartitions
	}
	return method.ByMaxTasks
}

// mostCost returns the budget, or +Inf.
func (e *estimate) mostCost() float64 {
	if e.Budget == 0 {
		return math.Inf(1)
	}
	return e.Budget
}

// unseen reports whether the last snapshot lacked the load on some source.
func (e *estimate) unseen() bool {
	return slices.ContainsFunc(e.layout.Sources, func(i int) bool { return e.traffic[i].Unseen })
}

// lagging reports whether some source has a backlog that a restart should not add to.
func (e *estimate) lagging() bool {
	return slices.ContainsFunc(e.sources, func(s source) bool { return s.lag > e.tolerance/2 })
}

func (e *estimate) stalled() bool {
	return slices.ContainsFunc(e.sources, func(s source) bool { return s.stalled })
}

// blind reports whether nothing would show a backlog at some source: neither a figure of its own,
// nor the meter of every operator that its records pass through.
func (e *estimate) blind() bool {
	metered := e.layout.Throughout(func(i int) bool { return !e.traffic[i].Unmetered })
	for k, s := range e.sources {
		if s.blind && !metered[k] {
			return true
		}
	}
	return e.unseen()
}

// surplusAfter returns the surplus after some more seconds like the present.
func (e *estimate) surplusAfter(seconds float64) method.Surplus {
	if e.unseen() {
		return e.surplus
	}
	cheapest := e.rung(e.each(func(s *source) float64 { return s.provision(s.need(0, 0, false), 0, 0) }))
	wasted := 1 - e.layout.Cost(cheapest.Allocation)/e.layout.Cost(e.Running)
	if wasted <= 0 {
		return method.Surplus{}
	}
	old := e.surplus
	if delay := e.goal.ScaleDownDelay; delay > 0 && old.Seconds >= 2*delay {
		old.Seconds, old.Peaks = 0, nil // its peak is too old to count
	}
	peaks := e.each((*source).present)
	for k, peak := range old.Peaks {
		peaks[k] = max(peaks[k], peak)
	}
	return method.Surplus{Seconds: min(old.Seconds+seconds, load.MaxSeconds), Waste: min(old.Waste+wasted*seconds, load.MaxSeconds), Peaks: peaks}
}
