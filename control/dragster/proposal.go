package dragster

import (
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/reject"
)

// A proposal is the advice in force, and how it has fared.
type proposal struct {
	advice   layout.Allocation // always legal, and nil if every configuration is rejected
	verdict  method.Verdict
	asked    bool // Ask has handed out the advice
	ignored  int  // snapshots since then in which it did not run
	rejected reject.Set
}

// A fate is what a snapshot shows to have become of a proposed change.
type fate int

const (
	none    fate = iota // no change was proposed, or something else happened
	applied             // it runs
	pending             // it may yet be carried out
	dropped             // it has waited too long
)

// follow returns the fate of the proposal, given what ran in the last two snapshots.
func (p *proposal) follow(before, now layout.Allocation, started bool) fate {
	switch {
	case !p.asked || !started || p.advice == nil || slices.Equal(p.advice, before):
		return none
	case slices.Equal(now, p.advice):
		return applied
	case !slices.Equal(now, before):
		return none
	case p.ignored+1 < reject.Patience:
		p.ignored++
		return pending
	}
	return dropped
}

// choices are the allocations that may be proposed: within the bounds and the budget, and not rejected.
type choices struct {
	*layout.Layout
	running  layout.Allocation
	budget   float64
	rejected *reject.Set
}

// nearest returns a legal allocation near a that has not been rejected, or nil. A
// change that cannot run is halved, since it mostly asked for too much.
func (c choices) nearest(a layout.Allocation) layout.Allocation {
	a = c.Legal(a, c.budget)
	for c.rejected.Len() > 0 && c.rejected.Has(c.Theta(a)) {
		half := c.Legal(c.Between(c.running, a, 0.5), c.budget)
		if !c.nearer(half, a) {
			return c.neighbour(a)
		}
		a = half
	}
	return a
}

// nearer reports whether a is fewer tasks away from what runs than b.
func (c choices) nearer(a, b layout.Allocation) bool {
	difference := 0
	for i, s := range c.running {
		difference += max(a[i].Tasks-s.Tasks, s.Tasks-a[i].Tasks) - max(b[i].Tasks-s.Tasks, s.Tasks-b[i].Tasks)
	}
	return difference < 0
}

// neighbour returns an allocation within the budget that is the fewest single steps
// from the rejected a and is not rejected itself, or nil.
func (c choices) neighbour(a layout.Allocation) layout.Allocation {
	var seen reject.Set
	for queue := [][]float64{c.Theta(a)}; len(queue) > 0; queue = queue[1:] {
		for i, p := range c.Space {
			for _, by := range [...]float64{1, -1} {
				next := slices.Clone(queue[0])
				next[i] = p.FromUnit(p.ToUnit(next[i]) + by/float64(max(1, p.Len()-1)))
				switch {
				case seen.Has(next) || !c.Fits(c.Allocation(next), c.budget):
				case !c.rejected.Has(next):
					return c.Allocation(next)
				default:
					seen.Add(next)
					queue = append(queue, next)
				}
			}
		}
	}
	return nil
}
