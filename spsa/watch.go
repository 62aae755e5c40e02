package spsa

import (
	"math"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	// priorReadings is how many readings the noise seen in the probes counts for.
	priorReadings = 4
	// sensitivity magnifies the readings, so that the detector sees a shift of half the noise.
	sensitivity = 2
	// changeAt is the evidence, in outliers in a row, that shows a change. Waking costs many
	// restarts, and noise alone gives this much once in thousands of readings.
	changeAt = 6.0
)

// A watch looks for a change in the cost of a configuration that stays in place. Without probes,
// that is the only sign that the optimum may have moved.
type watch struct {
	readings    int
	mean, noise float64 // of those; noise is a standard deviation
	detector    change.Detector
}

// newWatch starts from one cost of a configuration, and a guess at the noise.
func newWatch(cost, noise float64) watch { return watch{readings: 1, mean: cost, noise: noise} }

// observe takes in a further cost, and reports whether the level has changed.
func (w *watch) observe(cost float64) (changed bool) {
	n := float64(w.readings)
	spread := math.Sqrt(1 + 1/n) // of a cost about the mean of the earlier ones, in units of the noise
	z := 0.0
	if cost != w.mean {
		z = clamp((cost-w.mean)/(spread*w.noise), -change.Outlier, change.Outlier)
	}
	w.detector.Add(sensitivity * z)
	evidence := math.Abs(w.detector.Evidence())
	if evidence < changeAt/2 { // what may be the start of a change must not move the reference
		w.readings = min(w.readings+1, state.MaxCount)
		w.mean = clamp(w.mean+z*spread*w.noise/(n+1), -math.MaxFloat64, math.MaxFloat64)
		w.noise = blend(w.noise, z*w.noise, w.readings+priorReadings)
	}
	return evidence >= changeAt
}

func (w *watch) fields(c *state.Codec) {
	c.Count(&w.readings)
	c.Finite(&w.mean)
	c.Range(&w.noise, 0, 1e301)
	w.detector.Fields(c)
}
