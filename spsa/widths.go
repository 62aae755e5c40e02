package spsa

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// defaultProbe is wide enough to see a slope through noise of a tenth of the cost's range.
	defaultProbe = 0.12
	// minProbe is about the finest change that a running system responds to.
	minProbe = 0.001
	maxProbe = 0.5
	// minFirstProbe keeps every ratio to the first width far from overflow.
	minFirstProbe = 1e-12
	// maxRatio is how far noise may widen the probes beyond their first width.
	maxRatio = 1.25
	// widening is how fast probes widen when they have shown nothing at all.
	widening = 1.5

	// Near a bound, probes take up at most roomShare of the way to it: a cost often soars at the very
	// end of a range. They narrow to no less than boundShare of their size for that, or noise would
	// drown their slope.
	roomShare  = 0.75
	boundShare = 0.25

	// dither is the share by which a width is varied to either side, to see what it costs.
	dither = 0.2
	// A rise in level of clearAt times the noise counts as 1/√2, on a scale that ends at 1.
	clearAt = 1.3
	// firstTarget is the rise, on that scale, at which the first probes neither narrow nor widen.
	firstTarget = 0.5
)

// widths learns for each parameter how far from the estimate to probe.
//
// Probes that are too wide cost more than the estimate does, and in a lopsided valley they lead it
// away from the bottom. Probes that are too narrow see only noise. So pairs come in couples: each
// parameter is probed a little wider in one, at random, and a little narrower in the other. Where
// the wide pair costs more by a clear share of the noise, the width shrinks, and elsewhere it grows.
// That is stochastic approximation again. Its target falls with age, since more pairs see through
// more noise.
type widths struct {
	first, free float64 // settings, not saved

	ratios   []float64 // of each width to first
	signs    []float64 // of the dither in the next pair; zero in the first couple
	halfway  bool      // the first pair of a couple has been measured
	level    float64   // the mean cost of the last pair
	narrowed float64   // the logarithms of the widths have fallen by this much in all, since the last report
	contrast float64   // the size of the last couple's difference in level
}

func newWidths(cfg Config, dim, free int) widths {
	return widths{
		first: max(cmp.Or(cfg.Probe, defaultProbe), minFirstProbe), free: float64(free),
		ratios: slices.Repeat([]float64{1}, dim), signs: make([]float64, dim),
	}
}

// size is the usual distance from the estimate to a probe in parameter i.
func (w *widths) size(i int) float64 { return w.first * w.ratios[i] }

// around is that distance at the coordinate u, where a bound may be near.
func (w *widths) around(i int, u float64) float64 {
	return clamp(roomShare*room(u), boundShare*w.size(i), w.size(i))
}

// next is the distance in the next pair, with its dither.
func (w *widths) next(i int, u float64) float64 { return (1 + dither*w.signs[i]) * w.around(i, u) }

// gain scales the steps of parameter i. A parameter that needs narrow probes needs short steps.
func (w *widths) gain(i int) float64 { return min(w.ratios[i], maxRatio) }

// scale multiplies every width, up to limit times the first.
func (w *widths) scale(by, limit float64) {
	for i, r := range w.ratios {
		w.ratios[i] = w.bounded(r*by, limit)
	}
}

// bounded keeps a ratio within limit. The widest of all reaches across the range even from a bound.
func (w *widths) bounded(ratio, limit float64) float64 {
	return clamp(ratio, min(1, minProbe/w.first), min(limit, maxProbe/boundShare/w.first))
}

// observe takes in the level of a pair, given the noise of one cost, which is also that of a
// difference of two levels. It reports each time that the widths have narrowed by another half.
func (w *widths) observe(level, noise float64, age int, src rand.Source) (narrowing bool) {
	rise := clamp(level-w.level, -maxDifference, maxDifference)
	w.level = level
	if w.halfway = !w.halfway; w.halfway {
		for i, sign := range w.signs {
			w.signs[i] = -sign
		}
		return false
	}
	w.contrast = math.Abs(rise)
	if w.signs[0] != 0 {
		if rise != 0 {
			rise /= math.Hypot(rise, clearAt*noise) // so no outlier counts for more than 1
		}
		w.adapt(rise, 1/math.Sqrt(w.free)/math.Cbrt(1+float64(age)/w.free))
	}
	Perturb(w.signs, src)
	if narrowing = w.narrowed > math.Ln2; narrowing || w.narrowed < 0 {
		w.narrowed = 0
	}
	return narrowing
}

// adapt narrows the parameters that were wider in the dearer pair of a couple, and widens the others.
// The second pair cost more by rise.
func (w *widths) adapt(rise, rate float64) {
	ifWider, ifNarrower := math.Exp(rate*(firstTarget*rate-rise)), math.Exp(rate*(firstTarget*rate+rise))
	for i, sign := range w.signs {
		was, by := w.ratios[i], ifNarrower
		if sign > 0 {
			by = ifWider
		}
		w.ratios[i] = w.bounded(was*by, maxRatio)
		w.narrowed += math.Log(was / w.ratios[i])
	}
}

func (w *widths) fields(c *state.Codec) {
	for i := range w.ratios {
		c.Range(&w.ratios[i], 0, math.MaxFloat64)
		w.ratios[i] = w.bounded(w.ratios[i], math.MaxFloat64)
		sign := int(w.signs[i])
		c.Int(&sign, -1, 1)
		w.signs[i] = float64(sign)
	}
	c.Bool(&w.halfway)
	c.Range(&w.narrowed, 0, math.MaxFloat64)
	c.Finite(&w.level)
	c.Range(&w.contrast, 0, math.MaxFloat64)
}
