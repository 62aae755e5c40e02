package spsa

import (
	"cmp"
	"fmt"
	"math"
)

// Spall's exponents: the slowest decay under which SPSA still provably converges.
const (
	defaultAlpha = 0.602
	defaultGamma = 0.101
)

// Gains is a schedule of step and probe sizes. Both are in the unit cube, where every parameter
// runs from 0 to 1: the estimate moves by a times the gradient, and the probes lie c to either side.
type Gains interface {
	// At returns the gains of iteration k, counted from 0. Both must be positive and finite.
	At(k int) (a, c float64)
}

// Decaying is the usual schedule: a = Step/(Offset+k+1)^Alpha and c = Probe/(k+1)^Gamma.
type Decaying struct {
	_ [0]func()

	Step, Probe float64 // Spall's a and c
	Offset      float64 // Spall's A, which tames the first steps
	Alpha       float64 // zero means 0.602
	Gamma       float64 // zero means 0.101
}

// At implements [Gains].
func (g Decaying) At(k int) (a, c float64) {
	n := float64(k) + 1
	return g.Step / math.Pow(g.Offset+n, cmp.Or(g.Alpha, defaultAlpha)), g.Probe / math.Pow(n, cmp.Or(g.Gamma, defaultGamma))
}

// Constant is a schedule that never decays, and so keeps following an optimum that moves.
type Constant struct {
	_ [0]func()

	Step, Probe float64
}

// At implements [Gains].
func (g Constant) At(int) (a, c float64) { return g.Step, g.Probe }

// Guidance is what Spall's rules for choosing gains need to know of a problem.
type Guidance struct {
	_ [0]func()

	Iterations int     // how many are expected, at two measurements each
	Noise      float64 // the standard deviation of a measurement
	Slope      float64 // the typical size of a component of the estimated gradient, in the unit cube
	FirstStep  float64 // how far the first step should go, as a share of the range
}

// Gains applies the rules. A is a tenth of the iterations, and a makes the first step as long as
// wanted. Spall sets c to the noise; so that units cancel, here it is the distance over which the
// cost changes by that much, kept between 0.5% and 50% of the range.
func (g Guidance) Gains() (Decaying, error) {
	const offsetShare, leastProbe = 0.1, 0.005
	if g.Iterations < 1 || !(g.Noise >= 0) || !positive(g.Slope) || !positive(g.FirstStep) {
		return Decaying{}, fmt.Errorf("spsa: the guidance has Iterations %d, Noise %v, Slope %v and FirstStep %v; only Noise may be 0, and none negative",
			g.Iterations, g.Noise, g.Slope, g.FirstStep)
	}
	offset := offsetShare * float64(g.Iterations)
	return Decaying{
		Step:   g.FirstStep * math.Pow(offset+1, defaultAlpha) / g.Slope,
		Probe:  min(max(g.Noise/g.Slope, leastProbe), maxProbe),
		Offset: offset,
	}, nil
}

func positive(v float64) bool { return v > 0 && v <= math.MaxFloat64 }
