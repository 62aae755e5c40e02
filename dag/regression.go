package dag

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// fade is the weight that a snapshot loses with each later one. A memory of 64
	// spans several periods of a window that emits every ten.
	fade = 1.0 / 64
	// maxWeights is the most inputs that get a weight each. A wider union gets one
	// ratio for all, which keeps the state linear in the size of the graph.
	maxWeights = 8
	// ridge pulls the weights towards the common ratio, as a share of the inputs'
	// power. Inputs that rise and fall together cannot be told apart.
	ridge = 1e-4
	// A ratio has jumped when jumpRun errors in a row lie on one side and beyond
	// jumpDeviations usual errors plus jumpFloor.
	jumpRun        = 2
	jumpDeviations = 3
	jumpFloor      = 0.05
	// minInput, in records a second, is the least traffic that teaches anything. It
	// keeps every ratio finite.
	minInput = 1e-9
	// maxSum bounds the sums in a snapshot; real ones stay below 1e50.
	maxSum = 1e60
)

// A regression fits y ≈ w·x with fading memory. Its sums are weighted by time.
type regression struct {
	x      []float64 // Σ x
	y      float64   // Σ y
	xx, xy []float64 // Σ x·xᵀ by rows and Σ x·y, or nil if one ratio serves all inputs
	spread float64   // the mean square of the relative error
	run    int       // large errors in a row, signed by their side
}

func newRegression(inputs int) regression {
	r := regression{x: make([]float64, inputs)}
	if inputs > 1 && inputs <= maxWeights {
		r.xx, r.xy = make([]float64, inputs*inputs), make([]float64, inputs)
	}
	return r
}

func (r *regression) add(x []float64, y, seconds float64) {
	if !(floats.Sum(x) >= minInput) || math.IsNaN(y) {
		return
	}
	keep := 1 - fade
	if r.jumped(x, y) {
		keep = 0
	}
	r.y = keep*r.y + seconds*y
	for i := range x {
		r.x[i] = keep*r.x[i] + seconds*x[i]
	}
	for i := range r.xy {
		r.xy[i] = keep*r.xy[i] + seconds*x[i]*y
		for j := range x {
			r.xx[i*len(x)+j] = keep*r.xx[i*len(x)+j] + seconds*x[i]*x[j]
		}
	}
}

// addLate counts output that belongs to the inputs already added.
func (r *regression) addLate(y, seconds float64) {
	if y > 0 && r.weights() != nil {
		r.y = min(r.y+seconds*y, maxSum)
	}
}

// jumped reports whether the past has stopped predicting y. On an edge that emits
// in bursts the usual error is large, and nothing counts as a jump.
func (r *regression) jumped(x []float64, y float64) bool {
	w := r.weights()
	if w == nil {
		return false
	}
	predicted := floats.Dot(w, x)
	miss := (y - predicted) / max(y, predicted, minInput)
	switch limit := jumpDeviations*math.Sqrt(r.spread) + jumpFloor; {
	case miss > limit:
		r.run = max(r.run, 0) + 1
	case miss < -limit:
		r.run = min(r.run, 0) - 1
	default:
		r.run = 0
	}
	r.spread += fade * (miss*miss - r.spread)
	if r.run == jumpRun || r.run == -jumpRun {
		r.run = 0
		return true
	}
	return false
}

// weights returns the fitted weights, or nil before any data. They are never
// negative, and reproduce the total that was seen, which least squares alone does
// not for an output that comes in bursts.
func (r *regression) weights() []float64 {
	total := floats.Sum(r.x)
	if total < minInput*minInput {
		return nil
	}
	ratio := r.y / total
	if w := r.solve(ratio); w != nil {
		if fitted := floats.Dot(w, r.x); fitted > 0 {
			if floats.Scale(r.y/fitted, w); isRate(floats.Sum(w)) {
				return w
			}
		}
	}
	return slices.Repeat([]float64{ratio}, len(r.x))
}

// solve minimises Σ(y − w·x)² + μ·Σ(wᵢ − ratio)², and clips w at 0. It returns nil
// if one ratio serves all inputs.
func (r *regression) solve(ratio float64) []float64 {
	n := len(r.xy)
	if n == 0 {
		return nil
	}
	gram := mat.NewSymDense(n, slices.Clone(r.xx))
	mu := ridge * gram.Trace()
	w := slices.Clone(r.xy)
	for i := range w {
		gram.SetSym(i, i, gram.At(i, i)+mu)
		w[i] += mu * ratio
	}
	var chol mat.Cholesky
	if v := mat.NewVecDense(n, w); !chol.Factorize(gram) || chol.SolveVecTo(v, v) != nil {
		return nil
	}
	for i := range w {
		w[i] = max(0, w[i])
	}
	return w
}

func (r *regression) fields(c *state.Codec, inputs int) {
	if c.Reading() {
		*r = newRegression(inputs)
	}
	for _, sums := range [][]float64{r.x, r.xx, r.xy} {
		for i := range sums {
			c.Range(&sums[i], 0, maxSum)
		}
	}
	c.Range(&r.y, 0, maxSum)
	c.Range(&r.spread, 0, 1)
	c.Int(&r.run, 1-jumpRun, jumpRun-1)
}
