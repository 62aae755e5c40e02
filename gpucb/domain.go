package gpucb

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

// A domain is the set of configurations that may be proposed: legal, allowed by the rules, and among
// the candidates if there are any. It is never empty and never changes. Its members are canonical,
// and callers must not change them.
type domain interface {
	contains(theta []float64) bool
	// nearest returns theta if it is a member, and else one that is close to it.
	nearest(theta []float64) []float64
	// draw returns a random member.
	draw(rng *rand.Rand) []float64
	// neighbours returns up to n members that differ little from the member theta. Some may be equal.
	neighbours(rng *rand.Rand, theta []float64, n int) [][]float64
	// all returns every member, or nil if that takes a look at more than limit configurations.
	all(limit int) [][]float64
}

const (
	// listable is the size up to which a domain is scored whole.
	listable = 400
	// ruleChecks bounds the calls of the rules by which New finds out what they allow.
	ruleChecks = 1 << 15
)

var errAllForbidden = errors.New("Config.Rules forbid every configuration")

// newDomain returns the domain of a valid space. Start may be nil, and else keeps the rules.
func newDomain(g grid, r rules.Set, candidates [][]float64, start []float64) (domain, error) {
	if candidates != nil {
		if err := checkCandidates(g.space, candidates); err != nil {
			return nil, err
		}
		return newList(g, r, candidates)
	}
	limit := listable
	if r.Len() > 0 || g.conditional { // a larger space may then have few members
		limit = ruleChecks
	}
	if all := enumerate(g.space, limit); all != nil {
		l, err := newList(g, r, all)
		if err != nil || len(l.members) <= listable {
			return l, err
		}
		return &box{g.space, r, l.nearest(g.centre(rand.New(rand.NewPCG(0, 0))))}, nil
	}
	return newBox(g.space, r, start)
}

func checkCandidates(space streamopt.Space, candidates [][]float64) error {
	switch n := len(candidates); {
	case n == 0:
		return errors.New("Config.Candidates is empty; leave it nil to search the whole space")
	case n > maxCandidates || n*len(space) > maxCandidateValues:
		return fmt.Errorf("Config.Candidates has %d configurations of %d values; the limits are %d configurations and %d values in all",
			n, len(space), maxCandidates, maxCandidateValues)
	}
	for i, theta := range candidates {
		if err := space.Check(theta); err != nil {
			return fmt.Errorf("Config.Candidates[%d]: %w", i, err)
		}
		if !space.Contains(space.Canonical(theta)) {
			return fmt.Errorf("Config.Candidates[%d], %v, is not a legal configuration", i, theta)
		}
	}
	return nil
}

// enumerate returns every legal configuration, or nil if there are more than limit.
func enumerate(space streamopt.Space, limit int) [][]float64 {
	size := 1
	for _, p := range space {
		if p.Len() == 0 || p.Len() > limit/size {
			return nil
		}
		size *= p.Len()
	}
	all := make([][]float64, size)
	for i := range all {
		all[i] = make([]float64, len(space))
		rest := i
		for d, p := range space {
			lo, _ := p.Bounds()
			all[i][d] = p.Neighbor(lo, rest%p.Len())
			rest /= p.Len()
		}
	}
	return all
}
