package spsa

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// scaleWindow differences give a median that three outliers cannot move.
	scaleWindow = 7
	// recentSpan is how many differences the recent size averages over.
	recentSpan = 10
	// clipAt limits a difference to so many recent sizes. Gaussian noise passes it once in 370 times.
	clipAt = 3
	// wild is how many medians make a difference an outlier while the window is all there is to go by.
	wild = 20
	// collapse is how far the differences must fall, within one window, to show that the sizes are
	// stale. Convergence is never so abrupt; a change of units or the end of a run of outliers is.
	collapse = 1e5
	// noisePerMedian turns the median size of a difference into the deviation of one cost: 1.48/√2.
	noisePerMedian = 1.05
	// maxDifference leaves room for the factors above.
	maxDifference = 1e300
)

// A scale learns how large the differences of cost within pairs are, which frees the search from the cost's unit.
// All sizes are root mean squares.
type scale struct {
	window  []float64 // the last sizes, oldest first
	seen    int       // differences since the scale was last learned afresh
	overall float64   // over those that the search remembers
	recent  float64
}

// observe learns from a difference that is not zero, and returns it with any outlier clipped.
func (s *scale) observe(difference float64, memory int) float64 {
	size := min(math.Abs(difference), maxDifference)
	if len(s.window) == scaleWindow {
		s.window = slices.Delete(s.window, 0, 1)
	}
	s.window = append(s.window, size)
	s.seen = min(s.seen+1, state.MaxCount)
	if s.seen <= scaleWindow || size < s.recent/collapse && s.collapsed() {
		s.relearn()
		return math.Copysign(min(size, clipAt*s.recent), difference)
	}
	size = min(size, clipAt*s.recent)
	s.recent = blend(s.recent, size, min(s.seen, recentSpan))
	s.overall = blend(s.overall, size, min(s.seen, max(memory, recentSpan)))
	return math.Copysign(size, difference)
}

func (s *scale) collapsed() bool {
	return s.median() < s.recent/collapse && slices.Max(s.window) > s.recent/wild
}

// relearn sets every size from the window alone.
func (s *scale) relearn() {
	limit, n := wild*s.median(), 0
	for _, size := range s.window {
		if size <= limit {
			n++
			s.recent = blend(s.recent, size, n)
		}
	}
	s.seen, s.overall = len(s.window), s.recent
}

// unit is the difference that makes a step of the usual size. It follows the overall size, so that
// steps shrink with the slope, but must not lag so far behind a sudden rise that they grow without limit.
func (s *scale) unit() float64 { return max(s.overall, s.recent/2) }

// noise is the deviation of a cost, if the differences are all noise, and else more.
func (s *scale) noise() float64 { return noisePerMedian * s.median() }

// multiply changes the unit of every size by a factor of at most 1.
func (s *scale) multiply(by float64) {
	scaled := func(size float64) float64 { return max(size*by, math.SmallestNonzeroFloat64) }
	for i, size := range s.window {
		s.window[i] = scaled(size)
	}
	if s.seen > 0 {
		s.overall, s.recent = scaled(s.overall), scaled(s.recent)
	}
}

// median is that of the window, or 0 if it is empty.
func (s *scale) median() float64 {
	if len(s.window) == 0 {
		return 0
	}
	var buffer [scaleWindow]float64
	sorted := append(buffer[:0], s.window...)
	slices.Sort(sorted)
	return sorted[(len(sorted)-1)/2]
}

// blend gives v one nth of the weight in a root mean square. The result is never 0.
func blend(rms, v float64, n int) float64 {
	w := 1 / float64(n)
	return min(max(math.Hypot(math.Sqrt(1-w)*rms, math.Sqrt(w)*v), math.SmallestNonzeroFloat64), maxDifference)
}

func (s *scale) fields(c *state.Codec) {
	size := func(p *float64) { c.Range(p, math.SmallestNonzeroFloat64, 1e300) }
	state.Slice(c, &s.window, 7, size)
	if c.Count(&s.seen); s.seen > 0 {
		size(&s.overall)
		size(&s.recent)
	}
}
