package streamopt

import (
	"context"
	"errors"
)

// An Optimizer proposes configurations and learns from measurements of type M.
//
// The optimizers of this module are passive state machines: they read no clock, do no I/O and
// never block, and the same seed and calls give the same decisions on one platform and release.
// They copy the slices they are given and return fresh ones. A call that returns an error changes
// nothing. None is safe for concurrent use.
type Optimizer[M any] interface {
	// Ask returns the configuration to run now: the same one until the next Tell or Reject.
	Ask() ([]float64, error)
	// Tell reports a measurement taken with theta applied. Theta need not have been asked for.
	Tell(theta []float64, m M) error
	// Reject reports that theta cannot run. It is avoided until a Tell shows otherwise.
	Reject(theta []float64) error
	// Best returns the configuration to keep if tuning stopped now: an estimate, never a lucky sample.
	// Before any data it returns nil, false.
	Best() (theta []float64, ok bool)
}

// Measure applies theta and observes the system. It should return soon after ctx ends.
type Measure[M any] func(ctx context.Context, theta []float64) (M, error)

var (
	// ErrInfeasible from a Measure says that theta cannot run. [Run] calls Reject and goes on.
	ErrInfeasible = errors.New("configuration cannot run")
	// ErrNoData from a Measure or Tell says that nothing usable was seen or learned.
	// [Run] retries, within a limit.
	ErrNoData = errors.New("no usable data")
	// ErrExhausted from Ask says that every configuration has been rejected, or is forbidden by a [Rule].
	ErrExhausted = errors.New("every configuration has been rejected")
)

// spaceOf returns the parameters of an optimizer that states them, and else nil.
func spaceOf[M any](opt Optimizer[M]) Space {
	if s, ok := opt.(interface{ Space() Space }); ok {
		return s.Space()
	}
	return nil
}
