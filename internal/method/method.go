// Package method says what Dragster's controller asks of an algorithm. The controller checks the
// input and sees a proposal through; a method learns and decides.
//
// Rates are in records a second, and times in seconds.
package method

import (
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
)

// A Method is an algorithm. Only Observe and Expect change it.
type Method interface {
	// Observe learns from a snapshot.
	Observe(Step)
	// Expect replaces the rates that the caller expects at a source.
	Expect(source int, rates []load.Period)
	// Decide says what to run now, as if a change were allowed.
	Decide(Situation) Advice
	// Best returns the allocation to keep, or nil if that is the one advised.
	Best(Situation) layout.Allocation
	// Explain gives the figures behind the advice to run an allocation.
	Explain(s Situation, advised layout.Allocation) Explanation
	// Memory returns all that has been learned. It is valid until the method changes.
	Memory() (Memory, error)
}

// A Situation is where a job stands.
type Situation struct {
	Running layout.Allocation
	// Budget bounds the cost, unless it is zero.
	Budget float64
	// Span is the length of the last snapshot, and Restart the time for which a change stops the job.
	Span, Restart float64
	// Barred holds the periods in which nothing may change. Hold is the time after a change made
	// now in which no other may follow.
	Barred []load.Period
	Hold   float64
}

// IsBarred reports whether nothing may change so many seconds from now.
func (s Situation) IsBarred(at float64) bool {
	return slices.ContainsFunc(s.Barred, func(p load.Period) bool { return p.From <= at && at < p.To })
}

// A Step is a snapshot that has been checked, and the situation at its end.
type Step struct {
	Situation
	Snapshot dag.Snapshot
	// Stats holds the snapshot's figures by operator.
	Stats []dag.Stats
	// Before is what ran in the last snapshot.
	Before layout.Allocation
	// Elapsed is the time since the last snapshot ended.
	Elapsed float64
}

// Changed reports whether the job has been given another allocation since the last snapshot.
func (s Step) Changed() bool { return !slices.Equal(s.Before, s.Running) }

// Down returns the time for which a change stopped the job just before the snapshot.
func (s Step) Down() float64 {
	if !s.Changed() {
		return 0
	}
	return max(0, min(s.Snapshot.Gap.Seconds(), s.Elapsed-s.Span))
}

// Stats returns the figures of a snapshot by operator.
func Stats(l *layout.Layout, s dag.Snapshot) []dag.Stats {
	all := make([]dag.Stats, len(l.Ops))
	for i := range all {
		stats, ok := s.Nodes[l.Ops[i].Name]
		if !ok {
			stats = dag.Unknown()
		}
		if l.Ops[i].Source && !(stats.In > 0) && stats.Out > 0 {
			stats.In = stats.Out // as dag.Learner reads it
		}
		all[i] = stats
	}
	return all
}

// Advice is an allocation to change to, or nil to stay, and the reason.
type Advice struct {
	Allocation layout.Allocation
	Verdict
}

// An Explanation holds the figures behind some advice, under the names that a Decision gives them.
// Those that are not finite are unknown.
type Explanation struct {
	Figures map[string]float64
	// Parts has one for each operator, or none if nothing can be said.
	Parts []Part
}

// A Part explains the advice for one operator.
type Part struct {
	Figures map[string]float64
	Limit   Limit
	// Bottleneck says that it was saturated while records waited.
	Bottleneck bool
}
