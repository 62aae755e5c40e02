package gpucb

import (
	"errors"

	"github.com/streamopt/streamopt"
)

// An Optimizer minimises a measured cost by GP-UCB.
type Optimizer struct{ search }

var _ streamopt.Optimizer[float64] = (*Optimizer)(nil)

// New returns an optimizer over a space of up to 200 parameters. For Limits, Objectives or a
// Context, use [NewLive].
func New(space streamopt.Space, c Config) (*Optimizer, error) {
	if len(c.Limits)+len(c.Objectives)+len(c.Context) > 0 {
		return nil, errors.New("gpucb: Config.Limits, Objectives and Context need NewLive, whose measurements carry their values")
	}
	p, err := newProblem(space, c)
	if err != nil {
		return nil, err
	}
	return &Optimizer{newSearch(p)}, nil
}

// Tell reports the cost measured with theta applied, which need not have been asked for.
// A cost that is NaN or infinite teaches nothing: the error wraps [streamopt.ErrNoData].
func (o *Optimizer) Tell(theta []float64, cost float64) error {
	return o.tell(theta, Measurement{Cost: cost})
}
