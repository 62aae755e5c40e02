package capacity

import "github.com/streamopt/streamopt/internal/state"

const (
	// A backlog that reaches a new high lastingRun times is no passing stall: one of those cuts into
	// two snapshots at the most, and leaves those between without a record read.
	lastingRun = 3
	// leastMove is the share of a snapshot's records by which a new high or low must pass the last.
	leastMove = 0.05
	// If no operator is ever credibleBusy under a growing backlog, some meter is wrong.
	credibleBusy = 0.6
)

// Availability is the share of the time for which a job can work. It is below 1 if stalls shorter
// than a snapshot keep even the bottleneck from being busy throughout. The zero value is 1.
type Availability struct {
	lost float64

	// Of the snapshots in a row with a backlog throughout: their number, and the sum and the highest
	// of their busiest operator's busy time.
	snapshots    int
	sum, busiest float64
	// The backlog's change since the first of them began, its extremes, and how often it has passed each.
	growth, highest, lowest float64
	highs, lows             int
}

// Share returns the availability.
func (a *Availability) Share() float64 { return 1 - a.lost }

func (a *Availability) interrupt() { *a = Availability{lost: a.lost} }

// observe takes the highest busy time of a snapshot with a backlog throughout, which grew by some share
// of what was read, and whether operators took turns. It reports whether the busy time has been too low for
// too long to be believed.
func (a *Availability) observe(busiest, growth float64, turns bool) (unexplained bool) {
	a.snapshots, a.sum, a.busiest = a.snapshots+1, a.sum+min(busiest, 1), max(a.busiest, busiest)
	a.growth += known(growth)
	switch {
	case a.growth > a.highest+leastMove:
		a.highest, a.highs = a.growth, a.highs+1
	case a.growth < a.lowest-leastMove:
		a.lowest, a.lows = a.growth, a.lows+1
	}
	if max(a.highs, a.lows) < lastingRun {
		return false
	}
	switch mean := a.sum / float64(a.snapshots); {
	case a.busiest < credibleBusy && !turns:
		unexplained = a.highs >= lastingRun
		if unexplained {
			a.lost = 0
		}
	case Full(mean):
		a.lost = 0
	default:
		a.lost = 1 - max(mean, 0.5) // of two that take turns, one works at least half the time
	}
	a.interrupt()
	return unexplained
}

// Fields moves the availability to or from a snapshot.
func (a *Availability) Fields(c *state.Codec) {
	const mostLost = 0.99
	c.Range(&a.lost, 0, mostLost)
	for _, n := range [...]*int{&a.snapshots, &a.highs, &a.lows} {
		c.Count(n)
	}
	for _, x := range [...]*float64{&a.sum, &a.busiest, &a.growth, &a.highest, &a.lowest} {
		c.Range(x, -maxSum, maxSum)
	}
}
