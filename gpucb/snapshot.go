package gpucb

import (
	"slices"

	"github.com/streamopt/streamopt/internal/reject"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	snapshotKind    = "gpucb"
	snapshotVersion = 2
	// widestLog bounds a stored log parameter, well beyond every belief.
	widestLog = 20
)

// MarshalBinary returns a snapshot, pending trials included, from which the search continues exactly.
func (s *search) MarshalBinary() ([]byte, error) {
	if s.problem == nil {
		return nil, errNotMade
	}
	return state.Marshal(snapshotKind, snapshotVersion, func(c *state.Codec) { fields(c, s) })
}

// UnmarshalBinary restores a snapshot. The receiver's Config wins: what was learned survives an
// edit of the rules, the candidates, or a parameter's or a limit's bounds. A snapshot of other
// parameters, limits, objectives or context is refused, and an error changes nothing.
func (s *search) UnmarshalBinary(data []byte) error {
	if s.problem == nil {
		return errNotMade
	}
	r, sameLimits := newSearch(s.problem), false
	err := state.Unmarshal(data, snapshotKind, snapshotVersion, func(c *state.Codec) {
		if c.Version() == 1 {
			sameLimits = readVersion1(c, &r)
		} else {
			sameLimits = fields(c, &r)
		}
	})
	if err != nil {
		return err
	}
	r.account.credit = clamp(r.account.credit, -maxDebt, maxCredit)
	r.history.adapt()
	r.history.trim(r.hyper.logs[0])
	r.ledger.withdraw(func(p proposal) bool { // one made under other limits may be unsafe
		canonical := slices.Equal(p.theta, s.problem.grid.space.Canonical(p.theta))
		return !sameLimits || !canonical || !s.problem.domain.contains(p.theta) || r.history.rejected.Has(p.theta)
	})
	*s = r
	return nil
}

// fields lists the state, for reading and writing alike. It reports whether the limits have the
// optimizer's bounds. No tuning constant bounds a field.
func fields(c *state.Codec, s *search) (sameLimits bool) {
	p := s.problem
	c.Space(p.grid.space)
	c.Space(p.grid.context)
	sameLimits = limitFields(c, p.Limits)
	objectiveFields(c, p.Objectives)
	c.Nested(&s.pcg)
	c.Vector(&s.context, len(p.Context))
	c.Finite(&s.account.credit)
	s.history.fields(c)
	s.ledger.fields(c)
	c.Count(&s.hyper.stale)
	for i := range s.hyper.logs {
		numbers(c, &s.hyper.logs[i], len(s.hyper.logs[i]), func(v *float64) { c.Range(v, -widestLog, widestLog) })
	}
	return sameLimits
}

// numbers moves exactly n numbers, each by move.
func numbers(c *state.Codec, p *[]float64, n int, move func(*float64)) {
	if c.Reading() {
		*p = make([]float64, n)
	}
	for i := range *p {
		move(&(*p)[i])
	}
}

// limitFields refuses other limits than these, and reports whether their bounds are the same too.
func limitFields(c *state.Codec, limits []Limit) (same bool) {
	saved := slices.Clone(limits)
	state.Slice(c, &saved, maxLimits, func(l *Limit) {
		c.String(&l.name)
		c.Finite(&l.bound)
		c.Range(&l.sign, -1, 1)
	})
	if len(saved) != len(limits) {
		c.Failf("it has %d limits, but the optimizer has %d", len(saved), len(limits))
		return false
	}
	same = true
	for i, l := range limits {
		if saved[i].name != l.name {
			c.Failf("its limit %d is %q, but the optimizer's is %q", i, saved[i].name, l.name)
		}
		same = same && saved[i].bound == l.bound && saved[i].sign == l.sign
	}
	return same
}

// objectiveFields refuses other objectives than these. Their directions may differ.
func objectiveFields(c *state.Codec, objectives []Objective) {
	var names []string
	for _, o := range objectives {
		names = append(names, o.name)
	}
	saved := slices.Clone(names)
	if state.Slice(c, &saved, maxObjectives, c.String); !slices.Equal(saved, names) {
		c.Failf("it has the objectives %q, but the optimizer has %q", saved, names)
	}
}

func (h *history) fields(c *state.Codec) {
	dim := len(h.problem.grid.space)
	c.Count(&h.told)
	c.Vector(&h.running, dim)
	h.rejected.Fields(c, dim)
	state.Slice(c, &h.sites, maxMemory, func(p **site) {
		if c.Reading() {
			*p = new(site)
		}
		at := *p
		numbers(c, &at.theta, dim, c.Finite)
		c.Vector(&at.context, len(h.problem.Context))
		c.Int(&at.visited, 0, h.told)
		state.Slice(c, &at.readings, state.MaxCount, func(r *reading) {
			c.Int(&r.at, 0, h.told-1)
			numbers(c, &r.values, h.problem.figures(), c.Finite)
		})
	})
}

// adapt fits a restored history to the present space, in which other parameters may be inactive.
func (h *history) adapt() {
	space, rejected := h.problem.grid.space, h.rejected.All()
	h.running, h.rejected = space.Canonical(h.running), reject.Set{}
	for _, theta := range rejected {
		h.rejected.Add(space.Canonical(theta))
	}
	for _, at := range h.sites {
		at.theta, at.readings = space.Canonical(at.theta), at.readings[max(0, len(at.readings)-maxReadings):]
		h.place(at)
	}
}

func (l *ledger) fields(c *state.Codec) {
	dim := len(l.grid.space)
	reasonField := func(r *reason) { c.Int((*int)(r), 0, len(reasons)-1) }
	c.Count(&l.rounds)
	c.Vector(&l.shown.theta, dim)
	reasonField(&l.shown.reason)
	state.Slice(c, &l.pending, maxPending, func(p *proposal) {
		numbers(c, &p.theta, dim, c.Finite)
		c.Vector(&p.context, len(l.grid.context))
		reasonField(&p.reason)
		c.Count(&p.waited)
	})
	state.Slice(c, &l.dropped, maxPending, func(d *drop) {
		numbers(c, &d.theta, dim, c.Finite)
		if c.Int((*int)(&d.fate), 0, int(replaced)); d.fate == replaced {
			numbers(c, &d.instead, dim, c.Finite)
		}
		c.Count(&d.age)
	})
}
