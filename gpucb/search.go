package gpucb

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
)

// A search is the state machine behind Optimizer and Live. It checks input and passes each event
// to the parts that keep the state. A model is built from those, and a planner chooses by it.
type search struct {
	problem *problem // nil unless made by newSearch

	history history
	ledger  ledger
	account account
	hyper   hyperparameters
	context []float64
	pcg     rand.PCG

	cached *model
}

var errNotMade = errors.New("gpucb: the optimizer was not made by New or NewLive")

func newSearch(p *problem) search {
	s := search{problem: p, history: history{problem: p}, ledger: ledger{grid: p.grid}, account: newAccount(p.Risk), hyper: newHyperparameters(p)}
	s.pcg.Seed(p.Seed, 0)
	return s
}

// model returns the current model, or nil if there is none yet.
func (s *search) model() *model {
	if s.cached == nil && s.problem != nil {
		s.cached = newModel(&s.history, s.hyper, s.context)
	}
	return s.cached
}

// canonical checks a caller's configuration, and returns a copy with inactive parameters reset.
func (s *search) canonical(theta []float64) ([]float64, error) {
	if s.problem == nil {
		return nil, errNotMade
	}
	if err := s.problem.grid.space.Check(theta); err != nil {
		return nil, fmt.Errorf("gpucb: %w", err)
	}
	return s.problem.grid.space.Canonical(theta), nil
}

// Space returns the parameters being tuned.
func (s *search) Space() streamopt.Space {
	if s.problem == nil {
		return nil
	}
	return slices.Clone(s.problem.grid.space)
}

// Ask returns the configuration to run now. Asking again costs nothing and gives the same one,
// until it is measured or rejected. It is also dropped if a configuration never seen before is
// measured in its place, or after three measurements of known ones. Once everything has been
// rejected, the error wraps [streamopt.ErrExhausted].
func (s *search) Ask() ([]float64, error) {
	trials, err := s.AskN(1)
	if err != nil {
		return nil, err
	}
	return trials[0], nil
}

// AskN returns the n configurations to have running now, for n from 1 to 256: those handed out and
// not yet told or rejected, oldest first, then new ones chosen in view of them. Like Ask, it gives
// the same answer until the next Tell or Reject, and Ask gives the first of them. Results may come
// in any order. A configuration appears twice only if no other is available, safe or worth a change.
func (s *search) AskN(n int) ([][]float64, error) {
	if s.problem == nil {
		return nil, errNotMade
	}
	if err := within("n", 1, maxPending, float64(n)); err != nil {
		return nil, err
	}
	for len(s.ledger.pending) < n {
		pcg, m := s.pcg, s.model()
		theta, why := planner{s.problem, &s.history, &s.ledger, s.account, s.context, m, rand.New(&pcg)}.next()
		if theta == nil && len(s.ledger.pending) == 0 {
			return nil, fmt.Errorf("gpucb: %w", streamopt.ErrExhausted)
		} else if theta == nil {
			theta = s.ledger.pending[0].theta
		}
		s.pcg, s.ledger.pending = pcg, append(s.ledger.pending, proposal{theta: theta, context: s.context, reason: why})
		if m != nil { // only a proposal keeps a fit, since Best and Decision must not alter later decisions
			s.hyper = m.hyper
		}
	}
	return s.ledger.show(n), nil
}

func (s *search) tell(theta []float64, m Measurement) error {
	theta, err := s.canonical(theta)
	if err != nil {
		return err
	}
	if err := s.problem.checkMeasurement(m); err != nil {
		return fmt.Errorf("gpucb: %w", err)
	}
	s.context = slices.Clone(m.Context)
	if novel := !s.history.has(theta) && s.problem.grid.inBounds(theta); !s.ledger.measure(theta, novel) {
		s.ledger.enter(s.context) // trials that run side by side may well end in different contexts
	}
	s.account.enter(slices.EqualFunc(s.problem.Limits, m.Values, Limit.Holds))
	if changed := s.history.add(theta, s.context, slices.Concat([]float64{m.Cost}, m.Values, m.Objectives)); changed {
		s.ledger.rounds = 0
	}
	s.tidy()
	return nil
}

// Reject reports that theta cannot run. It is not proposed again until a Tell shows otherwise, and
// the search steers clear of the region where rejections gather.
func (s *search) Reject(theta []float64) error {
	theta, err := s.canonical(theta)
	if err != nil {
		return err
	}
	s.ledger.reject(theta)
	s.history.reject(theta, s.context)
	s.tidy()
	return nil
}

// tidy follows every addition to the history, and keeps it within its age and size.
func (s *search) tidy() {
	s.history.expire()
	s.history.trim(s.hyper.logs[0])
	s.hyper.age()
	s.cached = nil
}

// Best returns the measured configuration with the lowest cautious estimate of cost, so that one
// lucky reading does not beat many steady ones. Under Limits it is the best that keeps them in the
// present context or, while none does, the closest: see [Estimate].Feasible. For a measured
// configuration that may not be proposed, the nearest that may stands in.
func (s *search) Best() ([]float64, bool) {
	m := s.model()
	if m == nil {
		return nil, false
	}
	return slices.Clone(m.incumbent.theta), true
}

// Forget drops every reading and pending proposal, for when the system is known to have changed.
// Rejections stay.
func (s *search) Forget() {
	s.history.dropBefore(s.history.told)
	s.ledger.withdraw(func(proposal) bool { return true })
	s.ledger.rounds, s.cached = 0, nil
}
