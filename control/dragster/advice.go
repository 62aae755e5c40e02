package dragster

import (
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/reject"
)

// standing returns the legal allocation nearest to what runs, or nil.
func (c *Controller) standing() layout.Allocation { return c.allowed(c.running) }

// hold advises no change, as far as the bounds, the budget and rejections allow.
func (c *Controller) hold(v verdict) { c.advise(c.running, v) }

// advise makes the allowed allocation nearest to a the advice.
func (c *Controller) advise(a layout.Allocation, v verdict) {
	c.advice, c.verdict, c.asked, c.ignored = c.allowed(a), v, false, 0
	switch moves := !slices.Equal(c.advice, c.running); {
	case c.span == 0:
	case moves && !v.reason.moves():
		c.verdict = verdict{reason: forced}
	case !moves && v.reason.moves():
		c.verdict = verdict{reason: waiting, limit: byRejection}
	}
}

// allowed returns a legal allocation near a that has not been rejected, or nil. A
// change that cannot run is halved, since it mostly asked for too much.
func (c *Controller) allowed(a layout.Allocation) layout.Allocation {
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
func (c *Controller) nearer(a, b layout.Allocation) bool {
	difference := 0
	for i, s := range c.running {
		difference += max(a[i].Tasks-s.Tasks, s.Tasks-a[i].Tasks) - max(b[i].Tasks-s.Tasks, s.Tasks-b[i].Tasks)
	}
	return difference < 0
}

// neighbour returns an allocation within the budget that is the fewest single steps
// from the rejected a and is not rejected itself, or nil.
func (c *Controller) neighbour(a layout.Allocation) layout.Allocation {
	var seen reject.Set
	for queue := [][]float64{c.Theta(a)}; len(queue) > 0; queue = queue[1:] {
		for i, p := range c.Layout.Space {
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

// isLegal reports whether a is within the bounds and the budget.
func (c *Controller) isLegal(a layout.Allocation) bool {
	return c.Layout.Space.Contains(c.Theta(a)) && c.Fits(a, c.budget)
}
