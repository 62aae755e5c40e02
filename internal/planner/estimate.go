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

// blindHeadroom is the least headroom where only saturation can show a backlog: it keeps the noise
// of a meter below that.
const blindHeadroom = 0.08

// An estimate is what is believed of a job at one moment.
type estimate struct {
	method.Situation
	terms
	goal    Goal
	tuning  Tuning
	layout  *layout.Layout
	graph   *dag.Graph
	traffic []method.Traffic // by operator
	beliefs []capacity.Belief
	sources []source
	job     allocate.Job
	surplus method.Surplus
	age     float64 // since the last change
	warming bool
	// faulty says that a throughput function gave no usable rate.
	faulty bool
}

// A source is what is believed of the load on one.
type source struct {
	load.Outlook
	// backlog is the records that wait at it, and as many as would take as long as the longest
	// queue after it. lag is the age of the oldest.
	backlog, lag float64
	headroom     float64
	// stalled says that records wait and none is read, which more capacity is not known to cure.
	stalled bool
	// blind says that neither arrivals nor backlog are reported, and unreadable is the reported
	// backlog that is no work.
	blind      bool
	unreadable float64
}

func (p *Planner) estimate(s method.Situation, explore bool) *estimate {
	e := &estimate{
		Situation: s, terms: p.terms(s), goal: p.goal, tuning: p.tuning, layout: p.layout, graph: p.learner.Graph(),
		traffic: make([]method.Traffic, len(p.nodes)), surplus: p.surplus, age: p.age, warming: p.capacities.Warming(),
	}
	policy := capacity.Policy{Caution: p.tuning.Caution, Explore: explore, Idle: true}
	waits := make([]float64, len(p.nodes)) // negated, so that the least is the longest
	for i := range p.nodes {
		if e.traffic[i] = p.nodes[i].Traffic; !p.layout.Ops[i].Source && e.traffic[i].In > 0 {
			waits[i] = -min(e.traffic[i].Backlog/e.traffic[i].In, load.MaxSeconds)
		}
	}
	for k, wait := range p.layout.Downstream(waits) {
		n := &p.nodes[p.layout.Sources[k]]
		src := source{
			Outlook: n.Load.Outlook(s.Span, e.load), lag: n.Load.Lag(n.Queue.Backlog()) - wait,
			headroom: max(p.goal.Headroom, e.downtime/p.goal.CatchUp),
			stalled:  n.Queue.Backlog() > 0 && n.Traffic.In == 0 && !n.Traffic.Unseen,
			blind:    n.Queue.Guessed(), unreadable: n.Queue.Unreadable(),
		}
		if !src.stalled {
			src.backlog = n.Queue.Backlog() - wait*src.Level
		}
		if src.blind {
			src.headroom, policy.Explore = max(src.headroom, blindHeadroom), false // nothing would show a failure
		}
		e.sources, policy.Idle = append(e.sources, src), policy.Idle && n.Load.Known()
	}
	e.beliefs = p.capacities.Beliefs(s.Running, policy)
	e.job = allocate.Job{Layout: p.layout, Curves: make([]allocate.Curve, len(e.beliefs))}
	costs := make([]float64, len(e.beliefs))
	for i := range e.beliefs {
		e.job.Curves[i], costs[i] = &e.beliefs[i], p.layout.Ops[i].Cost(s.Running[i])
	}
	need := p.pauses.Need(p.layout, capacity.Terms{
		Cycle: e.pauseCycle, MaxWait: e.load.MaxWait, Availability: p.capacities.Availability(),
		Costs: costs, Capacities: p.capacities.Capacities(s.Running),
	})
	e.job.Demand = func(rates []float64) []float64 {
		total := floats.Sum(rates)
		return p.setback.Apply(need.Apply(e.inputs(rates), total), total)
	}
	return e
}

// inputs returns the mean input of each operator, given a rate at each source.
func (e *estimate) inputs(rates []float64) []float64 {
	f, err := e.graph.Flow(e.layout.Spread(rates), nil)
	if err != nil {
		e.faulty = true
		return make([]float64, len(e.traffic))
	}
	for i, in := range f.In {
		if in == 0 && !e.layout.Ops[i].Source { // a window or a timer emits without input
			f.In[i] = e.traffic[i].In
		}
	}
	return f.In
}

// unseen reports whether the last snapshot lacked the load on some source.
func (e *estimate) unseen() bool {
	return slices.ContainsFunc(e.layout.Sources, func(i int) bool { return e.traffic[i].Unseen })
}

// surplusAfter returns the surplus after some more seconds like the present.
func (e *estimate) surplusAfter(seconds float64) method.Surplus {
	if e.unseen() {
		return e.surplus
	}
	old, present := e.surplus, *e
	present.surplus = method.Surplus{}
	share := 1 - e.layout.Cost(present.slots([]float64{0, 0})[0].Allocation)/e.layout.Cost(e.Running)
	if share <= 0 {
		return method.Surplus{}
	}
	if delay := e.goal.ScaleDownDelay; delay > 0 && old.Seconds >= 2*delay {
		old.Seconds, old.Peaks = 0, nil // its peak is too old to count
	}
	s := method.Surplus{
		Seconds: math.Min(old.Seconds+seconds, load.MaxSeconds), Waste: math.Min(old.Waste+share*seconds, load.MaxSeconds),
		Peaks: make([]float64, len(e.sources)),
	}
	copy(s.Peaks, old.Peaks)
	for k, src := range e.sources {
		s.Peaks[k] = min(max(s.Peaks[k], src.Level, src.Burst), load.MaxRate)
	}
	return s
}
