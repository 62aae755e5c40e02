package planner

import (
	"slices"

	"github.com/streamopt/streamopt/internal/allocate"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
)

const (
	// horizonPrices is how far a plan looks ahead, in prices of a restart: far enough for a saving
	// of a hundredth to pay.
	horizonPrices = 100
	// slotGrowth is the length of a slot over its distance from now.
	slotGrowth = 0.12
)

// A slot is a stretch of the time ahead, with the rung that a new allocation needs for it.
type slot struct {
	from, to float64
	barred   bool      // nothing may change at its start
	needs    []float64 // by source
	*allocate.Rung
}

// newSlots cuts the time ahead into slots that grow with their distance. The first ends at the next
// snapshot, and the last not in a freeze. Neighbours that need about the same share a rung.
func newSlots(e *estimate) []slot {
	horizon := min(horizonPrices*e.price, load.Horizon)
	var slots []slot
	var shared []float64
	for from, to := 0.0, e.Span; len(slots) < 2 || from < horizon || e.IsBarred(from); from, to = to, to+max(e.Span, e.leastStay/2, slotGrowth*to) {
		s := slot{from: from, to: to, barred: e.IsBarred(from)}
		rates := make([]float64, len(e.sources))
		for k := range e.sources {
			src := &e.sources[k]
			need := src.need(from, to, s.barred && from > 0)
			s.needs = append(s.needs, need)
			if from < e.goal.ScaleDownDelay && e.surplus.Peaks != nil {
				need = max(need, e.surplus.Peaks[k])
			}
			rates[k] = src.provision(need, from, to)
		}
		if slices.EqualFunc(rates, shared, aboutEqual) {
			s.Rung = slots[len(slots)-1].Rung
		} else {
			s.Rung, shared = e.rung(rates), rates
		}
		slots = append(slots, s)
	}
	return slots
}

// aboutEqual reports whether two rates are within half the least step between task counts.
func aboutEqual(a, b float64) bool { return max(a, b) <= min(a, b)*(1+layout.Step)/2 }
