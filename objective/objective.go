// Package objective turns raw measurements into the cost that an optimizer minimises.
//
// Each constructor wraps an optimizer and returns another, so they stack, and the outermost one's
// snapshot holds them all. From then on use the wrapped optimizer through the wrapper alone.
//
//   - [WarmUp] discards what is measured just after a change.
//   - [Average] tells the mean of a [Window] of measurements.
//   - [Penalize] adds a penalty whose weight follows a [Ramp], as NoStop does.
//   - [Maximize], [WeightedSum] and [Map] convert each measurement by itself.
//
// All pass AskN on, and take its results in any order.
package objective

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/parallel"
	"github.com/streamopt/streamopt/internal/wrap"
)

// wrapper holds the methods that only pass a call on.
type wrapper[M any] struct {
	inner streamopt.Optimizer[M]
	space streamopt.Space
}

func newWrapper[M any](inner streamopt.Optimizer[M]) (wrapper[M], error) {
	if inner == nil {
		return wrapper[M]{}, errors.New("objective: the optimizer to wrap is nil")
	}
	return wrapper[M]{inner, wrap.Space(inner)}, nil
}

// Ask returns the wrapped optimizer's proposal.
func (w *wrapper[M]) Ask() ([]float64, error) { return w.inner.Ask() }

// AskN returns the n configurations that the wrapped optimizer wants running. If that has no AskN
// and n is above 1, the error matches [errors.ErrUnsupported].
func (w *wrapper[M]) AskN(n int) ([][]float64, error) { return parallel.AskN(w.inner, n) }

// Reject passes the rejection on.
func (w *wrapper[M]) Reject(theta []float64) error { return w.inner.Reject(theta) }

// Best returns the wrapped optimizer's Best.
func (w *wrapper[M]) Best() ([]float64, bool) { return w.inner.Best() }

// Space returns the wrapped optimizer's parameters, or nil if it does not state them.
func (w *wrapper[M]) Space() streamopt.Space { return slices.Clone(w.space) }

// Decision returns the wrapped optimizer's decision.
func (w *wrapper[M]) Decision() streamopt.Decision { return wrap.Decision(w.inner) }

func (w *wrapper[M]) checkTheta(theta []float64) error {
	if err := wrap.Check(w.space, theta); err != nil {
		return fmt.Errorf("objective: %w", err)
	}
	return nil
}

// checkMeasured reports a measured value that is not finite as streamopt.ErrNoData.
func checkMeasured(name string, v float64) error {
	if !finite(v) {
		return fmt.Errorf("objective: %s is %v: %w", name, v, streamopt.ErrNoData)
	}
	return nil
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
