package objective

import (
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
)

// running keeps a value for each configuration for as long as it runs without a break. A
// configuration stops when another is told, unless AskN last gave it as one of several.
// Configurations are compared in canonical form, which is how the methods but ask must be given them.
type running[T any] struct {
	entries []entry[T]
	trials  [][]float64 // the longest answer of AskN, if that was more than one configuration
	told    bool        // since that answer, so that the next one replaces it
}

type entry[T any] struct {
	theta []float64
	value T
}

// ask notes an answer of AskN.
func (r *running[T]) ask(space streamopt.Space, trials [][]float64) {
	if r.told {
		r.trials, r.told = nil, false
	}
	if len(trials) >= max(len(r.trials), 2) {
		r.trials = nil
		for _, theta := range trials {
			r.trials = append(r.trials, space.Canonical(theta))
		}
	}
}

// value returns that of theta, or zero if theta is not running.
func (r *running[T]) value(theta []float64) (value T) {
	for _, e := range r.entries {
		if slices.Equal(e.theta, theta) {
			return e.value
		}
	}
	return value
}

// endedBy returns the entries that stop running if theta is told.
func (r *running[T]) endedBy(theta []float64) []entry[T] {
	return slices.DeleteFunc(slices.Clone(r.entries), func(e entry[T]) bool {
		return slices.Equal(e.theta, theta) || r.isTrial(e.theta)
	})
}

func (r *running[T]) isTrial(theta []float64) bool {
	return slices.ContainsFunc(r.trials, func(trial []float64) bool { return slices.Equal(trial, theta) })
}

// tell sets the value of theta, and forgets the entries that this ends.
func (r *running[T]) tell(theta []float64, value T) {
	r.entries = slices.DeleteFunc(r.entries, func(e entry[T]) bool { return slices.Equal(e.theta, theta) || !r.isTrial(e.theta) })
	r.entries, r.told = append(r.entries, entry[T]{slices.Clone(theta), value}), true
}

func (r *running[T]) forget(theta []float64) {
	r.entries = slices.DeleteFunc(r.entries, func(e entry[T]) bool { return slices.Equal(e.theta, theta) })
}

// fields moves everything to or from a snapshot. Version 1 holds one entry, and nothing else.
func (r *running[T]) fields(c *state.Codec, value func(*T)) {
	vector := func(theta *[]float64) { state.Slice(c, theta, state.MaxCount, c.Finite) }
	one := func(e *entry[T]) {
		vector(&e.theta)
		value(&e.value)
	}
	if c.Version() == 1 {
		*r = running[T]{entries: make([]entry[T], 1)}
		one(&r.entries[0])
		return
	}
	state.Slice(c, &r.entries, state.MaxCount, one)
	state.Slice(c, &r.trials, state.MaxCount, vector)
	c.Bool(&r.told)
}

// first turns an answer of AskN into one of Ask.
func first(trials [][]float64, err error) ([]float64, error) {
	if err != nil {
		return nil, err
	}
	return trials[0], nil
}
