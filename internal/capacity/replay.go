package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// maxRatio bounds the speed of one stage over the other's. The longest cycle, written within
	// eight seconds, needs as much.
	maxRatio = 1024
	// ratioStep is the factor between the ratios of the two stages' speeds that are tried.
	ratioStep = 1.25
	// sameCost is the share by which a new ratio must beat the one that runs, as noise alone moves
	// the cheapest ratio far.
	sameCost = 0.07
)

// A step is a bin of a job's past, in seconds. The job is seen as two stages: the operators that
// work in step with the sources, and those that work in bursts.
type step struct {
	steady float64 // in which the records read would have arrived, at their mean rate
	bursty float64 // that the second stage would take at its mean rate of work
	stall  float64 // in which neither worked
}

// A replay is a stretch of a job's past that can be run again at other speeds.
type replay struct {
	steps []step
	// turns says that the stages take turns, as when a window takes no input until it has been written.
	turns bool
}

// combine returns the time that the job takes, given those of its stages.
func (r replay) combine(steady, bursty float64) float64 {
	if r.turns {
		return steady + bursty
	}
	return max(steady, bursty)
}

// keepsUp reports whether no record would have waited too long, had the stages had so many times
// the capacity for their mean work. This is Lindley's recursion.
func (r replay) keepsUp(steady, bursty, maxWait float64) bool {
	var wait, excess float64
	for _, s := range r.steps {
		late := r.combine(s.steady/steady, s.bursty/bursty) + s.stall - s.steady
		wait, excess = max(0, wait+late), excess+late
		if wait > maxWait {
			return false
		}
	}
	return excess <= 0
}

// speeds are the capacities of both stages over their mean work, and what they cost.
type speeds struct{ steady, bursty, cost float64 }

// least returns the least speeds in some ratio, of the second to the first, that keep up. Their
// cost is infinite if none do.
func (r replay) least(ratio, maxWait float64, prices [2]float64) speeds {
	const leastShare = 0.25 // of the time that the slower stage works; below it, the job is stuck
	slowest := slowestIn(ratio, prices)
	keepsUp := func(share float64) bool { return r.keepsUp(slowest.steady/share, slowest.bursty/share, maxWait) }
	if !keepsUp(leastShare) {
		return speeds{cost: math.Inf(1)}
	}
	share := layout.Largest(leastShare, 1, keepsUp)
	return speeds{slowest.steady / share, slowest.bursty / share, slowest.cost / share}
}

// slowestIn returns the speeds in some ratio at which the slower stage just does its mean work.
func slowestIn(ratio float64, prices [2]float64) speeds {
	steady, bursty := max(1, 1/ratio), max(1, ratio)
	return speeds{steady, bursty, steady*prices[0] + bursty*prices[1]}
}

// cheapest returns the speeds that keep up at the least cost, given the price of a unit of each and
// the ratio in which they run.
func (r replay) cheapest(running, maxWait float64, prices [2]float64) speeds {
	best := r.least(running, maxWait, prices)
	if !slices.ContainsFunc(r.steps, func(s step) bool { return s.bursty > 0 }) {
		return best
	}
	toBeat := best.cost * (1 - sameCost)
	for apart := 1.0; apart <= maxRatio; apart *= ratioStep {
		for _, ratio := range [...]float64{apart, 1 / apart} {
			if slowestIn(ratio, prices).cost >= toBeat {
				continue
			}
			if s := r.least(ratio, maxWait, prices); s.cost < toBeat {
				best, toBeat = s, s.cost
			}
		}
	}
	return best
}
