// Package planner is Dragster's default method. It estimates the load and the capacities, and picks
// the size and the moment of each change for the least bill over the hours ahead: resources times
// time, plus a price for each restart, with the lag within its limit.
//
// Rates are in records a second, and times in seconds.
package planner

import (
	"errors"
	"math"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/saddle"
)

// saturated is the utilization from which a job that reports no backlog is taken to have one.
const saturated = 0.95

// A Planner is a [method.Method].
type Planner struct {
	goal       Goal
	tuning     Tuning
	layout     *layout.Layout
	learner    *dag.Learner
	nodes      []method.Node // but for their Capacity, which capacities holds
	capacities *capacity.Job
	pauses     capacity.Pauses
	setback    capacity.Setback
	multiplier *saddle.Dual
	surplus    method.Surplus
	age        float64 // since the last change
}

// New returns a planner that starts from a memory, which it takes over.
func New(l *layout.Layout, g *dag.Graph, goal Goal, tuning Tuning, m method.Memory) (*Planner, error) {
	p := &Planner{
		goal: goal.withDefaults(), tuning: tuning, layout: l, nodes: m.Nodes,
		pauses: m.Joint.Pauses, setback: m.Joint.Setback, surplus: m.Joint.Surplus, age: m.Joint.SinceChange,
	}
	ops := make([]capacity.Operator, len(m.Nodes))
	for i := range ops {
		ops[i] = m.Nodes[i].Capacity
	}
	var err error
	if p.capacities, err = capacity.NewJob(l, ops, m.Joint.Availability); err != nil {
		return nil, err
	}
	if p.learner, err = dag.NewLearner(g); err != nil {
		return nil, err
	}
	if p.multiplier, err = saddle.NewDual(1, saddle.DualConfig{Horizon: 1, MaxMultiplier: maxMultiplier}); err != nil {
		return nil, err
	}
	return p, errors.Join(method.Restore(p.learner, m.Learner), method.Restore(p.multiplier, m.Multiplier))
}

// Memory implements [method.Method].
func (p *Planner) Memory() (method.Memory, error) {
	ops, availability := p.capacities.Learned()
	m := method.Memory{
		Nodes: slices.Clone(p.nodes),
		Joint: method.Joint{Availability: availability, Pauses: p.pauses, Setback: p.setback, Surplus: p.surplus, SinceChange: p.age},
	}
	for i := range ops {
		m.Nodes[i].Capacity = ops[i]
	}
	var learnerErr, multiplierErr error
	m.Learner, learnerErr = p.learner.MarshalBinary()
	m.Multiplier, multiplierErr = p.multiplier.MarshalBinary()
	return m, errors.Join(learnerErr, multiplierErr)
}

// Expect implements [method.Method].
func (p *Planner) Expect(source int, rates []load.Period) {
	p.nodes[p.layout.Sources[source]].Load.SetExpected(rates)
}

// Best implements [method.Method].
func (*Planner) Best(method.Situation) layout.Allocation { return nil }

// Decide implements [method.Method].
func (p *Planner) Decide(s method.Situation) method.Advice {
	s.Barred = slices.DeleteFunc(slices.Clone(s.Barred), func(b load.Period) bool { return b.From == 0 })
	return advice(p.choose(s))
}

// Explain implements [method.Method].
func (p *Planner) Explain(s method.Situation, advised layout.Allocation) method.Explanation {
	return explain(p.choose(s), advised)
}

// choose plans with what is known or, where that saves money at no risk to a backlog, with a
// setting that is yet to be tried.
func (p *Planner) choose(s method.Situation) plan {
	known := newPlan(newEstimate(p, s, false))
	if known.lasts == 0 || known.cost() > p.layout.Cost(s.Running) || !p.capacities.CanExplore(s.Running) {
		return known
	}
	if trial := newPlan(newEstimate(p, s, true)); trial.cost() < known.cost() {
		return trial
	}
	return known
}

// Observe implements [method.Method].
func (p *Planner) Observe(s method.Step) {
	t := p.terms(s.Situation)
	p.pass(s, t)
	if s.Snapshot.Void != "" {
		for _, i := range p.layout.Sources {
			p.nodes[i].Load.Skip(s.Elapsed, t.load)
		}
		return
	}
	o := p.observeQueues(s, t)
	_ = p.learner.Observe(p.withInflows(s.Snapshot, o.Flows)) // the snapshot has been checked
	p.capacities.Observe(o, t.capacity)
	if !p.capacities.Warming() {
		p.pauses.Observe(o, p.capacities.Capacities(s.Running), t.pauseCycle)
	}
	p.surplus = newEstimate(p, s.Situation, true).surplusAfter(s.Span)
}

// pass lets a snapshot's time go by, and notes a restart.
func (p *Planner) pass(s method.Step, t terms) {
	p.age = min(p.age+s.Elapsed, load.MaxSeconds)
	// The multiplier is that of the long-term constraint on the rate of changes.
	excess := -s.Elapsed / (pricesPerChange * t.basePrice)
	if s.Changed() {
		p.age, p.surplus, excess = s.Span, method.Surplus{}, excess+1
	}
	_ = p.multiplier.Update([]float64{p.tuning.MultiplierStep * excess}) // it is finite
	p.review(s, t)
	if s.Changed() || s.Snapshot.Gap.Seconds() > max(s.Restart, s.Span)/2 {
		p.capacities.Restart(s.Before, s.Running, t.capacity)
	}
}

// review watches for a scale-down that has to be undone.
func (p *Planner) review(s method.Step, t terms) {
	rate := 0.0
	for _, i := range p.layout.Sources {
		o := p.nodes[i].Load.Outlook(s.Span, t.load)
		rate += max(o.Level, o.Burst)
	}
	p.setback.Observe(rate, s.Elapsed)
	switch {
	case !s.Changed():
	case p.layout.Cost(s.Running) < p.layout.Cost(s.Before):
		p.setback.Shrank(rate, s.Before, s.Running)
	default:
		behind, explained := false, false
		for i, now := range s.Stats {
			was := p.nodes[i].Traffic
			// A backlog that is gone without having been read was a wrong figure.
			behind = behind || was.Backlog > 0 && !(was.Backlog > now.Backlog+now.In*s.Span)
			explained = explained || was.Saturated || was.Unmetered
		}
		p.setback.Grew(!behind || explained && p.capacities.Availability() == 1, p.tuning.Setback*t.basePrice)
	}
}

// observeQueues follows what arrives and waits at each node, and returns the snapshot as the
// capacities are learned from it.
func (p *Planner) observeQueues(s method.Step, t terms) capacity.Observation {
	o := capacity.Observation{Span: s.Span, Elapsed: s.Elapsed, Running: s.Running, Stats: s.Stats, Flows: make([]load.Flow, len(s.Stats))}
	utilization := p.capacities.Utilization(s.Running, s.Stats)
	for i, u := range utilization {
		// A pinned source that reads busy proves nothing, since no trial can tell whether it counts
		// its waiting as work.
		op, traffic := &p.layout.Ops[i], &p.nodes[i].Traffic
		traffic.Saturated = u >= saturated
		traffic.Unmetered = math.IsNaN(u) || op.Source && op.Pinned && traffic.Saturated
	}
	spare := p.layout.Throughout(func(i int) bool { return !math.IsNaN(utilization[i]) && !capacity.Full(utilization[i]) })
	unsaturated := p.layout.Throughout(func(i int) bool { return p.nodes[i].Traffic.Unmetered || !p.nodes[i].Traffic.Saturated })
	for i, stats := range s.Stats {
		n := &p.nodes[i]
		r := load.Reading{Span: s.Span, Elapsed: s.Span, In: stats.In, Arrival: math.NaN(), Backlog: stats.Backlog}
		k, source := slices.BinarySearch(p.layout.Sources, i)
		if source {
			r.Elapsed, r.Down = s.Elapsed, s.Down()
			r.Arrival, r.Saturated, r.Spare = stats.Arrival, !unsaturated[k], spare[k]
		}
		o.Flows[i] = n.Queue.Observe(r)
		arrival := o.Flows[i].Arrival
		if source && n.Queue.Guessed() {
			o.Guessed = true
			if p.capacities.Warming() {
				arrival = math.NaN() // what it reads now is the backlog of the restart
			}
		}
		n.Traffic.Observe(stats, arrival, n.Queue.Backlog())
		if !source {
			continue
		}
		seen := min(s.Span+s.Down(), s.Elapsed) // spans may overlap
		n.Load.Skip(s.Elapsed-seen, t.load)
		if math.IsNaN(arrival) {
			n.Load.Skip(seen, t.load)
		} else {
			n.Load.Observe(arrival, seen, t.load)
		}
	}
	return o
}

// withInflows returns s with a rate for each edge that alone fills a queue, whose receiver's In is
// not what the edge carried.
func (p *Planner) withInflows(s dag.Snapshot, flows []load.Flow) dag.Snapshot {
	var edges []dag.EdgeRate
	for i, f := range flows {
		op := &p.layout.Ops[i]
		if len(op.Inputs) != 1 || !f.Waiting {
			continue
		}
		sender, rate := &p.layout.Ops[op.Inputs[0]], min(f.Arrival, load.MaxRate)
		if out := s.Nodes[sender.Name].Out; len(sender.Outputs) == 1 && out > 0 {
			rate = out
		}
		edges = append(edges, dag.EdgeRate{From: sender.Name, To: op.Name, Rate: rate})
	}
	if edges != nil {
		s.Edges = append(edges, s.Edges...) // of two rates for an edge, the later counts
	}
	return s
}
