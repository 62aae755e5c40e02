package spsa

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// With an optimum typically this share of the range away in each of d parameters, the best
	// first step along a random perturbation is about that distance over √d.
	typicalDistance = 0.3
	// defaultMaxStep keeps one step from going much past the ground that its probes covered.
	defaultMaxStep = 0.15

	// boostRate is how fast agreement among the steps changes their size.
	boostRate = 0.35
	// The boost's logarithm stays within these. It need not go far down, since steps shrink with
	// the probes; and a switch, whose effect alternates in the other parameters, would take it there.
	minBoost, maxBoost = -1, 3
	// blockedBoost is what a step that had to be taken back adds to the boost's logarithm.
	blockedBoost = -0.3

	// pathSpan is the share of the age that the path remembers, so that an old search sees a slow drift.
	pathSpan = 0.1
	// The steps have a trend when the path's squared length, over what noise would give it, is above
	// 1 + trendAt/√d. In d dimensions that is about three standard deviations.
	trendAt = 4
	// A trend divides the age by trendCut. One that lasts is soon found again, and a false one costs little.
	trendCut = 4
)

// A stride sizes the steps: Spall's decay with the age of the search, times a boost.
//
// The boost grows while steps agree with the recent path, and shrinks while they undo it. A path
// too straight for noise is a trend: the optimum is far, or has moved, so the age is cut.
type stride struct {
	first, free float64 // settings, not saved
	horizon     int

	age      int       // steps, less what trends have cut
	boost    float64   // a logarithm
	path     []float64 // fading sum of the moves
	variance float64   // that a component of path would have, had the moves been independent
}

func newStride(cfg Config, dim, free int) stride {
	return stride{
		first:   cmp.Or(cfg.FirstStep, typicalDistance/math.Sqrt(float64(1+free))),
		free:    float64(free),
		horizon: cmp.Or((cfg.Horizon+cfg.Resample-1)/cfg.Resample, state.MaxCount),
		path:    make([]float64, dim),
	}
}

// memory is the number of steps that still bear on where the optimum is.
func (s *stride) memory() int { return min(s.age, s.horizon) }

// size is how far a difference of the usual size moves a parameter whose probes have their first width.
func (s *stride) size() float64 {
	return s.first * math.Exp(s.boost+defaultAlpha*math.Log((1+s.free)/(float64(1+s.memory())+s.free)))
}

// observe takes in a move, in units of the usual one, and reports whether it completes a trend.
func (s *stride) observe(move []float64) (trend bool) {
	s.age = min(s.age+1, state.MaxCount)
	memory := float64(s.memory())
	agreement := floats.Dot(s.path, move) / s.free / math.Sqrt(max(s.variance, 1))
	s.adjust(boostRate * agreement / math.Sqrt(1+memory/s.free))

	// Perturbations take about as many steps as there are parameters to cover every direction.
	keep := 1 - 1/(2*(1+s.free)+pathSpan*memory)
	floats.Scale(keep, s.path)
	floats.Add(s.path, move)
	s.variance = keep*keep*s.variance + floats.Dot(move, move)/s.free
	if trend = floats.Dot(s.path, s.path)/s.free > s.variance*(1+trendAt/math.Sqrt(s.free)); trend {
		s.rewind(s.age / trendCut)
	}
	return trend
}

// rewind makes the steps at least as large as they are by default at an earlier age.
func (s *stride) rewind(age int) {
	s.age, s.boost, s.variance = age, max(s.boost, 0), 0
	clear(s.path)
}

func (s *stride) adjust(by float64) { s.boost = clamp(s.boost+by, minBoost, maxBoost) }

func (s *stride) fields(c *state.Codec) {
	const most = 1e100 // no sum of moves comes near, and its square is finite
	c.Count(&s.age)
	c.Finite(&s.boost)
	s.adjust(0)
	for i := range s.path {
		c.Range(&s.path[i], -most, most)
	}
	c.Range(&s.variance, 0, most)
}
