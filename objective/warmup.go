package objective

import (
	"fmt"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/internal/wrap"
)

const (
	warmedKind    = "objective.Warmed"
	warmedVersion = 2
)

// Warmed is an optimizer that discards the first measurements after each change of configuration.
type Warmed[M any] struct {
	wrapper[M]
	discard int

	asked   bool         // until then measurements are history, and there is no change to wait out
	running running[int] // with the measurements discarded of each
}

// WarmUp wraps inner so that it is not told the first discard measurements after a change, which
// show cold caches and a backlog from the restart. What is told before the first Ask is history,
// and all of it is passed on.
//
// With AskN each configuration warms up by itself. Copies of one that run at once share a count.
func WarmUp[M any](inner streamopt.Optimizer[M], discard int) (*Warmed[M], error) {
	w, err := newWrapper(inner)
	if err != nil {
		return nil, err
	}
	if discard < 0 {
		return nil, fmt.Errorf("objective: discard is %d; it must not be negative", discard)
	}
	return &Warmed[M]{wrapper: w, discard: discard}, nil
}

// Ask returns the wrapped optimizer's proposal.
func (o *Warmed[M]) Ask() ([]float64, error) { return first(o.AskN(1)) }

// AskN returns the n configurations that the wrapped optimizer wants running. If that has no AskN
// and n is above 1, the error matches [errors.ErrUnsupported].
func (o *Warmed[M]) AskN(n int) ([][]float64, error) {
	trials, err := o.wrapper.AskN(n)
	if err == nil {
		o.asked = true
		o.running.ask(o.space, trials)
	}
	return trials, err
}

// Tell passes the measurement on once the system is warm, and until then returns nil.
func (o *Warmed[M]) Tell(theta []float64, m M) error {
	if err := o.checkTheta(theta); err != nil {
		return err
	}
	key := o.space.Canonical(theta)
	discarded := o.running.value(key)
	if !o.asked {
		discarded = o.discard
	}
	if discarded < o.discard {
		discarded++
	} else if err := o.inner.Tell(theta, m); err != nil {
		return err
	}
	o.running.tell(key, discarded)
	return nil
}

// MarshalBinary returns a snapshot that includes the wrapped optimizer's.
func (o *Warmed[M]) MarshalBinary() ([]byte, error) {
	return wrap.Marshal(o.inner, warmedKind, warmedVersion, o.fields)
}

// UnmarshalBinary restores the wrapper and the wrapped optimizer.
func (o *Warmed[M]) UnmarshalBinary(data []byte) error {
	restored := *o
	if err := wrap.Unmarshal(o.inner, data, warmedKind, warmedVersion, restored.fields); err != nil {
		return err
	}
	*o = restored
	return nil
}

func (o *Warmed[M]) fields(c *state.Codec) {
	c.Bool(&o.asked)
	o.running.fields(c, c.Count)
}
