package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// leastStall is the share of a bin that must be unaccounted for to count as a stall, and not as
	// an error in a capacity.
	leastStall = 0.15
	// An operator works in bursts if a share outOfStep of its records would have to move to another
	// bin to be in step with its senders. In a job that stalls, a third of that is enough.
	outOfStep = 0.25
)

// A window is a run of bins.
type window []pauseBin

// lastWindow splits off the last bins that cover some seconds. It returns nil if there are too
// few, or too few to tell a pause from the rest.
func lastWindow(bins []pauseBin, seconds float64) (w window, rest []pauseBin) {
	for i, b := range slices.Backward(bins) {
		seconds -= float64(b.seconds)
		if seconds <= 0 {
			if len(bins)-i < lastingRun {
				break
			}
			return bins[i:], bins[:i]
		}
	}
	return nil, nil
}

// stall returns the share of a bin without work, given the share with it. That is a stall only as
// far as it has left a backlog; the rest may be idleness. It is negative if records that were begun
// earlier have been finished.
func (b pauseBin) stall(working float64) float64 {
	if b.waited == 0 || math.Abs(1-working) < leastStall {
		return 0
	}
	return min(1-working, (1+leastStall)*float64(b.waited)/percent)
}

// stalls reports whether the job ever had records waiting and no operator kept busy.
func (w window) stalls() bool {
	return slices.ContainsFunc(w, func(b pauseBin) bool { return b.waited > 0 && b.stall(float64(slices.Max(b.used))/percent) > 0 })
}

// totals returns the records that each operator took.
func (w window) totals() []float64 {
	totals := make([]float64, len(w[0].taken))
	for _, b := range w {
		for i, a := range b.taken {
			totals[i] += a.records()
		}
	}
	return totals
}

// outOfStep tells which operators work in bursts, or come after one that does, given some that are
// known to.
func (w window) outOfStep(l *layout.Layout, blocking []bool, stalls bool) []bool {
	totals, bursty, limit := w.totals(), slices.Clone(blocking), outOfStep
	if stalls {
		limit /= 3
	}
	for _, i := range l.Order {
		inputs, sent := l.Ops[i].Inputs, 0.0
		for _, from := range inputs {
			sent, bursty[i] = sent+totals[from], bursty[i] || bursty[from]
		}
		if totals[i] < leastRecords*float64(len(w)) && !stalls || sent == 0 { // so few are out of step by chance
			bursty[i] = false
			continue
		}
		apart, ratio := 0.0, totals[i]/sent
		for _, b := range w {
			inStep := 0.0
			for _, from := range inputs {
				inStep += ratio * b.taken[from].records()
			}
			apart += math.Abs(b.taken[i].records() - inStep)
		}
		bursty[i] = (bursty[i] || apart/2 > limit*totals[i]) && totals[i] > 0
	}
	return bursty
}

// replay returns the window as two stages, given the seconds that it lasts and what was taken in them.
func (w window) replay(l *layout.Layout, bursty []bool, seconds float64, totals []float64, read float64) replay {
	r := replay{steps: make([]step, len(w))}
	used := make([][2]float64, len(w)) // by stage
	var together, overlap float64
	for at, b := range w {
		s := &r.steps[at]
		for i, a := range b.taken {
			stage := 0
			if l.Ops[i].Source {
				s.steady += a.records() / read * seconds
			} else if bursty[i] {
				s.bursty, stage = max(s.bursty, a.records()/totals[i]*seconds), 1
			}
			used[at][stage] = max(used[at][stage], float64(b.used[i])/percent)
		}
		// Stages that take turns cannot together be busy for longer than the bin.
		if both := used[at][0] + used[at][1]; min(used[at][0], used[at][1]) > leastStall {
			together++
			if both > 1+leastStall {
				overlap++
			}
		}
	}
	r.turns = overlap <= together*leastStall
	for at, b := range w {
		r.steps[at].stall = b.stall(r.combine(used[at][0], used[at][1])) * float64(b.seconds)
	}
	return r
}

// need replays the window, and returns the cheapest need and its cost for each record read.
func (w window) need(l *layout.Layout, bursty []bool, t Terms) (Need, float64) {
	totals := w.totals()
	var seconds, read float64
	for _, b := range w {
		seconds += float64(b.seconds)
	}
	for _, i := range l.Sources {
		read += totals[i]
	}
	if read == 0 {
		return Need{}, math.Inf(1)
	}
	// For each stage: what capacity for its mean work costs, and the share of its capacity in use.
	var prices, used [2]float64
	for i, total := range totals {
		stage, share := 0, total/seconds/t.Capacities[i]
		if bursty[i] {
			stage = 1
		}
		prices[stage], used[stage] = prices[stage]+share*t.Costs[i], max(used[stage], share)
	}
	running := 1.0
	if used[0] > 0 && used[1] > 0 {
		running = used[0] / used[1]
	}
	s := w.replay(l, bursty, seconds, totals, read).cheapest(running, t.MaxWait, prices)
	need := Need{Factor: s.steady}
	if slices.Contains(bursty, true) {
		need.Bursty = make([]float64, len(bursty))
	}
	for i := range need.Bursty {
		if bursty[i] {
			need.Bursty[i] = s.bursty * totals[i] / read
		}
	}
	return need, s.cost * seconds / read
}
