// Package change finds a lasting change of level in noisy readings, and times the next try after
// a change that has failed.
package change

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// Outlier is the distance, in standard deviations, beyond which a reading is no noise.
	// It counts for no more than that, so that a few wild ones raise no alarm.
	Outlier = 4
	// slack is the drift, in standard deviations, that is put down to an imperfect model.
	slack = 1
)

// A Detector is Page's two-sided CUSUM test. It starts afresh when outliers give way to a usual
// reading, so that a stall which recurs does not add up to a change. The zero value has seen no
// sign of one.
type Detector struct {
	up, down float64
	outlier  bool // there has been one since the last usual reading
}

// Add takes the distance of a reading from its expected value, in standard deviations.
func (d *Detector) Add(z float64) {
	if d.outlier && math.Abs(z) < Outlier/2 {
		*d = Detector{}
	}
	d.outlier = d.outlier || math.Abs(z) > Outlier
	z = min(max(z, -Outlier), Outlier)
	d.up, d.down = max(0, d.up+z-slack), max(0, d.down-z-slack)
}

// Evidence returns the strength of the evidence for a change, in outliers in a row: at 1
// it is what a single outlier gives. It is positive for a rise, and negative for a fall.
func (d *Detector) Evidence() float64 {
	if d.down > d.up {
		return -d.down / (Outlier - slack)
	}
	return d.up / (Outlier - slack)
}

// Fields moves the detector to or from a snapshot.
func (d *Detector) Fields(c *state.Codec) {
	c.Range(&d.up, 0, state.MaxCount)
	c.Range(&d.down, 0, state.MaxCount)
	c.Bool(&d.outlier)
}
