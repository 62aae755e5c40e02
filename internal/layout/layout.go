// Package layout describes what can be set in a dataflow job and what it costs, and maps
// between theta and the settings of the operators.
package layout

import (
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/dag"
)

// maxOptions bounds the settings to choose from over all operators, at about 100 MB.
const maxOptions = 1 << 21

// An Allocation holds a setting for each operator.
type Allocation []Setting

// A Layout is the unchanging description of a job. Its users must not change it.
type Layout struct {
	Ops     []Operator
	Order   []int // upstream first
	Sources []int
	Space   streamopt.Space

	groups int // slot sharing groups, or 0 if tasks are counted
}

// New lays out a graph, given sound bounds for each node. With sharedSlots, the nodes
// of one group together cost the largest of their task counts.
func New(g *dag.Graph, bounds []Bounds, sharedSlots bool) (*Layout, error) {
	l := &Layout{Order: g.Order(), Space: make(streamopt.Space, g.Len())}
	groups, options := map[string]int{}, 0
	for i, n := range g.Nodes() {
		if _, ok := groups[n.Group]; !ok {
			groups[n.Group] = len(groups)
		}
		o := Operator{
			Bounds: bounds[i], Name: n.Name, Partitions: n.Partitions, Group: groups[n.Group],
			Inputs: g.Inputs(i), Outputs: g.Outputs(i), Source: len(g.Inputs(i)) == 0, knobAt: len(l.Space),
		}
		l.Space[i] = streamopt.Int(n.Name, o.MinTasks, o.MaxTasks)
		for _, knob := range o.Knobs {
			l.Space = append(l.Space, streamopt.Levels(n.Name+"/"+knob.Name, knob.Levels...))
		}
		o.Options = o.listOptions()
		options += len(o.Options)
		if options > maxOptions {
			return nil, fmt.Errorf("the operators have over %d settings to choose from in all; lower MaxTasks or give fewer Levels", maxOptions)
		}
		l.Ops = append(l.Ops, o)
		if o.Source {
			l.Sources = append(l.Sources, i)
		}
	}
	if sharedSlots {
		l.groups = len(groups)
	}
	return l, l.Space.Validate()
}

// Cost returns what a costs.
func (l *Layout) Cost(a Allocation) (total float64) {
	for i, s := range a {
		total += l.Ops[i].Cost(s)
		if l.groups > 0 {
			total -= float64(s.Tasks)
		}
	}
	for _, n := range l.Slots(a) {
		total += float64(n)
	}
	return total
}

// Slots returns the slots that each group takes, or nothing if tasks are counted.
func (l *Layout) Slots(a Allocation) []int {
	if l.groups == 0 {
		return nil
	}
	slots := make([]int, l.groups)
	for i, s := range a {
		slots[l.Ops[i].Group] = max(slots[l.Ops[i].Group], s.Tasks)
	}
	return slots
}

// Slack is the factor on a budget that allows for rounding in a sum of prices.
const Slack = 1 + 1e-12

// Fits reports whether a is within a budget, of which zero is no limit.
func (l *Layout) Fits(a Allocation, budget float64) bool {
	return budget == 0 || l.Cost(a) <= budget*Slack
}

// Cheapest returns the allocation of least cost.
func (l *Layout) Cheapest() Allocation {
	a := make(Allocation, len(l.Ops))
	for i := range a {
		a[i] = l.Ops[i].Options[0]
	}
	return a
}

// Theta returns the task counts of a, followed by its knobs.
func (l *Layout) Theta(a Allocation) []float64 {
	theta := make([]float64, len(l.Space))
	for i, s := range a {
		theta[i] = float64(s.Tasks)
		copy(theta[l.Ops[i].knobAt:], s.Knobs[:len(l.Ops[i].Knobs)])
	}
	return theta
}

// Allocation reads a theta that may be out of bounds, as far as it could have run.
func (l *Layout) Allocation(theta []float64) Allocation {
	a := make(Allocation, len(l.Ops))
	for i := range a {
		a[i].Tasks = int(min(max(math.Round(theta[i]), 1), MaxTasks))
		for k := range l.Ops[i].Knobs {
			a[i].Knobs[k] = min(max(theta[l.Ops[i].knobAt+k], MinLevel), MaxLevel)
		}
	}
	return a
}

// Bounded returns the allocation nearest to a within the bounds.
func (l *Layout) Bounded(a Allocation) Allocation {
	return l.Allocation(l.Space.Nearest(l.Theta(a)))
}

// IsLegal reports whether a is within the bounds and the budget.
func (l *Layout) IsLegal(a Allocation, budget float64) bool {
	return l.Space.Contains(l.Theta(a)) && l.Fits(a, budget)
}

// Legal returns a within the bounds and, shrunk in proportion, within the budget.
// Pinned operators give way only if the others cannot.
func (l *Layout) Legal(a Allocation, budget float64) Allocation {
	a = l.Bounded(a)
	if l.Fits(a, budget) {
		return a
	}
	least := l.Cheapest()
	floor := slices.Clone(least)
	for i := range floor {
		if l.Ops[i].Pinned {
			floor[i] = a[i]
		}
	}
	if !l.Fits(floor, budget) {
		floor = least
	}
	share := Largest(0, 1, func(share float64) bool { return l.Fits(l.Between(floor, a, share), budget) })
	return l.Between(floor, a, share)
}

// Between returns the allocation within the bounds that lies a share of the way
// from a to b. Task counts round towards a.
func (l *Layout) Between(a, b Allocation, share float64) Allocation {
	theta, to := l.Theta(a), l.Theta(b)
	for i := range theta {
		step := share * (to[i] - theta[i])
		if i < len(l.Ops) {
			step = math.Trunc(step)
		}
		theta[i] += step
	}
	return l.Allocation(l.Space.Nearest(theta))
}

// Downstream returns, for each source, the least of the values of all operators that
// its records pass through.
func (l *Layout) Downstream(values []float64) []float64 {
	values = slices.Clone(values)
	for _, i := range slices.Backward(l.Order) {
		for _, next := range l.Ops[i].Outputs {
			values[i] = min(values[i], values[next])
		}
	}
	least := make([]float64, len(l.Sources))
	for k, i := range l.Sources {
		least[k] = values[i]
	}
	return least
}

// Throughout tells, for each source, whether something holds of every operator that its records pass through.
func (l *Layout) Throughout(holds func(op int) bool) []bool {
	values := make([]float64, len(l.Ops))
	for i := range values {
		if holds(i) {
			values[i] = 1
		}
	}
	all := make([]bool, len(l.Sources))
	for k, least := range l.Downstream(values) {
		all[k] = least == 1
	}
	return all
}

// Spread returns a rate for each source as one for each node, as [dag.Graph.Flow] takes them.
func (l *Layout) Spread(rates []float64) []float64 {
	arrival := make([]float64, len(l.Ops))
	for k, i := range l.Sources {
		arrival[i] = rates[k]
	}
	return arrival
}

// Largest returns about the largest x from lo to hi for which ok holds, given that
// it holds at lo and up to some point.
func Largest(lo, hi float64, ok func(float64) bool) float64 {
	const bisections = 16 // to a 65,536th, finer than one task in the most allowed
	for range bisections {
		if mid := (lo + hi) / 2; ok(mid) {
			lo = mid
		} else {
			hi = mid
		}
	}
	return lo
}
