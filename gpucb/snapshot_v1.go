package gpucb

import (
	"github.com/streamopt/streamopt/internal/reject"
	"github.com/streamopt/streamopt/internal/state"
)

// readVersion1 reads the first layout into a new search, and reports whether the limits have the
// optimizer's bounds. The literal bounds are those of that format, and must not change.
func readVersion1(c *state.Codec, s *search) (sameLimits bool) {
	p, h, l := s.problem, &s.history, &s.ledger
	dim, contextDim := len(p.grid.space), len(p.Context)
	c.Space(p.grid.space)
	c.Space(p.grid.context)
	sameLimits = limitFields(c, p.Limits)
	if len(p.Objectives) > 0 {
		c.Failf("it has no objectives, but the optimizer has %d", len(p.Objectives))
	}
	c.Nested(&s.pcg)
	c.Count(&h.told)
	c.Int(&l.rounds, 0, h.told)
	c.Int(&s.hyper.stale, 0, 2000)
	c.Range(&s.account.credit, -3, 1)
	c.Vector(&h.running, dim)
	c.Vector(&s.context, contextDim)
	h.rejected.Fields(c, dim)
	var avoided reject.Set
	avoided.Fields(c, dim)
	for _, theta := range avoided.All() {
		l.remember(drop{theta: theta, fate: ignored})
	}

	var pending bool
	c.Vector(&l.shown.theta, dim)
	c.Vector(&l.shown.context, contextDim)
	c.Int((*int)(&l.shown.reason), 0, 4)
	c.Bool(&pending)
	c.Int(&l.shown.waited, 0, 3)
	if pending && l.shown.theta != nil {
		l.pending = []proposal{l.shown}
	}

	// The kernels were fitted for another model. They are checked, and fitted anew from the readings.
	for range (len(p.Limits) + 2) * (dim + contextDim + 2) {
		c.Range(new(float64), -20, 20)
	}
	s.hyper.stale = maxMemory

	visited := 0 // a rejection has no date, but came after the sites before it were visited
	state.Slice(c, &h.sites, 2000, func(at **site) {
		read := &site{visited: visited}
		numbers(c, &read.theta, dim, c.Finite)
		c.Vector(&read.context, contextDim)
		state.Slice(c, &read.readings, 16, func(r *reading) {
			c.Int(&r.at, 0, h.told-1)
			numbers(c, &r.values, 1+len(p.Limits), c.Finite)
			read.visited, visited = r.at, r.at+1
		})
		*at = read
	})
	return sameLimits
}
