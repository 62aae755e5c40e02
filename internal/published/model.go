package published

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
)

// The GP has zero mean and a squared-exponential kernel over the unit cube. The authors leave its
// length scale and the relative noise of a sample open.
const lengthScale, noise = 0.5, 0.05

// A model is a Gaussian process of one operator's capacity.
type model struct {
	op      *layout.Operator
	unit    float64 // of capacity, in records taken in a second
	gp      *gpucb.GP
	options []gpucb.Prediction
}

func newModel(op *layout.Operator, cells capacity.Cells, unit float64) (*model, error) {
	gp, err := gpucb.NewGP(gpucb.Prior{Kernel: gpucb.Kernel{
		Family: gpucb.SquaredExponential, Scales: slices.Repeat([]float64{lengthScale}, 1+len(op.Knobs)),
	}})
	if err != nil {
		return nil, err
	}
	m := &model{op: op, unit: unit, gp: gp}
	for _, c := range cells {
		y := min(math.Exp(c.Mean)/unit, load.MaxRate)
		if err := gp.Add(m.point(c.Setting), y, noise*y*noise*y/c.Samples); err != nil {
			return nil, err
		}
	}
	points := make([][]float64, len(op.Options))
	for i, s := range op.Options {
		points[i] = m.point(s)
	}
	m.options, err = gp.PredictAll(nil, points)
	return m, err
}

// point returns s as shares of the largest setting.
func (m *model) point(s layout.Setting) []float64 {
	x := []float64{float64(s.Tasks) / float64(m.op.MaxTasks)}
	for k, knob := range m.op.Knobs {
		x = append(x, s.Knobs[k]/slices.Max(knob.Levels))
	}
	return x
}

func (m *model) predict(s layout.Setting) gpucb.Prediction {
	p, _ := m.gp.Predict(m.point(s)) // a setting's figures are bounded
	return p
}

// track returns the setting that the paper's rule picks for a target.
func (m *model) track(target, beta float64) layout.Setting {
	return m.op.Options[max(0, gpucb.Track(target, beta).Select(m.options))]
}

// cheapest returns the cheapest setting that is expected to meet a demand, or else to carry the most.
func (m *model) cheapest(demand float64) layout.Setting {
	best := slices.IndexFunc(m.options, func(p gpucb.Prediction) bool { return p.Mean >= demand })
	if best < 0 {
		best = max(0, gpucb.UCB(0).Select(m.options))
	}
	return m.op.Options[best]
}
