package method

import (
	"math"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

// Memory is what a method has learned. Any method can start from that of another, and takes from
// it what it has a use for.
type Memory struct {
	Nodes []Node // by operator
	// Learner and Multiplier are the snapshots of a dag.Learner and a saddle.Dual, or empty.
	Learner, Multiplier []byte
	// Joint does not outlast an edit of the graph.
	Joint Joint
}

// NewMemory returns the memory of a method that has seen nothing of so many operators.
func NewMemory(operators int) Memory {
	m := Memory{Nodes: make([]Node, operators)}
	for i := range m.Nodes {
		m.Nodes[i].Capacity = capacity.NewOperator(nil)
	}
	return m
}

// A Node is what has been learned of one operator.
type Node struct {
	Traffic  Traffic
	Capacity capacity.Operator
	Queue    load.Queue
	Load     load.Model // of a source
}

// Fields moves a node with so many knobs to or from a snapshot.
func (n *Node) Fields(c *state.Codec, knobs int, source bool) {
	t := &n.Traffic
	for _, x := range [...]*float64{&t.In, &t.Skew, &t.Arrival, &t.Backlog} {
		c.Range(x, 0, load.MaxRate)
	}
	for _, b := range [...]*bool{&t.Unseen, &t.Saturated, &t.Unmetered} {
		c.Bool(b)
	}
	n.Capacity.Fields(c, knobs)
	n.Queue.Fields(c)
	if source {
		n.Load.Fields(c)
	}
}

// Traffic is what an operator did in the last snapshot, with 0 for what is unknown.
type Traffic struct {
	In   float64
	Skew float64 // the busiest task's busy time over the mean
	// Of a source: the last arrival rate and backlog known, and whether the last snapshot lacked the rate.
	Arrival, Backlog float64
	Unseen           bool
	// Saturated says that it had no time to spare, and Unmetered that nothing shows whether it had.
	Saturated, Unmetered bool
}

// Observe takes the figures of a snapshot, and the arrival rate and backlog that follow from them.
func (t *Traffic) Observe(s dag.Stats, arrival, backlog float64) {
	t.In, t.Skew, t.Unseen = 0, 0, math.IsNaN(arrival)
	if s.In > 0 {
		t.In = s.In
	}
	if s.Busy > 0 && s.MeanBusy > 0 {
		t.Skew = min(s.Busy/s.MeanBusy, load.MaxRate)
	}
	if !t.Unseen {
		t.Arrival, t.Backlog = min(arrival, load.MaxRate), backlog
	}
}

// Joint is what concerns all operators together.
type Joint struct {
	// Of the default method.
	Availability capacity.Availability
	Pauses       capacity.Pauses
	Setback      capacity.Setback
	Surplus      Surplus
	SinceChange  float64

	// Of the published methods: the snapshot of a saddle.Solver, each operator's highest demand so
	// far, and the number of time slots.
	Solver []byte
	Units  []float64
	Round  int
}

// A Surplus is the stretch of time up to now in which a cheaper allocation would have done.
type Surplus struct {
	Seconds float64
	// Waste is the cost spent in vain, in seconds of running the job.
	Waste float64
	// Peaks holds the highest load at each source, or nothing if Seconds is zero.
	Peaks []float64
}

// Fields moves what concerns so many operators and sources to or from a snapshot.
func (j *Joint) Fields(c *state.Codec, operators, sources int) {
	j.Availability.Fields(c)
	j.Pauses.Fields(c, operators)
	j.Setback.Fields(c, operators)
	for _, x := range [...]*float64{&j.Surplus.Seconds, &j.Surplus.Waste, &j.SinceChange} {
		c.Range(x, 0, load.MaxSeconds)
	}
	c.Ranges(&j.Surplus.Peaks, sources, 0, load.MaxRate)
	c.Bytes(&j.Solver)
	c.Ranges(&j.Units, operators, load.MinRate, load.MaxRate)
	c.Count(&j.Round)
}

// Restore restores v from a snapshot, unless that is empty.
func Restore(v state.Resumable, snapshot []byte) error {
	if len(snapshot) == 0 {
		return nil
	}
	return v.UnmarshalBinary(snapshot)
}
