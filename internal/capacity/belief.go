package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/layout"
)

// FlatTolerance is the share of capacity within which a flat curve counts as level. Half of it is
// given up to get off the flat part, and only a gain of all of it leads back there.
const FlatTolerance = 0.06

// A Policy says how to choose among an operator's settings.
type Policy struct {
	// Caution is the number of standard deviations by which a setting must reach its rate.
	Caution float64
	// Explore allows settings that may turn out too small, to learn whether they are.
	Explore bool
	// Idle allows an operator that was never measured to shrink if nothing reaches it.
	Idle bool
}

// A Belief tells what the settings of an operator can do, in records taken in a second. It is
// valid until the job next observes.
type Belief struct {
	Policy
	curve   *curve
	running layout.Setting
	ceiling ceiling
	scale   float64 // the logarithm of a factor on every capacity
}

// Known reports whether anything has been seen of the operator's capacity.
func (b *Belief) Known() bool { return len(b.curve.cells) > 0 }

// Measured reports whether more than a lower bound has been seen.
func (b *Belief) Measured() bool { return b.curve.cells.measured() }

// Flat reports whether more tasks have been seen to add nothing.
func (b *Belief) Flat() bool { return b.ceiling.tasks > 0 }

// Capacity returns the rate that s is expected to carry, or +Inf if nothing is known.
func (b *Belief) Capacity(s layout.Setting) float64 {
	if !b.Known() {
		return math.Inf(1)
	}
	return math.Exp(b.curve.predict(s).Mean + b.scale)
}

// Deviation returns the relative standard deviation of the capacity at s.
func (b *Belief) Deviation(s layout.Setting) float64 { return b.curve.predict(s).Deviation }

// Cheapest returns the cheapest setting that carries a rate, and that rate. If none does, it
// returns the best there is, and the rate which that carries. An operator that is pinned, or of
// which nothing is known, stays as it runs.
func (b *Belief) Cheapest(rate float64) (s layout.Setting, carried float64) {
	op := b.curve.op
	switch {
	case !op.Pinned && rate == 0 && (b.Known() || b.Idle):
		return op.Options[0], rate
	case op.Pinned || !b.Known():
		return b.running, min(rate, b.Capacity(b.running))
	}
	target := math.Log(rate) - b.scale
	enough, upper := gpucb.Reach(target, square(b.Caution)), gpucb.UCB(1)
	for i, s := range op.Options {
		if b.offered(s) && (enough(b.curve.option(i)) > 0 || b.Explore && b.untried(s) && upper(b.curve.option(i)) >= target) {
			return s, rate
		}
	}
	s, top := b.best()
	return s, min(rate, math.Exp(top+b.scale))
}

// best returns the cheapest setting that is about as good as any, and the highest log capacity.
func (b *Belief) best() (s layout.Setting, top float64) {
	// Short of a proven ceiling, what is uncertain is judged by its upper confidence bound.
	score, tolerance := gpucb.UCB(1), layout.Step-1
	if b.ceiling.found() {
		score, tolerance = gpucb.UCB(0), FlatTolerance
	}
	options := b.curve.op.Options
	top = math.Inf(-1)
	for i, s := range options {
		if b.offered(s) {
			top = max(top, score(b.curve.option(i)))
		}
	}
	for i, s := range options {
		if b.offered(s) && score(b.curve.option(i)) >= top-tolerance/2 {
			return s, top
		}
	}
	last := len(options) - 1 // the bounds have been lowered far below the cells
	return options[last], b.curve.option(last).Mean
}

// offered reports whether s lies short of the flat part of the curve, and not far below its cells:
// a flat curve does not show where it begins to fall.
func (b *Belief) offered(s layout.Setting) bool {
	if !b.Flat() {
		return true
	}
	near := func(c Cell) bool { return c.Tasks <= trialFactor*s.Tasks }
	return s.Tasks <= max(b.ceiling.tasks, b.curve.op.MinTasks) && (!b.ceiling.found() || slices.ContainsFunc(b.curve.cells, near))
}

// untried reports whether the knobs of s have never run, and are one level from those that do.
// Such a setting is judged with the optimism of GP-UCB.
func (b *Belief) untried(s layout.Setting) bool {
	apart := 0
	for k, knob := range b.curve.op.Knobs {
		i, _ := slices.BinarySearch(knob.Levels, s.Knobs[k])
		j, _ := slices.BinarySearch(knob.Levels, b.running.Knobs[k])
		apart += max(i-j, j-i)
	}
	return apart == 1 && !b.curve.tried(s)
}
