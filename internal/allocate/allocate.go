// Package allocate finds the cheapest allocation that carries a load, and the one that carries
// the most within a budget. It holds no state.
package allocate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/streamopt/streamopt/internal/layout"
)

// A Curve tells what the settings of one operator can do, in records taken in a second.
type Curve interface {
	// Capacity returns the rate that s is expected to carry, or +Inf if that is unknown.
	Capacity(s layout.Setting) float64
	// Cheapest returns the cheapest setting that carries a rate, and that rate. If none does,
	// it returns the best there is, and the lower rate which that carries.
	Cheapest(rate float64) (s layout.Setting, carried float64)
}

// A Job is what is known of a job at one moment.
type Job struct {
	Layout *layout.Layout
	Curves []Curve
	// Demand returns the capacity that each operator needs, given a rate at each source. It
	// must not fall as a rate rises, and need not be linear.
	Demand func(rates []float64) []float64
}

// A Rung is the cheapest allocation for a rate at each source. The rungs of rising rates make a ladder.
type Rung struct {
	// Rates holds as much of those rates as some allocation can carry, whatever it costs, and
	// Demand what that asks of each operator.
	Rates, Demand []float64
	Allocation    layout.Allocation
	// Short lists the operators that hold the rates down, the scarcest first.
	Short []int
}

// Cheapest returns the cheapest allocation that meets a demand, as far as each operator can.
func (j Job) Cheapest(demand []float64) layout.Allocation {
	a, _, _ := j.meet(demand, nil)
	return a
}

// meet is Cheapest. It also returns the operator, other than those listed, that can meet the least
// share of its demand, and the rate it can carry; or -1 if all can meet theirs.
func (j Job) meet(demand []float64, except []int) (a layout.Allocation, scarcest int, carried float64) {
	a, scarcest = make(layout.Allocation, len(demand)), -1
	least := 1.0
	for i, rate := range demand {
		var most float64
		a[i], most = j.Curves[i].Cheapest(rate)
		if most < least*rate && !slices.Contains(except, i) {
			scarcest, carried, least = i, most, most/rate
		}
	}
	return a, scarcest, carried
}

// Rung returns the rung for some rates. The sources that feed an operator which cannot carry its
// part lose the same share, so that the others are not sized for records that never reach them.
// Those still get a factor of headroom over that share.
func (j Job) Rung(rates []float64, headroom float64) Rung {
	r := Rung{Rates: rates}
	for {
		r.Demand = j.Demand(r.Rates)
		var i int
		var carried float64
		r.Allocation, i, carried = j.meet(r.Demand, r.Short)
		if i < 0 || len(r.Short) == len(rates) {
			return r // each round has settled at least one source
		}
		r.Short, r.Rates = append(r.Short, i), j.throttle(r, i, carried, headroom)
	}
}

// throttle returns the rates of r, cut down to what operator i carries times a factor of headroom.
func (j Job) throttle(r Rung, i int, carried, headroom float64) []float64 {
	elsewhere := slices.Repeat([]float64{1}, len(j.Curves))
	elsewhere[i] = 0
	spared := j.Layout.Downstream(elsewhere)
	scaled := func(share float64) []float64 {
		rates := slices.Clone(r.Rates)
		for k := range rates {
			rates[k] *= max(share, spared[k])
		}
		return rates
	}
	// In a linear graph the first guess is right, and saves the search.
	share := carried / r.Demand[i]
	if !scalar.EqualWithinRel(j.Demand(scaled(share))[i], carried, layout.Slack-1) {
		share = largestShare(1, func(share float64) bool { return j.Demand(scaled(share))[i] <= carried })
	}
	return scaled(min(1, share*headroom))
}

// Supply returns each operator's capacity under a over its demand, or +Inf without a demand.
func (j Job) Supply(a layout.Allocation, demand []float64) []float64 {
	supply := make([]float64, len(a))
	for i, s := range a {
		supply[i] = math.Inf(1)
		if demand[i] > 0 {
			supply[i] = j.Curves[i].Capacity(s) / demand[i]
		}
	}
	return supply
}

// largestShare returns about the largest share up to most for which ok holds. It searches by
// the logarithm, as a backlog can dwarf what a job can carry.
func largestShare(most float64, ok func(share float64) bool) float64 {
	const leastLog = -20 // two billionths
	return math.Exp(layout.Largest(leastLog, math.Log(most), func(log float64) bool { return ok(math.Exp(log)) }))
}

// Costs returns, for every run of the rungs from i to i+k, the cost of the cheapest allocation that
// meets all their demands, at [i][k].
func (j Job) Costs(rungs []*Rung) [][]float64 {
	costs := make([][]float64, len(rungs))
	a, peak := make(layout.Allocation, len(j.Curves)), make([]float64, len(j.Curves))
	for i, first := range rungs {
		copy(a, first.Allocation)
		copy(peak, first.Demand)
		costs[i] = make([]float64, len(rungs)-i)
		cost := j.Layout.Cost(a)
		for k, r := range rungs[i:] {
			if k > 0 && r != rungs[i+k-1] && raise(a, peak, r) {
				cost = j.Layout.Cost(a)
			}
			costs[i][k] = cost
		}
	}
	return costs
}

// raise makes an allocation and the peak demand that it meets cover r too, and reports whether the
// allocation has changed.
func raise(a layout.Allocation, peak []float64, r *Rung) (changed bool) {
	for i, rate := range r.Demand {
		if rate > peak[i] {
			changed = changed || a[i] != r.Allocation[i]
			a[i], peak[i] = r.Allocation[i], rate
		}
	}
	return changed
}
