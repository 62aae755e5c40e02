// Package published is Dragster as its authors describe it (Liu, Xu and Lau, ICPP 2022). Every
// snapshot is a time slot. Level 1 takes a primal-dual step on the target capacities, and level 2
// lets each operator track its target.
package published

import (
	"errors"
	"math"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/saddle"
)

// confidence is 1 − 1/δ, which the authors leave open.
const confidence = 0.9

// A Method is a [method.Method].
type Method struct {
	layout  *layout.Layout
	catchUp float64 // the seconds over which a backlog is added to the load
	learner *dag.Learner
	traffic []method.Traffic
	cells   []capacity.Cells
	targets targets
	round   int
}

// New returns the method with one of its two primal steps, starting from a memory.
func New(l *layout.Layout, g *dag.Graph, primal saddle.Primal, catchUp float64, memory method.Memory) (*Method, error) {
	m := &Method{layout: l, catchUp: catchUp, round: memory.Joint.Round}
	for _, n := range memory.Nodes {
		m.traffic, m.cells = append(m.traffic, n.Traffic), append(m.cells, n.Capacity.Cells())
	}
	var err error
	if m.targets, err = newTargets(len(l.Ops), primal, memory.Joint); err != nil {
		return nil, err
	}
	if m.learner, err = dag.NewLearner(g); err != nil {
		return nil, err
	}
	return m, method.Restore(m.learner, memory.Learner)
}

// Memory implements [method.Method].
func (m *Method) Memory() (method.Memory, error) {
	memory := method.Memory{Nodes: make([]method.Node, len(m.cells)), Joint: method.Joint{Units: m.targets.units, Round: m.round}}
	for i, cells := range m.cells {
		memory.Nodes[i] = method.Node{Traffic: m.traffic[i], Capacity: capacity.NewOperator(cells)}
	}
	var learnerErr, solverErr error
	memory.Learner, learnerErr = m.learner.MarshalBinary()
	memory.Joint.Solver, solverErr = m.targets.solver.MarshalBinary()
	return memory, errors.Join(learnerErr, solverErr)
}

// Expect implements [method.Method]. The paper knows no forecast.
func (*Method) Expect(int, []load.Period) {}

// Observe implements [method.Method].
func (m *Method) Observe(s method.Step) {
	if s.Snapshot.Void != "" {
		return
	}
	_ = m.learner.Observe(s.Snapshot) // it has been checked
	for i, stats := range s.Stats {
		t, arrival, backlog := &m.traffic[i], stats.Arrival, 0.0
		if stats.Backlog > 0 {
			backlog = stats.Backlog
		}
		if !(arrival > 0) {
			arrival = max(0, stats.In*(s.Elapsed-s.Down())+backlog-t.Backlog) / s.Elapsed
		}
		t.Observe(stats, arrival, backlog)
		if rate := stats.In / min(1, stats.Busy); rate >= load.MinRate && rate <= load.MaxRate {
			c := m.cells[i].Use(s.Running[i]) // all samples count alike, and none is forgotten
			c.Samples++
			c.Mean, c.Bound = c.Mean+(math.Log(rate)-c.Mean)/c.Samples, false
		}
	}
	// A faulty throughput function leaves the targets as they are, and Decide reports it.
	if full, err := m.flow(); err == nil && m.targets.step(m.learner.Graph(), m.arrival(), full) == nil {
		m.round = min(m.round+1, state.MaxCount)
	}
}

// arrival returns the load of the last time slot at each node.
func (m *Method) arrival() []float64 {
	arrival := make([]float64, len(m.traffic))
	for _, i := range m.layout.Sources {
		arrival[i] = min(m.traffic[i].Arrival+m.traffic[i].Backlog/m.catchUp, load.MaxRate)
	}
	return arrival
}

// flow returns what would flow if no operator were short.
func (m *Method) flow() (*dag.Flow, error) { return m.learner.Graph().Flow(m.arrival(), nil) }

// choose is level 2: the setting that each operator picks, given its model and its level-1 target,
// projected on the budget.
func (m *Method) choose(s method.Situation, pick func(op *model, demand, target float64) layout.Setting) (layout.Allocation, error) {
	full, err := m.flow()
	if err != nil {
		return nil, err
	}
	a := slices.Clone(s.Running)
	for i, target := range m.targets.solver.Point() {
		if m.layout.Ops[i].Pinned || len(m.cells[i]) == 0 {
			continue
		}
		op, err := m.model(i, full)
		switch {
		case err != nil:
			return nil, err
		case op == nil:
			a[i] = m.layout.Ops[i].Options[0]
		default:
			a[i] = pick(op, full.In[i]/op.unit, target)
		}
	}
	return project(m.layout, a, s.Budget)
}

// model returns that of operator i, or nil if it has no demand.
func (m *Method) model(i int, full *dag.Flow) (*model, error) {
	// Cells count records taken in, and level 1 records emitted.
	unit := m.targets.units[i] * full.In[i] / full.Demand[i]
	if !(unit >= load.MinRate && unit <= load.MaxRate) {
		return nil, nil
	}
	return newModel(&m.layout.Ops[i], m.cells[i], unit)
}

// Decide implements [method.Method].
func (m *Method) Decide(s method.Situation) method.Advice {
	beta, _ := gpucb.Dragster(confidence) // the confidence is valid
	a, err := m.choose(s, func(op *model, _, target float64) layout.Setting { return op.track(target, beta(m.round)) })
	switch {
	case err != nil:
		return method.Advice{Verdict: method.Verdict{Reason: method.Void, Limit: method.ByFunc}}
	case slices.Equal(a, s.Running):
		return method.Advice{Verdict: method.Verdict{Reason: method.Steady}}
	}
	return method.Advice{Allocation: a, Verdict: method.Verdict{Reason: method.Track}}
}

// Best implements [method.Method]: the cheapest settings whose mean estimate meets the demand.
func (m *Method) Best(s method.Situation) layout.Allocation {
	a, _ := m.choose(s, func(op *model, demand, _ float64) layout.Setting { return op.cheapest(demand) })
	return a
}

// Explain implements [method.Method].
func (m *Method) Explain(s method.Situation, advised layout.Allocation) method.Explanation {
	x := method.Explanation{Figures: map[string]float64{"restart": s.Restart}}
	full, err := m.flow()
	if err != nil {
		return x
	}
	for i, target := range m.targets.solver.Point() {
		t := m.traffic[i]
		figures := map[string]float64{"demand": full.In[i], "skew": t.Skew}
		if op, _ := m.model(i, full); op != nil && len(m.cells[i]) > 0 {
			p := op.predict(advised[i])
			figures["target"], figures["capacity"], figures["deviation"] = target*op.unit, p.Mean*op.unit, p.Deviation/p.Mean
		}
		if m.layout.Ops[i].Source {
			figures["lag"] = t.Backlog / max(t.Arrival, load.MinRate)
		}
		x.Parts = append(x.Parts, method.Part{Figures: figures})
	}
	return x
}
