package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/method"
)

// A projection is what would become of the job if nothing changed.
type projection struct {
	// lasts is the number of slots in which its lag stays in bounds. Where no allocation would keep
	// it there, what runs lasts unless a better one pays for its restart.
	lasts int
	// supply is the rate that it can carry at each source now.
	supply []float64
	// limited is the limit for which it is behind now and no change would pay, if there is one.
	limited method.Limit
}

// project plays the running allocation forward.
func project(e *estimate, slots []slot) projection {
	capacities := make([]float64, len(e.beliefs))
	for i := range capacities {
		capacities[i] = e.beliefs[i].Capacity(e.Running[i])
	}
	backlogs := e.each(func(s *source) float64 { return s.backlog })
	if e.warming {
		clear(backlogs) // they are the known price of the last restart
	}
	p := projection{supply: supplyIn(e, slots[0], capacities)}
	supply, asGoodAsAny := p.supply, false
	for i, s := range slots {
		if i > 0 && s.Rung != slots[i-1].Rung {
			supply = supplyIn(e, s, capacities)
		}
		inBounds := true
		for k := range e.sources {
			left, ok := e.sources[k].serve(s, s.needs[k], backlogs[k], supply[k])
			backlogs[k], inBounds = left, inBounds && ok
		}
		switch {
		case inBounds:
		case s.Short == nil && e.layout.Fits(s.Allocation, e.Budget), !asGoodAsAny && gainPays(e, s):
			return p
		case i == 0:
			_, p.limited = e.size(slots[:1])
			asGoodAsAny = true
		default:
			asGoodAsAny = true
		}
		p.lasts++
	}
	return p
}

// supplyIn returns the rate that some capacities allow each source, in the mix of a slot.
func supplyIn(e *estimate, s slot, capacities []float64) []float64 {
	shares := slices.Repeat([]float64{math.Inf(1)}, len(capacities))
	for i, demand := range s.Demand {
		if demand > 0 {
			shares[i] = capacities[i] / demand
		}
	}
	supply := e.layout.Downstream(shares)
	for k, rate := range s.Rates {
		if rate > 0 {
			supply[k] *= rate
		} else {
			supply[k] = math.Inf(1)
		}
	}
	return supply
}

// gainPays reports whether the best allocation for a slot that none can carry is worth a restart.
// The output forgone so far and in the near future must make up for that lost in the restart.
func gainPays(e *estimate, s slot) bool {
	a, limit := e.size([]slot{s})
	scarcest := floats.MinIdx(e.job.Supply(e.Running, s.Demand))
	gain := e.job.Gain(e.Running, a, s.Demand) - e.beliefs[scarcest].Deviation(e.Running[scarcest])/2
	if limit == method.ByCeiling {
		gain -= capacity.FlatTolerance
	}
	return gain > 0 && gain*(e.age+e.price) >= e.downtime
}
