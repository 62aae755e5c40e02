// Package contract holds every optimizer to the same rules.
//
// An external test describes its optimizer as a [Subject] and calls [Rules], [Faults], [Flat],
// [Golden] and [FuzzSnapshot], and [Parallel] if it has an AskN. Each runs a quick share of its work
// unless STREAMOPT_LONG is set.
package contract

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
)

// Optimizer is what every optimizer of this module offers.
type Optimizer[M any] interface {
	streamopt.Optimizer[M]
	state.Resumable
	Space() streamopt.Space
	Decision() streamopt.Decision
}

// A System is a simulated system under a steady load: it runs theta, which may be out of bounds
// by a little, and returns one usable measurement.
type System[M any] func(theta []float64) M

// A Subject is an optimizer and a problem that it can solve.
type Subject[M any] struct {
	// New builds the optimizer.
	New func(seed uint64) Optimizer[M]
	// Edited builds it with narrower bounds or a smaller budget. It must accept New's snapshots.
	Edited func(seed uint64) Optimizer[M]
	// Other builds one for other parameters. It must refuse New's snapshots.
	Other func() Optimizer[M]
	// System builds the system to tune.
	System func(seed uint64) System[M]
	// Steps is how many measurements the optimizer needs to solve the problem, from any state.
	Steps int
	// Good reports whether theta solves the problem. If nil, Faults does not ask for recovery,
	// which suits an algorithm that is kept as published.
	Good func(theta []float64) bool
	// Legal, if set, checks a proposal of New's optimizer against more than its space, such as a budget.
	Legal func(theta []float64) bool
	// Bad holds measurements that Tell must refuse.
	Bad []M
	// Corrupt returns m with one of its numbers, picked by which (not negative), replaced by v,
	// which may be NaN, infinite, negative or enormous. It must not change m itself.
	Corrupt func(m M, which int, v float64) M
}

// Must returns v, and panics on an error. It shortens the builders of a Subject.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Long reports whether the whole of the slow checks is asked for.
func Long() bool { return os.Getenv("STREAMOPT_LONG") != "" }

// ask returns the proposal, which must be legal.
func (s Subject[M]) ask(t testing.TB, opt Optimizer[M]) []float64 {
	t.Helper()
	theta, err := opt.Ask()
	require.NoError(t, err)
	s.requireLegal(t, opt, theta)
	return theta
}

func (s Subject[M]) requireLegal(t testing.TB, opt Optimizer[M], theta []float64) {
	t.Helper()
	if !opt.Space().Contains(theta) || s.Legal != nil && !s.Legal(theta) {
		t.Fatalf("%v is not a legal configuration", theta)
	}
}

// tell passes on a sound measurement. An optimizer may find nothing in it, but not call it bad.
func tell[M any](t testing.TB, opt Optimizer[M], theta []float64, m M) {
	t.Helper()
	if err := opt.Tell(theta, m); !errors.Is(err, streamopt.ErrNoData) {
		require.NoError(t, err)
	}
}

// drive takes n measurements as asked.
func (s Subject[M]) drive(t testing.TB, opt Optimizer[M], system System[M], n int) {
	t.Helper()
	for range n {
		theta := s.ask(t, opt)
		tell(t, opt, theta, system(theta))
	}
}

// trained returns an optimizer that has taken n measurements, and its system.
func (s Subject[M]) trained(t testing.TB, n int) (Optimizer[M], System[M]) {
	t.Helper()
	opt, system := s.New(1), s.System(1)
	s.drive(t, opt, system, n)
	return opt, system
}

func snapshot[M any](t testing.TB, opt Optimizer[M]) []byte {
	t.Helper()
	data, err := opt.MarshalBinary()
	require.NoError(t, err)
	return data
}

// restarted returns a new optimizer restored from the snapshot of opt.
func (s Subject[M]) restarted(t testing.TB, opt Optimizer[M], seed uint64) Optimizer[M] {
	t.Helper()
	fresh := s.New(seed)
	require.NoError(t, fresh.UnmarshalBinary(snapshot(t, opt)))
	return fresh
}
