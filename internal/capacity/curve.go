package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/layout"
)

// The prior of log capacity over the logarithms of width and knobs: a line of unknown height
// and nearly known slope, and a smooth departure from it.
const (
	taskSlope, taskSlopeDeviation = 0.9, 0.1  // a little short of linear
	knobSlope, knobSlopeDeviation = 0.5, 0.45 // anything from useless to linear
	bendDeviation, bendScale      = 0.2, 2.0
	heightDeviation               = 10 // wide enough for the data alone to decide
)

// maxDeviation caps the uncertainty that a plan pays for. Beyond it, a second restart is cheaper
// than the spare tasks.
const maxDeviation = 0.3

// A curve is a Gaussian process of one operator's capacity over its settings. It is derived from
// the operator's cells, and holds no state of its own.
type curve struct {
	op     *layout.Operator
	gp     *gpucb.GP
	height float64            // taken off the observations, so that the GP sees small numbers
	top    float64            // that no prediction exceeds at knobs that have been tried
	cells  Cells              // shared with the table
	memo   []gpucb.Prediction // for a prefix of op.Options
	points [][]float64        // the GP's inputs, likewise
	x      [1 + layout.MaxKnobs]float64
}

func newCurve(op *layout.Operator) (*curve, error) {
	dims := 1 + len(op.Knobs)
	slopes := slices.Repeat([]float64{square(knobSlopeDeviation)}, dims)
	slopes[0] = square(taskSlopeDeviation)
	c := &curve{op: op}
	var err error
	c.gp, err = gpucb.NewGP(gpucb.Prior{Mean: c.priorMean, Kernel: gpucb.Kernel{
		Family: gpucb.Matern32, Variance: square(bendDeviation), Scales: slices.Repeat([]float64{bendScale}, dims),
		Offset: square(heightDeviation), Slopes: slopes,
	}})
	return c, err
}

func (c *curve) priorMean(x []float64) float64 {
	mean := taskSlope * x[0]
	if c.op.Source && c.op.Partitions > 0 {
		mean = x[0] // its tasks share nothing
	}
	for _, knob := range x[1:] {
		mean += knobSlope * knob
	}
	return mean
}

// point returns the GP's input for s, valid until the next call.
func (c *curve) point(s layout.Setting) []float64 {
	c.x[0] = math.Log(c.op.Width(s.Tasks))
	for k, knob := range c.op.Knobs {
		c.x[1+k] = math.Log(s.Knobs[k] / knob.Levels[0])
	}
	return c.x[:1+len(c.op.Knobs)]
}

// fit rebuilds the curve from a table. A flat curve rises no higher than its cells.
func (c *curve) fit(t *table, flat bool) {
	c.gp.Reset()
	c.cells, c.memo, c.top = t.cells, c.memo[:0], math.Inf(-1)
	for i, cell := range t.cells {
		x := c.point(cell.Setting)
		if i == 0 {
			c.height = cell.Mean - c.priorMean(x)
		}
		_ = c.gp.Add(x, cell.Mean-c.height, t.variance(cell)) // a cell's figures are bounded
		c.top = max(c.top, cell.Mean)
	}
	if !flat {
		c.top = math.Inf(1)
	}
}

// predict returns the belief about the log capacity at s. Without a cell its mean is NaN.
func (c *curve) predict(s layout.Setting) gpucb.Prediction {
	if len(c.cells) == 0 {
		return gpucb.Prediction{Mean: math.NaN()}
	}
	p, _ := c.gp.Predict(c.point(s)) // a setting's figures are bounded
	return c.capacity(p, s)
}

// capacity turns the GP's prediction for s into one of the log capacity.
func (c *curve) capacity(p gpucb.Prediction, s layout.Setting) gpucb.Prediction {
	p.Mean, p.Deviation = p.Mean+c.height, min(p.Deviation, maxDeviation)
	if p.Mean > c.top && c.tried(s) {
		p.Mean = c.top
	}
	return p
}

// tried reports whether the knobs of s have ever run.
func (c *curve) tried(s layout.Setting) bool {
	return slices.ContainsFunc(c.cells, func(c Cell) bool { return c.Knobs == s.Knobs })
}

// option returns the belief about option i. Searches go by cost and mostly end early, so only a
// prefix is ever predicted.
func (c *curve) option(i int) gpucb.Prediction {
	const block = 16 // options, which are faster to predict together
	for from := len(c.memo); from <= i; from = len(c.memo) {
		to := min(from+block, len(c.op.Options))
		for _, s := range c.op.Options[min(len(c.points), to):to] {
			c.points = append(c.points, slices.Clone(c.point(s)))
		}
		c.memo, _ = c.gp.PredictAll(c.memo, c.points[from:to])
		for k := from; k < to; k++ {
			c.memo[k] = c.capacity(c.memo[k], c.op.Options[k])
		}
	}
	return c.memo[i]
}
