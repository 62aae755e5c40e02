package dragster

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// maxShortfall is the logarithm of the most by which demand may exceed a budget.
	maxShortfall = 20
	// maxLeftovers bounds the work of handing out the rest of a budget.
	maxLeftovers = 200
	// spareShare is the capacity over its target that an operator gets if it is free.
	spareShare = 2
	// softness is that of a soft maximum that stands for the expected maximum of loads
	// with a few per cent of noise.
	softness = 0.03
)

// ration returns the allocation within the budget that carries the largest share of
// the demand. What is left over goes to the operators nearest to being the bottleneck,
// since noise makes them one some of the time.
func (c *Controller) ration(demand []float64) layout.Allocation {
	// Caution guards the first leaps. In a job that has settled, it would only keep an untried
	// setting that is expected to be better from ever being tried.
	beta := c.caution()
	if !slices.ContainsFunc(c.meters, func(m meter) bool { return m.chance() > softness }) {
		beta = 0
	}
	// The search is by the logarithm, as a backlog can dwarf what the budget carries.
	sized := func(log float64) layout.Allocation {
		a, _ := c.size(demand, math.Exp(log), beta)
		return a
	}
	a := sized(layout.Largest(-maxShortfall, math.Log(spareShare), func(log float64) bool { return c.Fits(sized(log), c.budget) }))
	supply := c.supply(a, demand)
	for range min(len(a), maxLeftovers) + layout.MaxKnobs {
		i := slices.Index(supply, slices.Min(supply))
		if math.IsInf(supply[i], 1) {
			break
		}
		was := a[i]
		if c.free(i, demand[i]) {
			a[i], _ = c.curves[i].choose(c.curves[i].capacity(was)*layout.Step, 0)
		}
		if supply[i] = c.curves[i].capacity(a[i]) / max(demand[i], minRate); a[i] == was || !c.Fits(a, c.budget) {
			a[i], supply[i] = was, math.Inf(1)
		}
	}
	return a
}

// sureGain returns the share of throughput that a should add when the budget binds. Then
// several operators are near their limit, and noise makes each the bottleneck in turn. Half a
// standard error of the bottleneck's capacity is taken off, so as not to chase that noise.
func (c *Controller) sureGain(a layout.Allocation, demand []float64) float64 {
	// strain returns the logarithm of the expected highest utilisation.
	strain := func(a layout.Allocation) float64 {
		logs := c.supply(a, demand)
		for i, supply := range logs {
			logs[i] = -math.Log(supply) / softness
		}
		return softness * floats.LogSumExp(logs)
	}
	supply := c.supply(c.running, demand)
	chance := c.meters[slices.Index(supply, slices.Min(supply))].chance()
	return known(math.Expm1(strain(c.running) - strain(a) - chance/2))
}

// fillSlots lets operators grow within the slots that their group takes anyway.
func (c *Controller) fillSlots(a layout.Allocation, demand []float64) {
	slots := c.Slots(a)
	for i := range a {
		o := &c.Ops[i]
		if slots == nil || len(o.Knobs) > 0 || o.Pinned || !c.curves[i].known() {
			continue
		}
		wanted, _ := c.curves[i].choose(spareShare*demand[i], 0)
		for _, s := range o.Options {
			if s.Tasks > a[i].Tasks && s.Tasks <= min(wanted.Tasks, slots[o.Group]) {
				a[i] = s
			}
		}
	}
}
