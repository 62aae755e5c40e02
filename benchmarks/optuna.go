package main

import (
	"slices"
	"time"

	"github.com/streamopt/streamopt"
)

// A sampler is one of Optuna's, which begins with so many random trials.
type sampler struct {
	name, kind string
	starts     int
}

// The samplers as they come, and the GP with few random starts, which suits short searches better.
var (
	optunaGP      = sampler{"Optuna GP", "gp", 10}
	optunaQuickGP = sampler{"Optuna GP, 3 random starts", "gp", 3}
	optunaTPE     = sampler{"Optuna TPE", "tpe", 10}
	optunaGrouped = sampler{"Optuna TPE, multivariate", "grouped", 10}
	optunaNSGA    = sampler{"Optuna NSGA-II, population 10", "nsga", 10}
)

// A peerParam is a parameter as peers.py takes it.
type peerParam struct {
	Kind   string
	Lo, Hi float64
	When   []int // the index of a Choice, and the label for which this one is active
}

var peerKinds = map[streamopt.Kind]string{
	streamopt.KindFloat: "float", streamopt.KindInt: "int", streamopt.KindLogInt: "logint", streamopt.KindChoice: "choice",
}

// peerParams describes a space in which each conditional parameter depends on one label of one Choice.
func peerParams(space streamopt.Space) []peerParam {
	params, lowest := make([]peerParam, len(space)), space.FromUnit(make([]float64, len(space)))
	for i, p := range space {
		params[i].Kind = peerKinds[p.Kind()]
		params[i].Lo, params[i].Hi = p.Bounds()
	}
	for parent, p := range space {
		for label := 1; p.Kind() == streamopt.KindChoice && label < p.Len(); label++ {
			theta := slices.Clone(lowest)
			theta[parent] = float64(label)
			for i, active := range space.Active(theta) {
				if active && !space.Active(lowest)[i] {
					params[i].When = []int{parent, label}
				}
			}
		}
	}
	return params
}

// A study is a search by Optuna. The Python process holds one at a time.
type study struct {
	python *python
	cpu    time.Duration // of the last ask and tell
}

func (p *python) study(s sampler, space streamopt.Space, seed uint64, objectives int, constrained bool) (*study, error) {
	_, err := p.call("begin", arguments{
		"sampler": s.kind, "seed": seed, "starts": s.starts, "params": peerParams(space), "objectives": objectives, "constrained": constrained,
	})
	return &study{python: p}, err
}

func (s *study) ask() ([]float64, error) {
	r, err := s.python.call("ask", nil)
	s.cpu = r.CPU
	return r.Theta, err
}

// tell ends the trial. It broke the constraint if excess is positive.
func (s *study) tell(excess float64, costs ...float64) error {
	r, err := s.python.call("tell", arguments{"costs": costs, "excess": excess})
	s.cpu += r.CPU
	return err
}
