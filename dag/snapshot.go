package dag

import (
	"fmt"
	"math"
	"time"
)

// A Snapshot is what a running job did over a stretch of time. Rates are means
// over Span: an engine takes them from differences of counters, since gauges miss
// bursts.
type Snapshot struct {
	_ [0]func()

	// Span is the time observed, and Gap the time unobserved just before it,
	// such as a restart.
	Span, Gap time.Duration
	// Time is the end of the span. It is optional. With it a controller keeps its
	// place in the day however long it was down, and takes a Gap of zero to mean
	// that no time was lost rather than that none was reported.
	Time time.Time
	// Nodes holds the figures by node name. Nothing is known of a node left out.
	Nodes map[string]Stats
	// Edges holds the rates of those edges for which the engine has one.
	Edges []EdgeRate
	// Void, if not empty, says why the figures must not be trusted, such as
	// "60% of the time in garbage collection". Time passes, but nothing is
	// learned and nothing is scaled.
	Void string
}

// Stats are the figures of one node. NaN means unknown, and so does a zero that
// the traffic contradicts, such as no busy time while records flow.
type Stats struct {
	_ [0]func()

	// In and Out are records a second. A source's In is what it read.
	In, Out float64
	// Busy is the busiest task's share of time at work, from 0 to 1.
	Busy float64
	// MeanBusy is the mean of that share over the tasks. It is optional, and
	// reveals skew.
	MeanBusy float64
	// BackPressure is the tasks' mean share of time blocked on their output. It
	// is optional, and tells a throttled node from a slow one.
	BackPressure float64
	// Arrival is the records a second offered to a source, and Backlog the
	// records waiting for it at the end of the span. They count the same records
	// as its In. Any other node with a queue of its own, such as a channel, may
	// report a Backlog too.
	Arrival, Backlog float64
	// Tasks is the parallelism that really ran. Zero means as configured.
	Tasks int
}

// An EdgeRate is the records a second that passed from one node to another.
type EdgeRate struct {
	_ [0]func()

	From, To string
	Rate     float64
}

// Unknown returns Stats in which every figure is unknown, for an engine to fill
// in with what it has.
func Unknown() Stats {
	nan := math.NaN()
	return Stats{In: nan, Out: nan, Busy: nan, MeanBusy: nan, BackPressure: nan, Arrival: nan, Backlog: nan}
}

// Limits on a snapshot's figures. They keep sums of squares finite, and catch a
// counter that wrapped or a share given in per cent.
const (
	maxRate  = 1e18
	maxShare = 1.5 // meters read at slightly different times overshoot 1
	maxTasks = 1 << 20
)

// Check reports the first fault that keeps s from describing g: a node or edge
// that g lacks, a Span that is not positive, a Time outside the years 1 to 9999, a
// negative figure, a rate over 1e18 or a share of time well over 1. Unknown figures
// are no fault.
func (g *Graph) Check(s Snapshot) error {
	if s.Span <= 0 {
		return fmt.Errorf("dag: Span is %v, want more than 0", s.Span)
	}
	if s.Gap < 0 {
		return fmt.Errorf("dag: Gap is %v, want 0 or more", s.Gap)
	}
	if year := s.Time.UTC().Year(); year < 1 || year > 9999 {
		return fmt.Errorf("dag: Time is in the year %d, want 1 to 9999", year)
	}
	found := 0
	for _, n := range g.nodes {
		if stats, ok := s.Nodes[n.Name]; ok {
			found++
			if err := stats.check(); err != nil {
				return fmt.Errorf("dag: node %q: %w", n.Name, err)
			}
		}
	}
	if found < len(s.Nodes) {
		return fmt.Errorf("dag: Nodes has %q, which is not in the graph", g.firstStranger(s))
	}
	for _, r := range s.Edges {
		if g.edge(r.From, r.To) < 0 {
			return fmt.Errorf("dag: Edges has %q -> %q, which is not in the graph", r.From, r.To)
		}
		if r.Rate < 0 || r.Rate > maxRate {
			return fmt.Errorf("dag: edge %q -> %q: Rate is %v, want 0 to %v", r.From, r.To, r.Rate, maxRate)
		}
	}
	return nil
}

func (s Stats) check() error {
	for _, f := range [...]struct {
		name         string
		value, limit float64
	}{
		{"In", s.In, maxRate}, {"Out", s.Out, maxRate},
		{"Arrival", s.Arrival, maxRate}, {"Backlog", s.Backlog, maxRate},
		{"Busy", s.Busy, maxShare}, {"MeanBusy", s.MeanBusy, maxShare}, {"BackPressure", s.BackPressure, maxShare},
		{"Tasks", float64(s.Tasks), maxTasks},
	} {
		if f.value < 0 || f.value > f.limit {
			return fmt.Errorf("%s is %v, want 0 to %v", f.name, f.value, f.limit)
		}
	}
	return nil
}

// firstStranger returns the least name in s that g lacks, so that map order does
// not reach the message.
func (g *Graph) firstStranger(s Snapshot) (first string) {
	found := false
	for name := range s.Nodes {
		if g.Index(name) < 0 && (!found || name < first) {
			first, found = name, true
		}
	}
	return first
}

// edge returns the position of an edge, or -1.
func (g *Graph) edge(from, to string) int {
	if i := g.Index(to); i >= 0 {
		for _, e := range g.in[i] {
			if g.edges[e].From == from {
				return e
			}
		}
	}
	return -1
}
