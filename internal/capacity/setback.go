package capacity

import (
	"math"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/state"
)

// sameLoad is the factor by which a load may exceed an earlier one and still count as the same.
const sameLoad = 1.1

// A Setback remembers a scale-down that had to be undone although the load had not risen and no
// operator was saturated. The estimates cannot explain that, so for a while the operators that had
// shrunk are kept halfway between what worked and what did not. The zero value remembers nothing.
type Setback struct {
	watched floor // of the last scale-down, until the job changes again or the load rises
	kept    floor // while the wait lasts
	retry   change.Backoff
}

// A floor holds a task count for each operator, or 0, and the total rate of the sources that it is for.
type floor struct {
	tasks []float64
	rate  float64
}

// Observe lets seconds pass under some total rate.
func (s *Setback) Observe(rate, seconds float64) {
	if rate > sameLoad*s.watched.rate {
		s.watched = floor{}
	}
	s.retry.Pass(seconds)
	if !s.retry.Waiting() {
		s.kept = floor{}
	}
}

// Shrank notes a scale-down under some total rate.
func (s *Setback) Shrank(rate float64, from, to layout.Allocation) {
	s.watched = floor{tasks: make([]float64, len(from)), rate: rate}
	for i := range from {
		if to[i].Tasks < from[i].Tasks {
			s.watched.tasks[i] = math.Floor(math.Sqrt(float64(from[i].Tasks*to[i].Tasks))) + 1
		}
	}
}

// Grew notes a scale-up, which a saturated operator explains or none does. Wait is the time for
// which a first setback is remembered.
func (s *Setback) Grew(explained bool, wait float64) {
	if s.watched.tasks != nil && !explained {
		for i, tasks := range s.kept.tasks {
			s.watched.tasks[i] = max(s.watched.tasks[i], tasks)
		}
		s.kept = s.watched
		s.retry.Fail(wait)
	}
	s.watched = floor{}
}

// Floor returns a function that raises the capacity which each operator needs, in place, given the
// total rate of the sources. Under a lower load than at the setback, the floor is lower too.
func (s *Setback) Floor(beliefs []Belief) func(needs []float64, total float64) []float64 {
	capacities, rate := make([]float64, len(s.kept.tasks)), s.kept.rate
	for i, tasks := range s.kept.tasks {
		if b := &beliefs[i]; tasks > 0 && b.Known() {
			// Just more than one task fewer can do, so that the floor itself is enough.
			fewer := b.running
			fewer.Tasks = max(1, min(int(tasks), b.curve.op.MaxTasks)-1)
			capacities[i] = b.Capacity(fewer) * layout.Step
		}
	}
	return func(needs []float64, total float64) []float64 {
		for i, capacity := range capacities {
			if total < rate {
				capacity *= total / rate
			}
			needs[i] = max(needs[i], capacity)
		}
		return needs
	}
}

// Fields moves the setback of so many operators to or from a snapshot.
func (s *Setback) Fields(c *state.Codec, operators int) {
	for _, f := range [...]*floor{&s.watched, &s.kept} {
		c.Ranges(&f.tasks, operators, 0, layout.MaxTasks)
		c.Range(&f.rate, 0, maxSum)
	}
	s.retry.Fields(c)
}
