package allocate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// spareShare is the most capacity, over its demand, that an operator is given for free.
	spareShare = 2
	// maxLeftovers bounds the work of handing out the rest of a budget.
	maxLeftovers = 200
	// jitter is the relative noise of a capacity from one snapshot to the next, as on Flink.
	jitter = 0.03
)

// Ration returns the allocation within a budget that carries the largest share of the rates.
// What is left over goes to the operators nearest to being the bottleneck, since noise makes
// them one some of the time.
func (j Job) Ration(rates []float64, budget float64) layout.Allocation {
	demandAt := func(share float64) []float64 {
		return j.Demand(floats.ScaleTo(make([]float64, len(rates)), share, rates))
	}
	demand := demandAt(largestShare(spareShare, func(share float64) bool {
		return j.Layout.Fits(j.Cheapest(demandAt(share)), budget)
	}))
	a := j.Cheapest(demand)
	supply := j.Supply(a, demand)
	for range min(len(a), maxLeftovers) + layout.MaxKnobs {
		i := floats.MinIdx(supply)
		if math.IsInf(supply[i], 1) {
			break
		}
		was := a[i]
		a[i], _ = j.Curves[i].Cheapest(j.Curves[i].Capacity(was) * layout.Step)
		supply[i] = j.Curves[i].Capacity(a[i]) / demand[i]
		if a[i] == was || !j.Layout.Fits(a, budget) {
			a[i], supply[i] = was, math.Inf(1)
		}
	}
	return j.Layout.Legal(a, budget)
}

// Gain returns the share of throughput that an overloaded job gains by going from one allocation
// to another. Where several operators are near their limit, noise makes each the bottleneck in
// turn, so the least supply is taken as a soft minimum.
func (j Job) Gain(from, to layout.Allocation, demand []float64) float64 {
	logSupply := func(a layout.Allocation) float64 {
		logs := j.Supply(a, demand)
		for i, supply := range logs {
			logs[i] = -math.Log(supply) / jitter
		}
		return -jitter * floats.LogSumExp(logs)
	}
	if gain := math.Expm1(logSupply(to) - logSupply(from)); !math.IsNaN(gain) {
		return gain
	}
	return 0 // no capacity is known
}

// FillSlots returns a with its operators grown within the slots that their group takes anyway.
func (j Job) FillSlots(a layout.Allocation, demand []float64) layout.Allocation {
	a, slots := slices.Clone(a), j.Layout.Slots(a)
	for i := range a {
		o := &j.Layout.Ops[i]
		if slots == nil || len(o.Knobs) > 0 {
			continue
		}
		wanted, _ := j.Curves[i].Cheapest(spareShare * demand[i])
		for _, s := range o.Options {
			if s.Tasks > a[i].Tasks && s.Tasks <= min(wanted.Tasks, slots[o.Group]) {
				a[i] = s
			}
		}
	}
	return a
}
