package spsa

import (
	"math"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
)

// The bounds in this format are literal, so that no tuning constant is part of it.
const (
	kind    = "spsa"
	version = 2
)

// MarshalBinary returns a snapshot, from which the search continues exactly.
func (o *Optimizer) MarshalBinary() ([]byte, error) {
	return state.Marshal(kind, version, func(c *state.Codec) { o.fields(c) })
}

// UnmarshalBinary restores a snapshot of the same parameters. The receiver's bounds and Config stay.
// If the bounds have been edited, or a rule that binds, the search wakes.
func (o *Optimizer) UnmarshalBinary(data []byte) error {
	restored, edited := newOptimizer(o.domain.region, o.cfg, o.search.x), false
	if err := state.Unmarshal(data, kind, version, func(c *state.Codec) { edited = restored.fields(c) }); err != nil {
		return err
	}
	if edited {
		restored.wake()
	}
	p := &restored.pair
	for side, probe := range p.probes {
		p.open = p.open && (p.measured[side] || restored.domain.has(probe))
	}
	*o = *restored
	return nil
}

// fields moves the state, and reports whether it was saved under other bounds or rules.
func (o *Optimizer) fields(c *state.Codec) (edited bool) {
	d, s := o.domain, &o.search
	c.Space(d.space)
	c.Nested(&o.rng)
	d.rejected.Fields(c, len(d.space))
	c.Bool(&o.asked)
	c.Vector(&o.running, len(d.space))
	o.pair.fields(c)
	for _, point := range [][]float64{s.x, s.average.point, s.before} {
		edited = pointFields(c, d.space, point) || edited
	}
	c.Count(&s.steps)
	c.Range(&s.average.wander, 0, math.MaxFloat64)
	if c.Version() == 1 {
		s.readVersion1(c)
		return edited
	}
	s.fields(c)
	o.watch.fields(c)
	return c.OK() && d.fields(c, s.x) || edited
}

// pointFields moves a point of the unit cube along with its values in the user's units.
// Where the two disagree the bounds have been edited, and the user's units win.
func pointFields(c *state.Codec, space streamopt.Space, point []float64) (edited bool) {
	for i, p := range space {
		c.Range(&point[i], -1, 2) // with room for overshoot
		value := p.FromUnit(point[i])
		if c.Finite(&value); value != p.FromUnit(point[i]) {
			point[i], edited = p.ToUnit(value), true
		}
	}
	return edited
}

// fields reports whether the rules judge the estimate x or the last centre otherwise than when they were saved.
func (d *domain) fields(c *state.Codec, x []float64) (edited bool) {
	state.Slice(c, &d.inside, len(x), func(u *float64) { c.Range(u, 0, 1) })
	if d.inside != nil && len(d.inside) != len(x) {
		c.Failf("a point has %d values instead of %d", len(d.inside), len(x))
		return false
	}
	for _, point := range [][]float64{x, d.inside} {
		now := point == nil || d.allows(point)
		saved := now
		c.Bool(&saved)
		edited = edited || saved != now
	}
	return edited
}

func (s *search) fields(c *state.Codec) {
	c.Count(&s.calm)
	s.scale.fields(c)
	s.stride.fields(c)
	s.widths.fields(c)
	s.stepFields(c)
	c.Count(&s.stranded)
}

// stepFields moves what is known of the step under way.
func (s *search) stepFields(c *state.Codec) {
	s.cycle.fields(c)
	c.Count(&s.sampled)
	for i := range s.move {
		c.Range(&s.move[i], -float64(s.sampled), float64(s.sampled))
	}
	c.Float(&s.lastLevel)
	c.Bool(&s.blocked)
}

func (p *pair) fields(c *state.Codec) {
	c.Bool(&p.open)
	for side, probe := range p.probes {
		for i := range probe {
			c.Finite(&probe[i])
		}
		c.Finite(&p.costs[side])
		c.Bool(&p.measured[side])
	}
	c.Range(&p.size, 0, 0.5)
	c.Count(&p.ignored)
	if p.open && (p.size == 0 || p.measured[0] && p.measured[1]) {
		c.Failf("its pair of probes is impossible")
	}
}

func (y *cycle) fields(c *state.Codec) {
	for i, sign := range y.signs {
		positive := sign > 0
		c.Bool(&positive)
		if y.signs[i] = -1; positive {
			y.signs[i] = 1
		}
	}
	c.Int(&y.row, 0, y.length()-1)
}
