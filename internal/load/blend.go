package load

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// numShifts counts the ways in which a load may leave its present level: by the change that
	// earlier days had, by a return to their level, by a return to its own recent mean, and by what
	// set the same weekday apart from those days.
	numShifts = 4
	// blendMemory is the number of bins that the weights rest on: a week.
	blendMemory = 7 * dayBins
	// ridge pulls the weights to zero. It is what a few bins of a plain pattern outweigh.
	ridge = 0.02
)

// hints are what a forecast is made from.
type hints struct {
	now    float64
	shifts [numShifts]float64
	scale  float64 // that errors are measured against
}

// A blend learns the weight of each shift, by a regression on the loads that followed. It is
// robust: one step in a calm load must not look like a slow drift.
type blend struct {
	// Fading sums of the products of the shifts with each other, and with the real change.
	gram      [numShifts][numShifts]float64
	moments   [numShifts]float64
	weights   [numShifts]float64 // each from 0 to 1
	deviation float64            // the typical error, over the scale
	samples   int
}

func (b *blend) predict(h hints) float64 {
	load := h.now
	for i, shift := range h.shifts {
		load += b.weights[i] * shift
	}
	return load
}

// learn takes the load that followed some hints.
func (b *blend) learn(h hints, load float64) {
	if h.shifts[0] != 0 && b.gram[0][0] == 0 {
		*b = blend{deviation: b.deviation, samples: 1} // so far the mean has had to stand in for earlier days
	}
	scale := max(h.scale, load)
	for _, shift := range h.shifts {
		scale = max(scale, math.Abs(shift))
	}
	miss := math.Abs(load-b.predict(h)) / scale
	// Huber's weights, with the typical error as their corner.
	corner := max(b.deviation, closeEnough)
	weight := corner / max(miss, corner)
	b.samples = min(b.samples+1, dayBins)
	b.deviation += (min(miss, 2*corner, 1) - b.deviation) / float64(b.samples)

	const keep = 1 - 1.0/blendMemory
	for i, x := range h.shifts {
		b.moments[i] = keep*b.moments[i] + weight*x/scale*(load-h.now)/scale
		for j, y := range h.shifts {
			b.gram[i][j] = keep*b.gram[i][j] + weight*x/scale*y/scale
		}
	}
	// The sums move slowly, so one sweep of coordinate descent keeps up with their minimum.
	for i := range b.weights {
		rest := b.moments[i]
		for j, w := range b.weights {
			if j != i {
				rest -= b.gram[i][j] * w
			}
		}
		b.weights[i] = min(max(rest/(b.gram[i][i]+ridge), 0), 1)
	}
}

func (b *blend) fields(c *state.Codec) {
	const maxSum = 1e9
	for i := range b.weights {
		for j := range b.weights {
			c.Range(&b.gram[i][j], -maxSum, maxSum)
		}
		c.Range(&b.moments[i], -maxSum, maxSum)
		if b.gram[i][i] < 0 {
			c.Failf("a sum of squares is %v", b.gram[i][i])
		}
		c.Range(&b.weights[i], 0, 1)
	}
	c.Range(&b.deviation, 0, 1)
	c.Count(&b.samples)
}
