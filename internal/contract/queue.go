package contract

import (
	"slices"

	"github.com/streamopt/streamopt"
)

// A Queue is the simplest optimizer with an AskN, for testing what drives or wraps one.
// It hands out the configurations 0, 1, 2 and so on, and records what comes back.
type Queue struct {
	Limit    int // of configurations, after which it is exhausted; zero is none
	Told     []float64
	Costs    []float64
	Rejected []float64

	next    int
	pending []float64
}

// AskN returns the pending configurations, oldest first, and then new ones.
func (q *Queue) AskN(n int) (trials [][]float64, err error) {
	for ; len(q.pending) < n && (q.Limit == 0 || q.next < q.Limit); q.next++ {
		q.pending = append(q.pending, float64(q.next))
	}
	if len(q.pending) == 0 {
		return nil, streamopt.ErrExhausted
	}
	for _, v := range q.pending[:min(n, len(q.pending))] {
		trials = append(trials, []float64{v})
	}
	return trials, nil
}

// Ask returns the oldest pending configuration.
func (q *Queue) Ask() ([]float64, error) {
	trials, err := q.AskN(1)
	return slices.Concat(trials...), err
}

// Tell records theta and its cost.
func (q *Queue) Tell(theta []float64, cost float64) error {
	q.Told, q.Costs = append(q.Told, theta[0]), append(q.Costs, cost)
	q.end(theta[0])
	return nil
}

// Reject records theta.
func (q *Queue) Reject(theta []float64) error {
	q.Rejected = append(q.Rejected, theta[0])
	q.end(theta[0])
	return nil
}

func (q *Queue) end(v float64) {
	q.pending = slices.DeleteFunc(q.pending, func(p float64) bool { return p == v })
}

// Best returns the configuration with the least cost.
func (q *Queue) Best() ([]float64, bool) {
	if len(q.Told) == 0 {
		return nil, false
	}
	return []float64{q.Told[slices.Index(q.Costs, slices.Min(q.Costs))]}, true
}
