package planner

import (
	"slices"

	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
)

const (
	// horizonPrices is how far a plan looks ahead, in prices of a restart: far enough for a saving
	// of a hundredth to pay.
	horizonPrices = 100
	// slotGrowth is the length of a slot over its distance from now.
	slotGrowth = 0.12
	// hurry is the extra share of capacity with which a backlog beyond the limit is drained.
	hurry = 0.25
	// frozenMargin is the number of typical errors of the forecast to allow for where no change can
	// correct a miss: about two standard deviations.
	frozenMargin = 2.5
)

// A slot is a stretch of the time ahead, with the rung that a new allocation needs for it.
type slot struct {
	from, to float64
	// loads holds the capacity that the load on each source is expected to need, with the margin for
	// the forecast's error.
	loads []float64
	*allocate.Rung
}

// times cuts the time ahead into slots that grow with their distance. The first ends at the next snapshot.
func (e *estimate) times() []float64 {
	times := []float64{0, e.Span}
	for at := e.Span; at < min(horizonPrices*e.price, load.Horizon) || len(times) == 2; times = append(times, at) {
		at += max(e.Span, min(e.price, leastStay)/2, slotGrowth*at)
	}
	return times
}

// slots returns those between some times. Neighbours that need about the same share a rung.
func (e *estimate) slots(times []float64) []slot {
	slots := make([]slot, len(times)-1)
	var shared []float64
	for i := range slots {
		s := slot{from: times[i], to: times[i+1], loads: make([]float64, len(e.sources))}
		rates := make([]float64, len(e.sources))
		for k := range e.sources {
			s.loads[k], rates[k] = e.need(k, s.from, s.to)
		}
		if slices.EqualFunc(rates, shared, func(a, b float64) bool { return max(a, b) <= min(a, b)*(1+layout.Step)/2 }) {
			s.Rung = slots[i-1].Rung
		} else {
			rung := e.job.Rung(rates, 1+e.goal.Headroom)
			s.Rung, shared = &rung, rates
		}
		slots[i] = s
	}
	return slots
}

// need returns the capacity that the load on source k is expected to need between two times, and
// the rate that a new allocation should carry there.
func (e *estimate) need(k int, from, to float64) (expected, rate float64) {
	src, margin := &e.sources[k], e.tuning.Margin
	if from > 0 && e.IsBarred(from) {
		margin = frozenMargin
	}
	for _, at := range [...]float64{from, to} {
		need, deviation := src.Forecast(at)
		expected = max(expected, need+margin*deviation)
	}
	rate = max(expected, src.Expected(from, to+e.downtime))
	if from < e.goal.ScaleDownDelay && e.surplus.Peaks != nil {
		rate = max(rate, e.surplus.Peaks[k])
	}
	if rate *= 1 + src.headroom; from == 0 {
		rate = max(rate, e.catchUp(src))
	}
	return expected, min(rate, load.MaxRate)
}

// catchUp returns the rate at which a restart now would drain a source's backlog in time.
func (e *estimate) catchUp(src *source) float64 {
	rate := src.Level*(1+e.tuning.Margin*src.Deviation) + (src.backlog+src.Level*e.downtime)/e.goal.CatchUp
	if src.stalled {
		return rate
	}
	return rate + src.Level*min(max((src.lag+e.downtime)/e.goal.MaxLag-1, 0), hurry)
}

// size returns the cheapest allocation that carries some slots, or the best that a limit allows.
func (e *estimate) size(slots []slot) (a layout.Allocation, limit method.Limit) {
	rates, demand := slices.Clone(slots[0].Rates), slices.Clone(slots[0].Demand)
	for _, s := range slots[1:] {
		for k, rate := range s.Rates {
			rates[k] = max(rates[k], rate)
		}
		for i, rate := range s.Demand {
			demand[i] = max(demand[i], rate)
		}
	}
	if a = e.job.Cheapest(demand); !e.layout.Fits(a, e.Budget) {
		a, limit = e.job.Ration(rates, e.Budget), method.ByBudget
	} else if short := slots[0].Short; short != nil {
		limit = e.shortage(short[0])
	}
	return e.layout.Legal(e.job.FillSlots(a, demand), e.Budget), limit
}

// shortage names what keeps operator i from growing.
func (e *estimate) shortage(i int) method.Limit {
	switch o := &e.layout.Ops[i]; {
	case o.Pinned:
		return method.ByPin
	case e.beliefs[i].Flat():
		return method.ByCeiling
	case o.Partitions > 0 && o.Partitions <= o.MaxTasks:
		return method.ByPartitions
	}
	return method.ByMaxTasks
}
