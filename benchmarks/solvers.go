package main

import (
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

// A system is a made-up one to tune, whose true cost is known.
type system struct {
	space   streamopt.Space
	measure func(theta []float64) float64 // with noise
	// excess, if set, is positive where a rule is broken, and repair then moves theta to its edge.
	excess func(theta []float64) float64
	repair func(theta []float64) []float64
}

func (s system) allows(theta []float64) bool { return s.excess == nil || s.excess(theta) <= 0 }

// A solver takes n measurements of a system, and returns what it would recommend after each.
type solver struct {
	name  string
	solve func(s system, seed uint64, n int) ([][]float64, error)
}

// gpucbSolver keeps so many trials running, of which the oldest ends first. It recommends Best.
func gpucbSolver(name string, atOnce int) solver {
	return solver{name, func(s system, seed uint64, n int) (picks [][]float64, err error) {
		config := gpucb.Config{Seed: seed}
		if s.excess != nil {
			config.Rules = []streamopt.Rule{{Name: "the rule", Holds: s.allows}}
		}
		opt, err := gpucb.New(s.space, config)
		if err != nil {
			return nil, err
		}
		for range n {
			trials, err := opt.AskN(atOnce)
			if err != nil {
				return nil, err
			}
			if err := opt.Tell(trials[0], s.measure(trials[0])); err != nil {
				return nil, err
			}
			best, _ := opt.Best()
			picks = append(picks, best)
		}
		return picks, nil
	}}
}

// A record recommends the lowest reading, as Optuna's best_trial does.
type record struct {
	costs []float64
	picks [][]float64
}

func (r *record) add(theta []float64, cost float64) {
	if len(r.costs) > 0 && cost >= slices.Min(r.costs) {
		theta = r.picks[len(r.picks)-1]
	}
	r.costs, r.picks = append(r.costs, cost), append(r.picks, theta)
}

var randomSolver = solver{"Random", func(s system, seed uint64, n int) ([][]float64, error) {
	var r record
	for rng := rand.New(rand.NewPCG(seed, 3)); len(r.picks) < n; {
		if theta := drawFrom(rng, s.space); s.allows(theta) {
			r.add(theta, s.measure(theta))
		}
	}
	return r.picks, nil
}}

func drawFrom(rng *rand.Rand, space streamopt.Space) []float64 {
	theta := make([]float64, len(space))
	for i, p := range space {
		if theta[i] = p.FromUnit(rng.Float64()); p.Kind() == streamopt.KindChoice {
			theta[i] = float64(rng.IntN(p.Len()))
		}
	}
	return theta
}

// freeTrials is how many forbidden proposals in a row Optuna may make before one is repaired.
const freeTrials = 10

// optunaSolver has two ways round a rule, which Optuna cannot be given. Either each forbidden proposal is
// repaired and its cost put down to what was asked, or it is told as a broken constraint with a
// middling cost. That takes no measurement.
func (p *python) optunaSolver(s sampler, asConstraint bool) solver {
	name := s.name
	if asConstraint {
		name += ", rule as a constraint"
	}
	return solver{name, func(sys system, seed uint64, n int) ([][]float64, error) {
		study, err := p.study(s, sys.space, seed, 1, asConstraint)
		var r record
		for free := 0; len(r.picks) < n && err == nil; {
			var theta []float64
			if theta, err = study.ask(); err != nil {
				break
			}
			excess := 0.0
			if sys.excess != nil {
				excess = sys.excess(theta)
			}
			if asConstraint && excess > 0 && free < freeTrials && len(r.costs) > 0 {
				free, err = free+1, study.tell(excess, slices.Sorted(slices.Values(r.costs))[len(r.costs)/2])
				continue
			}
			if excess > 0 {
				theta = sys.repair(theta)
			}
			r.add(theta, sys.measure(theta))
			free, err = 0, study.tell(excess, r.costs[len(r.costs)-1])
		}
		return r.picks, err
	}}
}
