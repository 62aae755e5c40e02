package capacity

import (
	"math"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/state"
)

// sameLoad is the factor by which a load may exceed an earlier one and still count as the same.
const sameLoad = 1.1

// A Setback remembers a scale-down that had to be undone although the load had not risen and no
// operator was saturated. The estimates cannot explain that, so for a while the operators that had
// shrunk are kept halfway between what worked and what did not. The zero value remembers nothing.
type Setback struct {
	// Of the last scale-down, while it is being watched: the total rate of the sources, and for each
	// operator that shrank, the capacity halfway back over that rate.
	rate    float64
	halfway []float64

	floors []float64 // like halfway, while the wait lasts
	retry  change.Backoff
}

// Observe lets seconds pass under some total rate.
func (s *Setback) Observe(rate, seconds float64) {
	if rate > sameLoad*s.rate {
		s.halfway = nil
	}
	s.retry.Pass(seconds)
	if !s.retry.Waiting() {
		s.floors = nil
	}
}

// Shrank notes a scale-down under some total rate, from and to some capacities.
func (s *Setback) Shrank(rate float64, from, to []float64) {
	s.rate, s.halfway = rate, make([]float64, len(from))
	for i := range from {
		if halfway := math.Sqrt(from[i]*to[i]) / rate; to[i] < from[i] && halfway < maxSum {
			s.halfway[i] = halfway
		}
	}
}

// Grew notes a scale-up, which a saturated operator explains or none does. Wait is the time for
// which a first setback is remembered.
func (s *Setback) Grew(explained bool, wait float64) {
	if s.halfway != nil && !explained {
		for i, floor := range s.floors {
			s.halfway[i] = max(s.halfway[i], floor)
		}
		s.floors = s.halfway
		s.retry.Fail(wait)
	}
	s.halfway = nil
}

// Apply raises the capacity that each operator needs to its floor, in place, given the total rate
// of the sources.
func (s *Setback) Apply(needs []float64, total float64) []float64 {
	for i, floor := range s.floors {
		needs[i] = max(needs[i], floor*total)
	}
	return needs
}

// Fields moves the setback of so many operators to or from a snapshot.
func (s *Setback) Fields(c *state.Codec, operators int) {
	c.Range(&s.rate, 0, maxSum)
	c.Ranges(&s.halfway, operators, 0, maxSum)
	c.Ranges(&s.floors, operators, 0, maxSum)
	s.retry.Fields(c)
}
