package spsa

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
)

const (
	// matchShare is how near a told value must be to a probe's to count as it, as a share of the
	// distance between the probes. It allows for an engine that rounds.
	matchShare = 0.25
)

// A pair is the two probes of one step. They keep a value for an inactive parameter too, since the
// other probe may have it active.
type pair struct {
	open     bool
	probes   [2][]float64 // as proposed until measured, then as really run
	costs    [2]float64
	measured [2]bool
	size     float64 // the mean distance from the estimate that was aimed at
	ignored  int     // measurements in a row that were of neither probe
}

// pending returns the side to measure next.
func (p *pair) pending() int {
	if p.measured[0] {
		return 1
	}
	return 0
}

// level is the cost midway between the probes.
func (p *pair) level() float64 { return p.costs[0]/2 + p.costs[1]/2 }

// waiting returns the side of a probe that is theta, in canonical form, and is still to be measured.
func (p *pair) waiting(space streamopt.Space, theta []float64) (side int, ok bool) {
	for side, probe := range p.probes {
		if p.open && !p.measured[side] && slices.Equal(theta, space.Canonical(probe)) {
			return side, true
		}
	}
	return 0, false
}

// match returns the unmeasured side that theta stands for, given the configuration that ran before
// it, or nil. Both are in canonical form.
//
// A system may round a probe, clamp it to a rule of its own, or apply only part of it. So theta
// counts as a probe if it agrees with that in at least half of the parameters that the pair varies,
// and else as the pending one if the system has come closer to that than it was.
func (p *pair) match(space streamopt.Space, theta, before []float64) (side int, ok bool) {
	if side, ok = p.waiting(space, theta); ok || !p.open {
		return side, ok
	}
	probes := [2][]float64{space.Canonical(p.probes[0]), space.Canonical(p.probes[1])}
	var agree [2]int
	varied := 0
	for i, v := range theta {
		tolerance := matchShare * math.Abs(probes[0][i]-probes[1][i])
		if tolerance == 0 {
			continue
		}
		varied++
		for side := range agree {
			if math.Abs(v-probes[side][i]) <= tolerance {
				agree[side]++
			}
		}
	}
	side = p.pending()
	if !p.measured[1] && agree[1] > agree[0] && 2*agree[1] > varied {
		return 1, true
	}
	distance := func(theta []float64) float64 {
		return floats.Distance(space.ToUnit(theta), space.ToUnit(probes[side]), 2)
	}
	return side, 2*agree[side] >= varied || before == nil || distance(theta) < distance(before)
}

// room is the distance from u to the nearer bound.
func room(u float64) float64 { return 0.5 - math.Abs(u-0.5) }

// halfStep is half the distance between the two values of p around u, or 0 if p is continuous.
func halfStep(p streamopt.Param, u float64) float64 {
	if p.Len() == 0 {
		return 0
	}
	lo, hi := straddle(p, u, 0)
	return (p.ToUnit(hi) - p.ToUnit(lo)) / 2
}

// straddle returns two legal values of p, about size to either side of u in the unit cube, or
// further in if a bound is in the way. They differ unless p is pinned.
func straddle(p streamopt.Param, u, size float64) (lo, hi float64) {
	width := 2 * clamp(size, 0, maxProbe)
	from := clamp(u-width/2, 0, 1-width)
	if lo, hi = p.FromUnit(from), p.FromUnit(from+width); lo < hi {
		return lo, hi
	}
	if at := p.ToUnit(lo); at == 1 || at > u {
		return p.Neighbor(lo, -1), hi
	}
	return lo, p.Neighbor(hi, 1)
}

// clamp is min(max(v, lo), hi) for the loops over parameters, where the care that the built-in
// functions take over NaN and -0 costs more than all the arithmetic.
func clamp(v, lo, hi float64) float64 {
	if v < lo {
		return lo
	}
	if v > hi {
		return hi
	}
	return v
}
