package gpucb

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A warp maps a figure monotonically to scores of about unit size, which a GP can model whatever
// the figure's units and tails.
type warp interface {
	score(value float64) float64
	value(score float64) float64
}

// A costWarp is linear among the good costs and logarithmic far beyond them, then standardised. It is
// anchored on quantiles, so neither units, an offset nor a few outliers change it. It never compresses
// the low end: where most of a space is a noisy plateau, a few very good readings are all the signal.
type costWarp struct {
	sign         float64 // −1 for a figure to maximise
	anchor, unit float64 // of halved costs, whose differences cannot overflow
	ceiling      float64
	mean, spread float64
}

const (
	// tailShare is the share of sites that may lie below the anchor, and as many may reach the ceiling.
	tailShare = 0.1
	// linearSpan is how far the warp is about linear, in distances from the anchor to the median.
	linearSpan = 2
	// headroom caps how far the dearest few sites may stand above the rest. One absurd reading
	// would otherwise condemn its whole neighbourhood for good.
	headroom = 1.5
	// knee is the logarithm beyond which a second logarithm takes over, to tame absurd readings.
	knee = 3
	// negligible is a variance that is all rounding.
	negligible = 1e-24
)

func newCostWarp(sites []*site, g goal) costWarp {
	levels := make([]float64, len(sites))
	for i, s := range sites {
		levels[i] = g.sign * s.median(g.figure) / 2
	}
	slices.Sort(levels)
	levels = slices.Compact(levels)
	tail := int(tailShare * float64(len(levels)))
	w := costWarp{sign: g.sign, anchor: levels[tail], ceiling: huge, spread: 1}
	w.unit = cmp.Or(quantile(levels, 0.5)-w.anchor, math.Abs(w.anchor), 1)
	if top := len(levels) - 2 - tail; top > len(levels)/2 {
		w.ceiling = w.score(2*g.sign*levels[top]) + headroom
	}

	var scores, weights []float64
	for _, s := range sites {
		for _, r := range s.readings {
			scores, weights = append(scores, w.score(r.values[g.figure])), append(weights, 1/float64(len(s.readings)))
		}
	}
	mean, variance := stat.PopMeanVariance(scores, weights)
	if w.mean = mean; variance > negligible {
		w.spread = math.Sqrt(variance)
	}
	return w
}

func (w costWarp) score(value float64) float64 {
	z := clamp((w.sign*value/2-w.anchor)/w.unit/linearSpan, -huge, huge)
	if z > 0 {
		z = knee * math.Log1p(math.Log1p(z)/knee)
	}
	return (min(z, w.ceiling) - w.mean) / w.spread
}

func (w costWarp) value(score float64) float64 {
	z := score*w.spread + w.mean
	if z > 0 {
		z = math.Expm1(knee * math.Expm1(z/knee))
	}
	return 2 * w.sign * (w.anchor + w.unit*(linearSpan*z))
}

// unconfirmed reports whether readings at the ceiling decide a figure, yet are too few to be proof.
func (w costWarp) unconfirmed(readings []reading, figure int) bool {
	const proof = 3
	capped := 0
	for _, r := range readings {
		if w.score(r.values[figure]) >= (w.ceiling-w.mean)/w.spread {
			capped++
		}
	}
	return capped < proof && 2*capped >= len(readings)
}

// A marginWarp scores a value by how far it is beyond its limit: below zero is within. Ranks would
// lose that distance, on which safety rests. Positive figures are compared by ratio.
type marginWarp struct {
	limit Limit
	ratio bool
	unit  float64
}

func newMarginWarp(sites []*site, figure int, limit Limit) marginWarp {
	margins := make([]float64, len(sites))
	for i, s := range sites {
		margins[i] = s.median(figure)
	}
	w := marginWarp{limit: limit, ratio: limit.bound > 0 && slices.Min(margins) > 0}
	for i, v := range margins {
		margins[i] = math.Abs(w.margin(v))
	}
	slices.Sort(margins)
	// The upper quartile stays put as the search crowds the boundary.
	w.unit = cmp.Or(quantile(margins, 0.75), margins[len(margins)-1], 1)
	return w
}

func (w marginWarp) margin(value float64) float64 {
	if w.ratio {
		return w.limit.sign * (math.Log(max(value, math.SmallestNonzeroFloat64)) - math.Log(w.limit.bound))
	}
	return w.limit.sign * (value/2 - w.limit.bound/2) // halved against overflow
}

// widestMargin caps the score of an outlier.
const widestMargin = 3

func (w marginWarp) score(value float64) float64 {
	return clamp(math.Asinh(w.margin(value)/w.unit), -widestMargin, widestMargin)
}

func (w marginWarp) value(score float64) float64 {
	margin := w.limit.sign * w.unit * math.Sinh(score)
	if w.ratio {
		return w.limit.bound * math.Exp(margin)
	}
	return w.limit.bound + 2*margin
}
