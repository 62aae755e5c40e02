package objective

import (
	"cmp"
	"fmt"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/internal/wrap"
)

const (
	averagedKind    = "objective.Averaged"
	averagedVersion = 2
)

// A Window says how many measurements make one mean. It grows additively while the configuration
// stays, so that a settled system is not upset by a passing disturbance, up to a cap, so that a
// lasting one is still noticed.
type Window struct {
	_ [0]func()

	// Min is the size after a change. Zero means 1.
	Min int
	// Max is the cap. Zero means Min: the window does not grow.
	Max int
}

// Size returns the window's size after it has been filled so many times with the same configuration.
func (w Window) Size(filled int) int {
	least := max(w.Min, 1)
	return least + min(max(filled, 0), max(w.Max-least, 0))
}

// Averaged is an optimizer that is told means of several measurements.
type Averaged struct {
	wrapper[float64]
	window  Window
	running running[tally]
}

// A tally is what has been measured of a configuration since it began to run.
type tally struct {
	filled int     // whole windows
	count  int     // measurements in the open window
	mean   float64 // of those
}

// Average wraps inner so that it is told the mean of each window. If the configuration changes
// before a window is full, it is told the mean so far. With AskN each configuration has a window
// of its own.
func Average(inner streamopt.Optimizer[float64], window Window) (*Averaged, error) {
	w, err := newWrapper(inner)
	if err != nil {
		return nil, err
	}
	if window.Min < 0 || window.Max != 0 && window.Max < window.Size(0) {
		return nil, fmt.Errorf("objective: the window has Min %d and Max %d; they must not be negative or out of order", window.Min, window.Max)
	}
	return &Averaged{wrapper: w, window: window}, nil
}

// Ask returns the wrapped optimizer's proposal.
func (o *Averaged) Ask() ([]float64, error) { return first(o.AskN(1)) }

// AskN returns the n configurations that the wrapped optimizer wants running. If that has no AskN
// and n is above 1, the error matches [errors.ErrUnsupported].
func (o *Averaged) AskN(n int) ([][]float64, error) {
	trials, err := o.wrapper.AskN(n)
	if err == nil {
		o.running.ask(o.space, trials)
	}
	return trials, err
}

// Tell adds a measurement to the window. One that is not finite gives [streamopt.ErrNoData].
func (o *Averaged) Tell(theta []float64, cost float64) error {
	if err := cmp.Or(o.checkTheta(theta), checkMeasured("the cost", cost)); err != nil {
		return err
	}
	theta = o.space.Canonical(theta)
	for _, ended := range o.running.endedBy(theta) {
		if ended.value.count > 0 {
			if err := o.inner.Tell(ended.theta, ended.value.mean); err != nil {
				return err
			}
			o.running.forget(ended.theta)
		}
	}
	t := o.running.value(theta)
	t.count++
	t.mean += cost/float64(t.count) - t.mean/float64(t.count) // in this form it cannot overflow
	if t.count >= o.window.Size(t.filled) {
		if err := o.inner.Tell(theta, t.mean); err != nil {
			return err
		}
		t = tally{filled: min(t.filled+1, o.window.Max)}
	}
	o.running.tell(theta, t)
	return nil
}

// Reject passes the rejection on, and drops what the window holds of that configuration.
func (o *Averaged) Reject(theta []float64) error {
	err := o.inner.Reject(theta)
	if err == nil {
		o.running.forget(o.space.Canonical(theta))
	}
	return err
}

// MarshalBinary returns a snapshot that includes the wrapped optimizer's.
func (o *Averaged) MarshalBinary() ([]byte, error) {
	return wrap.Marshal(o.inner, averagedKind, averagedVersion, o.fields)
}

// UnmarshalBinary restores the wrapper and the wrapped optimizer.
func (o *Averaged) UnmarshalBinary(data []byte) error {
	restored := *o
	if err := wrap.Unmarshal(o.inner, data, averagedKind, averagedVersion, restored.fields); err != nil {
		return err
	}
	*o = restored
	return nil
}

func (o *Averaged) fields(c *state.Codec) {
	o.running.fields(c, func(t *tally) {
		c.Count(&t.filled)
		c.Count(&t.count)
		c.Finite(&t.mean)
	})
	for _, e := range o.running.entries {
		if err := wrap.Check(o.space, e.theta); err != nil && e.value.count > 0 {
			c.Failf("its open window: %w", err)
		}
	}
}
