// Package schedule picks the moments at which to resize a job, for the least bill over the
// time ahead.
//
// The time is cut into slots. A configuration that runs from one change to the next is billed
// its cost times that time, plus its cost times the price of the restart that ends it. The
// last one pays for a restart too, so that the end of the plan favours none.
package schedule

import "math"

// A Problem describes the time ahead.
type Problem struct {
	// Times holds the start of each slot and then the end of the last, in seconds from now.
	Times []float64
	// Barred tells, for each slot, that no change may be made at its start.
	Barred []bool
	// Costs[i][j] is the cost of the cheapest configuration that carries slots i to i+j.
	Costs [][]float64
	// Running is the cost of what runs, and Lasts the number of slots that it can carry.
	Running float64
	Lasts   int
	// Price is what a restart is worth, in seconds of running the job.
	Price float64
}

// Solve returns the slots at whose start the job should change, in order. If every change
// that would be in time is barred, the first is as early as it may be. Of equal bills it takes
// the one that changes last.
func (p Problem) Solve() []int {
	n := len(p.Barred)
	open := func(slot int) bool { return slot == n || !p.Barred[slot] }

	// rest[i] is the least bill from a change at slot i on, and next[i] the change after it.
	rest, next := make([]float64, n+1), make([]int, n+1)
	for i := n - 1; i >= 0; i-- {
		rest[i] = math.Inf(1)
		for j := i + 1; j <= n; j++ {
			if bill := p.Costs[i][j-1-i]*(p.Times[j]-p.Times[i]+p.Price) + rest[j]; open(j) && bill <= rest[i] {
				rest[i], next[i] = bill, j
			}
		}
	}

	first, least := -1, math.Inf(1)
	for j := 0; j <= p.Lasts || first < 0; j++ {
		if bill := p.Running*(p.Times[j]+p.Price) + rest[j]; open(j) && bill <= least {
			first, least = j, bill
		}
	}
	var changes []int
	for slot := first; slot < n; slot = next[slot] {
		changes = append(changes, slot)
	}
	return changes
}
