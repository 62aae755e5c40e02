package dragster

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/layout"
)

// The prior of log capacity over the logarithms of width and knobs: a line of
// unknown height and nearly known slope, and a smooth departure from it.
const (
	taskSlope, taskSlopeDeviation = 0.9, 0.1  // a little short of linear
	knobSlope, knobSlopeDeviation = 0.5, 0.45 // anything from useless to linear
	bendDeviation, bendScale      = 0.2, 2.0
	heightDeviation               = 10 // wide enough for the data alone to decide
)

const (
	// maxDeviation caps the doubt that a plan pays for. Beyond it, a second restart is
	// cheaper than the spare tasks.
	maxDeviation = 0.3
	// Half of flatTolerance is given up to get off the flat part of a curve, and only a
	// gain of all of it leads back there.
	flatTolerance = 0.06
)

// A curve is level 2: a Gaussian process of one operator's capacity over its
// settings. It is derived from the operator's cells, and holds no state of its own.
type curve struct {
	op     *layout.Operator
	gp     *gpucb.GP
	cells  []cell
	height float64            // taken off the observations, so that the GP sees small numbers
	flatAt int                // as in the meter
	top    float64            // the highest mean of a cell
	memo   []gpucb.Prediction // for a prefix of op.options
	x      [1 + layout.MaxKnobs]float64
}

func newCurve(op *layout.Operator) (curve, error) {
	dims := 1 + len(op.Knobs)
	slopes := slices.Repeat([]float64{square(knobSlopeDeviation)}, dims)
	slopes[0] = square(taskSlopeDeviation)
	gp, err := gpucb.NewGP(gpucb.Prior{Mean: func(x []float64) float64 { return priorMean(op, x) }, Kernel: gpucb.Kernel{
		Family: gpucb.Matern32, Variance: square(bendDeviation), Scales: slices.Repeat([]float64{bendScale}, dims),
		Offset: square(heightDeviation), Slopes: slopes,
	}})
	return curve{op: op, gp: gp}, err
}

func priorMean(o *layout.Operator, x []float64) float64 {
	mean := taskSlope * x[0]
	if o.Source && o.Partitions > 0 {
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

// fit rebuilds the curve from the cells of m.
func (c *curve) fit(m *meter) {
	c.gp.Reset()
	c.cells, c.memo, c.top = m.cells, c.memo[:0], math.Inf(-1)
	for i, cell := range m.cells {
		x := c.point(cell.Setting)
		if i == 0 {
			c.height = cell.mean - priorMean(c.op, x)
		}
		_ = c.gp.Add(x, cell.mean-c.height, m.variance(cell)) // a cell's figures are bounded
		c.top = max(c.top, cell.mean)
	}
	c.flatAt = m.flatAt
}

// known reports whether the operator's capacity has ever been measured.
func (c *curve) known() bool { return len(c.cells) > 0 }

// predict returns the belief about the log capacity at s.
func (c *curve) predict(s layout.Setting) gpucb.Prediction {
	p, _ := c.gp.Predict(c.point(s)) // a setting's figures are bounded
	p.Mean, p.Deviation = p.Mean+c.height, min(p.Deviation, maxDeviation)
	if c.flatAt > 0 && slices.ContainsFunc(c.cells, func(c cell) bool { return c.Knobs == s.Knobs }) {
		p.Mean = min(p.Mean, c.top)
	}
	return p
}

// capacity returns the expected records a second at s, or +Inf if nothing is known.
func (c *curve) capacity(s layout.Setting) float64 {
	if !c.known() {
		return math.Inf(1)
	}
	return math.Exp(c.predict(s).Mean)
}

// option returns the belief about option i. Searches go by cost and mostly end
// early, so only a prefix is ever predicted.
func (c *curve) option(i int) gpucb.Prediction {
	for len(c.memo) <= i {
		c.memo = append(c.memo, c.predict(c.op.Options[len(c.memo)]))
	}
	return c.memo[i]
}

// offered reports whether s lies short of the flat part of the curve.
func (c *curve) offered(s layout.Setting) bool {
	return c.flatAt == 0 || s.Tasks <= max(c.flatAt, c.op.MinTasks)
}

// reaching returns the cheapest option whose log capacity is at least target by √beta
// standard deviations, or -1.
func (c *curve) reaching(target, beta float64) int {
	enough := gpucb.Reach(target, beta)
	for i, s := range c.op.Options {
		if c.offered(s) && enough(c.option(i)) > 0 {
			return i
		}
	}
	return -1
}

// choose returns the cheapest setting that carries a rate, with the caution of beta.
// If none does, it returns the best there is, and the share of the rate it carries.
func (c *curve) choose(rate, beta float64) (s layout.Setting, share float64) {
	target := math.Log(max(rate, minRate))
	if i := c.reaching(target, beta); i >= 0 {
		return c.op.Options[i], 1
	}
	// Short of a proven ceiling, what is uncertain gets the benefit of the doubt.
	hope, tolerance := gpucb.UCB(1), layout.Step-1
	if c.flatAt > 0 {
		hope, tolerance = gpucb.UCB(0), flatTolerance
	}
	top := math.Inf(-1)
	for i, s := range c.op.Options {
		if c.offered(s) {
			top = max(top, hope(c.option(i)))
		}
	}
	best := 0
	for !c.offered(c.op.Options[best]) || hope(c.option(best)) < top-tolerance/2 {
		best++
	}
	return c.op.Options[best], min(1, math.Exp(top-target))
}

// explore returns a setting cheaper than s that could carry a rate, with knobs that
// have never been tried and differ from those running in one place; or else s. It is
// the optimism of GP-UCB, spent only where there is a saving to be had.
func (c *curve) explore(s, running layout.Setting, rate float64) layout.Setting {
	hope := gpucb.UCB(1)
	for i, other := range c.op.Options {
		if c.op.Cost(other) >= c.op.Cost(s) {
			break
		}
		if c.offered(other) && c.neighbours(other, running) && hope(c.option(i)) >= math.Log(rate) &&
			!slices.ContainsFunc(c.cells, func(c cell) bool { return c.Knobs == other.Knobs }) {
			return other
		}
	}
	return s
}

// neighbours reports whether the knobs of a and b are one level apart.
func (c *curve) neighbours(a, b layout.Setting) bool {
	apart := 0
	for k, knob := range c.op.Knobs {
		i, _ := slices.BinarySearch(knob.Levels, a.Knobs[k])
		j, _ := slices.BinarySearch(knob.Levels, b.Knobs[k])
		apart += max(i-j, j-i)
	}
	return apart == 1
}
