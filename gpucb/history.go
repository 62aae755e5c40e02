package gpucb

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/reject"
)

const (
	// lifetime is the number of half-lives after which a reading is dropped.
	lifetime = 4
	// protected is the number of newest sites that are never evicted, so that each has time to count.
	protected = 8
)

// A history is the bounded memory of what was measured and rejected. It takes canonical configurations.
type history struct {
	problem *problem

	sites    []*site    // the one that was visited last is at the end
	rejected reject.Set // it outlasts the sites, and holds in every context
	told     int        // measurements in all
	running  []float64  // the configuration last measured
}

// add records a measurement. If that proves a sudden change of the system, it drops the readings
// from before the change and returns true.
func (h *history) add(theta, context, values []float64) (changed bool) {
	h.running = theta
	h.rejected.Remove(theta)
	at := h.visit(theta, context)
	at.add(reading{h.told, values})
	h.told++
	if changed = at.jumped(confirmations); changed {
		h.dropBefore(at.readings[len(at.readings)-confirmations].at)
	}
	return changed
}

func (h *history) reject(theta, context []float64) {
	h.rejected.Add(theta)
	h.visit(theta, context).readings = nil
}

// visit moves a site to the end, making it if need be, and returns it.
func (h *history) visit(theta, context []float64) *site {
	s := &site{theta: theta, context: context, visited: h.told}
	h.place(s)
	if i := find(h.sites, s.x); i >= 0 {
		s.readings = h.sites[i].readings
		h.sites = slices.Delete(h.sites, i, i+1)
	}
	h.sites = append(h.sites, s)
	return s
}

// place sets what follows from a site's configuration and context.
func (h *history) place(s *site) {
	s.x, s.member = h.problem.grid.locate(s.theta, s.context), h.problem.domain.nearest(s.theta)
}

// measured returns the sites that have readings.
func (h *history) measured() []*site {
	return slices.DeleteFunc(slices.Clone(h.sites), func(s *site) bool { return !s.measured() })
}

// has reports whether theta is remembered in any context.
func (h *history) has(theta []float64) bool {
	return slices.ContainsFunc(h.sites, func(s *site) bool { return slices.Equal(s.theta, theta) })
}

// exhausted reports whether every configuration has been rejected, or measured in the context.
func (h *history) exhausted(context []float64) bool {
	all := h.problem.domain.all(len(h.sites) + h.rejected.Len())
	return all != nil && !slices.ContainsFunc(all, func(theta []float64) bool {
		return !h.rejected.Has(theta) && find(h.sites, h.problem.grid.locate(theta, context)) < 0
	})
}

// age returns the number of measurements since a reading.
func (h *history) age(r reading) float64 { return float64(h.told - 1 - r.at) }

// weight discounts a reading for its age.
func (h *history) weight(r reading) float64 {
	if h.problem.HalfLife == 0 {
		return 1
	}
	return math.Exp2(-min(h.age(r)/h.problem.HalfLife, lifetime))
}

// dropBefore forgets the readings taken before measurement number at, and the sites left without any.
func (h *history) dropBefore(at int) {
	h.sites = slices.DeleteFunc(h.sites, func(s *site) bool {
		had := s.measured()
		s.readings = slices.DeleteFunc(s.readings, func(r reading) bool { return r.at < at })
		return had && !s.measured()
	})
}

// expire drops the readings that have outlived Config.HalfLife.
func (h *history) expire() {
	if span := lifetime * h.problem.HalfLife; span > 0 && span < float64(h.told) {
		h.dropBefore(h.told - int(math.Ceil(span)))
	}
}

// trim keeps the sites within Config.Memory, given the log parameters of the cost's kernel.
func (h *history) trim(logs []float64) {
	for len(h.sites) > h.problem.Memory {
		i := h.mostRedundant(&emptyGP(h.problem.grid, logs).prior.Kernel)
		h.sites = slices.Delete(h.sites, i, i+1)
	}
}

// mostRedundant returns the site that adds least: the less measured, or older, of the two closest by
// the kernel. Good sites count as farther apart, so that detail is kept where it matters, and the
// best stay. Dropping the worse of a pair instead would leave only lucky readings.
func (h *history) mostRedundant(k *Kernel) (victim int) {
	columns := make([][]float64, len(k.Scales))
	for d := range columns {
		columns[d] = make([]float64, len(h.sites))
		for i, s := range h.sites {
			columns[d][i] = s.x[d]
		}
	}
	worth, r2, least := h.worth(), make([]float64, len(h.sites)), math.Inf(1)
	for j, newer := range h.sites {
		k.distances(r2[:j], newer.x, columns)
		for i, older := range h.sites[:j] {
			loser := i
			if len(newer.readings) < len(older.readings) && j < len(h.sites)-protected {
				loser = j
			}
			if loss := (r2[i] + tiny) * worth[loser]; loss < least {
				victim, least = loser, loss
			}
		}
	}
	return victim
}

// worth weighs each site by its readings, over the number of sites that beat it. One that nothing
// beats goes only if all are such, and the newest never do.
func (h *history) worth() []float64 {
	costs := make([][]float64, len(h.sites))
	for i, s := range h.sites {
		for _, goal := range h.problem.goals {
			cost := math.Inf(1)
			if s.measured() {
				cost = goal.sign * s.median(goal.figure)
			}
			costs[i] = append(costs[i], cost)
		}
	}
	worth := slices.Repeat([]float64{math.Inf(1)}, len(h.sites))
	for i, s := range h.sites[:len(h.sites)-protected] {
		worth[i] = float64(max(len(s.readings), 1)) / (float64(beatenBy(costs, i)) + tiny*tiny)
	}
	return worth
}
