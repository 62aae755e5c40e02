package gpucb

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
)

const (
	// finest is the number of steps in which a continuous parameter is searched. A thousandth of a
	// range is below what a noisy system can tell, and a finite grid lets the search come to rest.
	finest = 1024
	// contextCells is the number of steps of a context within which readings count as repeats.
	contextCells = 50
	// outermost bounds the coordinate of a value beyond its bounds.
	outermost = 2
)

// A grid places configurations where the GP sees them. A point has a coordinate for each parameter,
// then for each of the context: from −½ to ½ within the bounds, or else a category's index.
type grid struct {
	space, context streamopt.Space
	conditional    bool // whether a parameter can be inactive
}

func newGrid(space, context streamopt.Space) grid {
	return grid{space, context, slices.ContainsFunc(space, streamopt.Param.Conditional)}
}

func (g grid) dim() int { return len(g.space) + len(g.context) }

func (g grid) param(d int) streamopt.Param {
	if d < len(g.space) {
		return g.space[d]
	}
	return g.context[d-len(g.space)]
}

// inBounds reports whether every value of theta lies within its parameter's bounds.
func (g grid) inBounds(theta []float64) bool {
	return slices.EqualFunc(g.space, theta, func(p streamopt.Param, v float64) bool {
		lo, hi := p.Bounds()
		return v >= lo && v <= hi
	})
}

// categorical reports whether p's values have no order. Two values always have one, so a flag is
// the same to the search however it is declared.
func categorical(p streamopt.Param) bool { return p.Kind() == streamopt.KindChoice && p.Len() > 2 }

// locate returns the point of theta in a context. An unknown context is put in the middle. So is an
// inactive parameter, to be equally like all its values; among categories it gets one of its own.
func (g grid) locate(theta, context []float64) []float64 {
	x := make([]float64, g.dim())
	for d, v := range theta {
		x[d] = coordinate(g.space[d], v)
	}
	for d, v := range context {
		x[len(theta)+d] = math.Round(coordinate(g.context[d], v)*contextCells) / contextCells
	}
	if g.conditional {
		for d, active := range g.space.Active(theta) {
			if !active && categorical(g.space[d]) {
				x[d] = -1
			} else if !active {
				x[d] = 0
			}
		}
	}
	return x
}

// coordinate carries a parameter's scale on beyond its bounds, so that what was measured out there
// is not put down to the bound itself.
func coordinate(p streamopt.Param, v float64) float64 {
	lo, hi := p.Bounds()
	u := p.ToUnit(v)
	switch kind := p.Kind(); {
	case categorical(p):
		return clamp(math.Round(v), -1, math.MaxInt32)
	case v >= lo && v <= hi:
	case kind == streamopt.KindLevels && lo < hi:
		edge := p.Nearest(v)
		inner := p.FromUnit(math.Abs(u - step(p)))
		u += math.Copysign(step(p)*math.Log2(1+math.Abs((v-edge)/(edge-inner))), v-edge)
	case kind != streamopt.KindFloat && kind != streamopt.KindInt && lo > 0:
		u = (math.Log(max(v, math.SmallestNonzeroFloat64)) - math.Log(lo)) / (math.Log(hi) - math.Log(lo))
	default:
		u = (v - lo) / (hi - lo)
	}
	return clamp(u-0.5, -outermost, outermost)
}

// step returns the mean gap between a parameter's searchable values, as a share of its range.
func step(p streamopt.Param) float64 {
	if n := p.Len(); n > 0 {
		return 1 / float64(max(n-1, 1))
	}
	return 1.0 / finest
}

// snap returns the searchable value of p nearest to the share u of its range.
func snap(p streamopt.Param, u float64) float64 {
	if p.Len() == 0 {
		u = math.Round(u*finest) / finest
	}
	return p.FromUnit(u)
}

// drawValue returns a random value of p. Its bounds are as likely as the values next to them.
func drawValue(rng *rand.Rand, p streamopt.Param) float64 {
	return snap(p, rng.Float64()*(1+step(p))-step(p)/2)
}

// centre returns the middle of the space, with a random value for each parameter that has no middle.
func (g grid) centre(rng *rand.Rand) []float64 {
	theta := make([]float64, len(g.space))
	for d, p := range g.space {
		if theta[d] = snap(p, 0.5); categorical(p) || p.Len() == 2 {
			theta[d] = drawValue(rng, p)
		}
	}
	return theta
}

// distance sums the differences between two points, with none counting for more than 1.
// It leaves out the coordinates of b beyond those of a, and stops once the sum has reached limit.
func distance(a, b []float64, limit float64) (sum float64) {
	for d := 0; d < len(a) && sum < limit; d++ {
		gap := math.Abs(a[d] - b[d])
		sum += (gap + 1 - math.Abs(gap-1)) / 2 // min(gap, 1), without a branch to mispredict
	}
	return sum
}

// near reports whether no coordinate differs by more than tolerance.
func near(a, b []float64, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(u, v float64) bool { return math.Abs(u-v) <= tolerance })
}

// clamp keeps v within [lo, hi], and turns NaN into lo.
func clamp(v, lo, hi float64) float64 {
	if !(v > lo) {
		return lo
	}
	return min(v, hi)
}
