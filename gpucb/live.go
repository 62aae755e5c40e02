package gpucb

import (
	"fmt"
	"slices"

	"github.com/streamopt/streamopt"
)

// A Measurement is what [Live] learns from.
type Measurement struct {
	_ [0]func()

	// Cost is the figure to minimise.
	Cost float64 `json:"cost"`
	// Values holds the measured value for each of Config.Limits, in its own units.
	Values []float64 `json:"values,omitempty"`
	// Objectives holds the measured value for each of Config.Objectives, in its own units.
	Objectives []float64 `json:"objectives,omitempty"`
	// Context holds the value of each parameter of Config.Context during the measurement.
	Context []float64 `json:"context,omitempty"`
}

// Live is an [Optimizer] for a system in production, whose measurements carry more than a cost.
// It keeps measured values within limits, can explore safely, compares configurations at equal load,
// and maps the trade-off between several objectives.
type Live struct{ search }

var _ streamopt.Optimizer[Measurement] = (*Live)(nil)

// NewLive returns an optimizer over a space that has, with its context, up to 200 parameters.
func NewLive(space streamopt.Space, c Config) (*Live, error) {
	p, err := newProblem(space, c)
	if err != nil {
		return nil, err
	}
	return &Live{newSearch(p)}, nil
}

// Tell reports a measurement taken with theta applied, which need not have been asked for. Its
// context is taken to last. If one of its figures is NaN or infinite it teaches nothing: the error
// wraps [streamopt.ErrNoData].
func (l *Live) Tell(theta []float64, m Measurement) error { return l.tell(theta, m) }

// SetContext gives the context that Ask and Best should answer for, when it is known to differ
// from that of the last measurement. A pending proposal is withdrawn if it was made for a context
// more than 5% of a range away.
func (l *Live) SetContext(context []float64) error {
	if l.problem == nil {
		return errNotMade
	}
	if err := l.problem.checkContext(context); err != nil {
		return fmt.Errorf("gpucb: %w", err)
	}
	l.context, l.cached = slices.Clone(context), nil
	l.ledger.enter(l.context)
	return nil
}

// Front returns the best trade-offs found, cheapest first: the measured configurations that keep the
// Limits and that no other beats in the cost and all of Config.Objectives at once. Each comes with the
// medians of its readings or, if it has none in the present context, with estimates for that.
// It is empty while nothing keeps the limits.
func (l *Live) Front() []Trial {
	m := l.model()
	if m == nil {
		return nil
	}
	return tradeOffs(m)
}
