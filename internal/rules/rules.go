// Package rules tests configurations against a user's rules between parameters.
package rules

import (
	"fmt"
	"iter"
	"slices"

	"github.com/streamopt/streamopt"
)

// A Set is the rules of one space. It never changes, and is no part of a snapshot.
// The zero value allows everything.
type Set struct {
	space streamopt.Space
	rules []streamopt.Rule
}

// New checks and copies Config.Rules. The caller must not change the space afterwards.
func New(space streamopt.Space, rules []streamopt.Rule) (Set, error) {
	for i, r := range rules {
		if r.Name == "" || r.Holds == nil {
			return Set{}, fmt.Errorf("Config.Rules[%d] (%q) needs both a Name and a Holds function", i, r.Name)
		}
	}
	return Set{space, slices.Clone(rules)}, nil
}

// Len returns the number of rules.
func (s Set) Len() int { return len(s.rules) }

// Each yields every rule as a set of its own.
func (s Set) Each() iter.Seq[Set] {
	return func(yield func(Set) bool) {
		for rule := range slices.Chunk(s.rules, 1) {
			if !yield(Set{s.space, rule}) {
				return
			}
		}
	}
}

// Allows reports whether the legal configuration theta keeps every rule.
func (s Set) Allows(theta []float64) bool { return s.Broken(theta) == "" }

// Broken returns the name of the first rule that the legal configuration theta breaks, or "".
// Each rule is given a canonical copy of its own.
func (s Set) Broken(theta []float64) string {
	for _, r := range s.rules {
		if !r.Holds(s.space.Canonical(theta)) {
			return r.Name
		}
	}
	return ""
}
