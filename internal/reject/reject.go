// Package reject remembers the configurations that cannot run.
package reject

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
)

// Patience is how many measurements of other configurations a proposal waits through before it is
// dropped. An engine that is merely slow to apply it reports one or two.
const Patience = 3

// A Set forgets its oldest member when it is full, which bounds a snapshot's share at 512 KiB
// for up to 4,096 parameters.
const (
	maxMembers = 4096
	maxValues  = 1 << 16
	minMembers = 16
)

// continuousStep is how far Nearby moves a continuous parameter, as a share of its range:
// far enough that the result is another configuration in practice, not just in its last digit.
const continuousStep = 0.05

// A Set is a bounded set of configurations. The zero value is empty.
type Set struct {
	members [][]float64 // oldest first
	keys    map[string]bool
}

func capacity(dim int) int { return min(maxMembers, max(minMembers, maxValues/max(dim, 1))) }

func key(theta []float64) string {
	b := make([]byte, 0, 64)
	for _, v := range theta {
		if v == 0 {
			v = 0 // -0 is the same setting
		}
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
	}
	return string(b)
}

// Len returns the number of members.
func (s *Set) Len() int { return len(s.members) }

// All returns the members, oldest first. The caller must not change them.
func (s *Set) All() [][]float64 { return s.members }

// Has reports whether theta is a member.
func (s *Set) Has(theta []float64) bool { return len(s.members) > 0 && s.keys[key(theta)] }

// Add makes a copy of theta a member.
func (s *Set) Add(theta []float64) {
	if s.Has(theta) {
		return
	}
	if len(s.members) >= capacity(len(theta)) {
		s.Remove(s.members[0])
	}
	if s.keys == nil {
		s.keys = map[string]bool{}
	}
	s.keys[key(theta)] = true
	s.members = append(s.members, slices.Clone(theta))
}

// Remove takes theta out, if it is a member.
func (s *Set) Remove(theta []float64) {
	if s.Has(theta) {
		delete(s.keys, key(theta))
		i := slices.IndexFunc(s.members, func(m []float64) bool { return slices.Equal(m, theta) })
		s.members = slices.Delete(s.members, i, i+1)
	}
}

// Nearby returns the legal configuration theta if it is no member, and else one that is the fewest
// single steps away from it and no member. It returns false if there is none.
func (s *Set) Nearby(space streamopt.Space, theta []float64) ([]float64, bool) {
	return s.NearbyFunc(space, theta, func([]float64) bool { return true })
}

// NearbyFunc is Nearby among the configurations that are allowed, of which theta must be one. It
// steps through members only, so it may miss what lies beyond configurations that are not allowed.
// Theta, the members and the result are in canonical form.
func (s *Set) NearbyFunc(space streamopt.Space, theta []float64, allowed func([]float64) bool) ([]float64, bool) {
	if !s.Has(theta) {
		return theta, true
	}
	seen := map[string]bool{key(theta): true}
	for queue := [][]float64{theta}; len(queue) > 0; queue = queue[1:] {
		for i, p := range space {
			if p.Len() == 1 {
				continue
			}
			for _, by := range [...]int{1, -1} {
				next := slices.Clone(queue[0])
				next[i] = Step(p, next[i], by)
				next = space.Canonical(next)
				if !s.Has(next) {
					if allowed(next) {
						return next, true
					}
				} else if k := key(next); !seen[k] {
					seen[k] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return nil, false
}

// Step returns the value n single steps above v, or below it if n is negative.
func Step(p streamopt.Param, v float64, n int) float64 {
	if p.Len() == 0 {
		return p.FromUnit(p.ToUnit(v) + float64(n)*continuousStep)
	}
	return p.Neighbor(v, n)
}

// Fields moves the set, whose members have dim values each, to or from a snapshot.
func (s *Set) Fields(c *state.Codec, dim int) {
	members := s.members
	state.Slice(c, &members, capacity(dim), func(m *[]float64) {
		if c.Vector(m, dim); *m == nil {
			c.Failf("a rejected configuration is empty")
		}
	})
	if c.Reading() {
		*s = Set{}
		for _, m := range members {
			s.Add(m)
		}
	}
}
