package gpucb

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/reject"
)

const (
	// applied is how closely, as a share of its range, an engine must set a parameter for a
	// proposal to count as carried out.
	applied = 0.01
	// contextShift is the change of context, as a share of its range, that makes a proposal stale.
	contextShift = 0.05
	// dropMemory is the number of measurements for which a dropped proposal is remembered. It may
	// have been dropped by accident, and must not be shunned for good.
	dropMemory = 48
)

// A proposal is a configuration that was handed out.
type proposal struct {
	theta, context []float64
	reason         reason
	waited         int // measurements of other configurations since it was made
}

// A fate is the reason for which a proposal was dropped unmeasured. Snapshots hold its number.
type fate int

const (
	// withdrawn: it went stale. It may be proposed again.
	withdrawn fate = iota
	// ignored: the system went on running something else. It is avoided until a proposal is carried out.
	ignored
	// replaced: the caller ran an adjusted one in its place. Asking for its like would give the same.
	replaced
)

// A drop is a proposal that is no longer waited for, though its result may still come.
type drop struct {
	theta   []float64
	instead []float64 // what ran in its place, if it was replaced
	fate    fate
	age     int // measurements since
}

// A ledger follows each proposal from Ask until it is measured, rejected or dropped.
type ledger struct {
	grid grid

	pending []proposal // oldest first
	dropped []drop     // oldest first
	shown   proposal   // what Ask last returned
	rounds  int        // proposals settled since the system last changed; imported results are none
}

// isPending reports whether theta is being waited for.
func (l *ledger) isPending(theta []float64) bool {
	return slices.ContainsFunc(l.pending, func(p proposal) bool { return slices.Equal(p.theta, theta) })
}

// avoids reports whether theta was proposed in vain not long ago.
func (l *ledger) avoids(theta []float64) bool {
	return slices.ContainsFunc(l.dropped, func(d drop) bool { return d.fate != withdrawn && slices.Equal(d.theta, theta) })
}

// replaced returns the recent proposals that the caller would not run as they were.
func (l *ledger) replaced() []drop {
	return slices.DeleteFunc(slices.Clone(l.dropped), func(d drop) bool { return d.fate != replaced })
}

// nearest returns the pending proposal closest to theta, or -1, and whether theta carries it out.
func (l *ledger) nearest(theta []float64) (index int, carriedOut bool) {
	x, least := l.grid.locate(theta, nil), math.Inf(1)
	index = -1
	for i, p := range l.pending {
		y := l.grid.locate(p.theta, nil)
		if d := distance(x, y, least); d < least {
			index, least, carriedOut = i, d, near(x, y, applied)
		}
	}
	return index, carriedOut
}

// measure notes a measurement of theta, and reports whether it was of a pending proposal.
//
// Any other may come from an engine that is slow to apply a proposal, which is therefore given time.
// But an engine does not invent configurations: if theta is novel and only one proposal is out, the
// caller has adjusted that one. While it is known to do so, waiting would only repeat the measurement.
func (l *ledger) measure(theta []float64, novel bool) (asked bool) {
	l.age()
	i, carriedOut := l.nearest(theta)
	if carriedOut {
		l.settle(i)
		l.dropped = slices.DeleteFunc(l.dropped, func(d drop) bool { return d.fate == ignored })
		return true
	}
	if l.reclaim(theta) || i < 0 {
		return false
	}
	if novel && len(l.pending) == 1 || len(l.replaced()) > 0 {
		l.remember(drop{theta: l.settle(i), instead: theta, fate: replaced})
	} else if l.pending[i].waited++; l.pending[i].waited >= reject.Patience {
		l.remember(drop{theta: l.settle(i), fate: ignored})
	}
	return false
}

// reject notes a rejection of theta. A lone proposal is decided afresh whatever was rejected.
func (l *ledger) reject(theta []float64) {
	if i, carriedOut := l.nearest(theta); carriedOut || len(l.pending) == 1 {
		l.pending = slices.Delete(l.pending, i, i+1)
	}
	l.pending = slices.DeleteFunc(l.pending, func(p proposal) bool { return slices.Equal(p.theta, theta) })
}

// withdraw drops the pending proposals that are stale.
func (l *ledger) withdraw(stale func(proposal) bool) {
	l.pending = slices.DeleteFunc(l.pending, func(p proposal) bool {
		if !stale(p) {
			return false
		}
		l.remember(drop{theta: p.theta, fate: withdrawn})
		return true
	})
}

// enter withdraws the proposals that were made for a context far from this one.
func (l *ledger) enter(context []float64) {
	l.withdraw(func(p proposal) bool {
		return !near(l.grid.locate(p.theta, p.context), l.grid.locate(p.theta, context), contextShift)
	})
}

// settle ends pending proposal i as a round of the search, and returns its configuration.
func (l *ledger) settle(i int) []float64 {
	theta := l.pending[i].theta
	l.pending, l.rounds = slices.Delete(l.pending, i, i+1), l.rounds+1
	return theta
}

func (l *ledger) remember(d drop) {
	l.dropped = append(l.dropped[max(0, len(l.dropped)+1-maxPending):], d)
}

// reclaim forgets a dropped proposal that theta carries out after all, and reports whether there was one.
func (l *ledger) reclaim(theta []float64) bool {
	x := l.grid.locate(theta, nil)
	i := slices.IndexFunc(l.dropped, func(d drop) bool { return near(x, l.grid.locate(d.theta, nil), applied) })
	if i >= 0 {
		l.dropped = slices.Delete(l.dropped, i, i+1)
	}
	return i >= 0
}

// age counts a measurement against the dropped proposals, and forgets the old ones.
func (l *ledger) age() {
	for i := range l.dropped {
		l.dropped[i].age++
	}
	l.dropped = slices.DeleteFunc(l.dropped, func(d drop) bool { return d.age >= dropMemory })
}

// show returns copies of the n oldest pending configurations, and notes the first as the answer.
func (l *ledger) show(n int) [][]float64 {
	thetas := make([][]float64, n)
	for i, p := range l.pending[:n] {
		thetas[i] = slices.Clone(p.theta)
	}
	l.shown = l.pending[0]
	return thetas
}
