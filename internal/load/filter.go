package load

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// The gains of the α-β filter. They cut the noise of the level to two fifths, and take up
	// a ramp in about fifteen samples.
	levelGain, trendGain = 0.25, 0.025
	// trendNoise is what the trend per sample must exceed to count, over the deviation of a
	// sample: one and a half times what pure noise causes under those gains.
	trendNoise = 0.057
	// A sample further from the level than stepDeviations, plus a share leastStep, is a step
	// and not noise.
	stepDeviations, leastStep = 3, 0.03
	// typicalNoise is the first guess at the relative deviation of a sample, and the gain with
	// which it is learned.
	typicalNoise = 0.05
)

// A filter follows the level and the trend of a load, and jumps at a step.
type filter struct {
	level    float64
	trend    float64 // the change of the level per second
	variance float64 // of a sample, relative to the level
	samples  int     // since the last step
}

// add moves the level and the trend towards a sample taken some seconds after the last.
func (f *filter) add(x, seconds float64) {
	if f.samples == 0 {
		*f = filter{level: x, variance: typicalNoise * typicalNoise, samples: 1}
		return
	}
	expected := min(max(f.level+f.trend*seconds, 0), MaxRate)
	miss := (x - expected) / max(expected, MinRate)
	limit := stepDeviations*math.Sqrt(f.variance) + leastStep
	f.variance = min(1, f.variance+typicalNoise*(min(miss*miss, limit*limit)-f.variance))
	if math.Abs(miss) > limit {
		f.level, f.samples = x, 1
		if miss*f.trend < 0 {
			f.trend = 0
		}
		return
	}
	f.samples = min(f.samples+1, 1/levelGain)
	f.level = expected + f.gain()*(x-expected)
	if f.gain() == levelGain { // until then the level is still settling after a step
		f.trend = min(max(f.trend+trendGain*(x-expected)/seconds, -MaxRate), MaxRate)
	}
}

func (f *filter) gain() float64 { return max(levelGain, 1/float64(max(f.samples, 1))) }

// deviation returns the relative standard deviation of the level.
func (f *filter) deviation() float64 { return math.Sqrt(f.variance * f.gain()) }

// growth returns the relative change of the load per second, as far as it stands out from the
// noise of samples that are span seconds apart.
func (f *filter) growth(span float64) float64 {
	g := f.trend / max(f.level, MinRate)
	return math.Copysign(max(0, math.Abs(g)-trendNoise*math.Sqrt(f.variance)/span), g)
}

func (f *filter) fields(c *state.Codec) {
	c.Range(&f.level, 0, MaxRate)
	c.Range(&f.trend, -MaxRate, MaxRate)
	c.Range(&f.variance, 0, 1)
	c.Count(&f.samples)
}
