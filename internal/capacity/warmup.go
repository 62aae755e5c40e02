package capacity

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// After a restart, a sample is believed once it is within agreement deviations of the
	// prediction or of the sample before, and at the latest after settleSamples.
	agreement, settleSamples = 2.5, 5
	// coldSpeed is the most of its present speed that an operator had on average since a restart,
	// if a rise is to count as warming up.
	coldSpeed = 0.85
)

// A warmUp follows an operator through the time after a restart, and learns for how long it is slow.
type warmUp struct {
	// What has been learned.
	length float64 // seconds
	loss   float64 // the work missed in them, in seconds at full speed

	// Since the last restart.
	age      float64 // seconds
	work     float64 // the records that it could have taken
	left     int     // samples that may yet be disbelieved
	previous float64 // the last of those, or NaN
}

// restart begins a warm-up.
func (w *warmUp) restart() { w.age, w.work, w.left, w.previous = 0, 0, settleSamples, math.NaN() }

func (w *warmUp) underWay() bool { return w.left > 0 }

// pass lets seconds go by in which the operator could have taken so many records a second.
func (w *warmUp) pass(seconds, capacity float64) {
	w.age, w.work = w.age+seconds, w.work+seconds*capacity
}

// skip counts a snapshot that says nothing of the capacity.
func (w *warmUp) skip() {
	if w.age >= w.length {
		w.left = max(0, w.left-1)
	}
}

// idle counts a snapshot that gave no sample. In a job that stands still, that is no sign of having warmed up.
func (w *warmUp) idle(othersMoving bool) {
	w.skip()
	if othersMoving && w.length == 0 {
		w.left = 0
	}
}

// settle takes a sample of the warm-up, and ends that if the sample can be believed.
func (w *warmUp) settle(x sample, predicted, deviation float64) {
	switch tolerance := agreement * deviation; {
	case w.age < w.length && x.log > predicted-deviation:
		// It is warm sooner than it used to be.
		shorter := (1 + w.age/w.length) / 2
		w.length, w.loss, w.left = shorter*w.length, shorter*w.loss, 0
	case w.age < w.length && w.age-w.work/math.Exp(predicted) < 2*w.loss:
		// It is about as slow as it used to be.
	case math.Abs(x.log-w.previous) < tolerance, math.Abs(x.log-predicted) < tolerance:
		w.left = 0
	default:
		w.left, w.previous = w.left-1, x.log
	}
}

// explains reports whether a rise of the capacity to x is the end of a warm-up: it comes soon
// after a restart, since when the operator has been much slower.
func (w *warmUp) explains(x sample, longest float64) bool {
	return w.age < longest && w.work < coldSpeed*w.age*math.Exp(x.log)
}

// learn takes the time since the restart as the warm-up.
func (w *warmUp) learn(x sample) { w.length, w.loss = w.age, w.age-w.work/math.Exp(x.log) }

func (w *warmUp) fields(c *state.Codec) {
	for _, x := range [...]*float64{&w.length, &w.loss, &w.age, &w.work} {
		c.Range(x, 0, maxSum)
	}
	c.Count(&w.left)
	c.Float(&w.previous)
}
