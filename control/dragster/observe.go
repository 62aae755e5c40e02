package dragster

import (
	"cmp"
	"math"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/ablation"
	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// While work waits at a source, an operator at least bottleneckBusy is the cause.
	// Where no backlog is known, one at least saturatedBusy suggests that there is one.
	bottleneckBusy, saturatedBusy = 0.8, 0.95
	// throttled is the share of time under back pressure from which a node is held up
	// by those after it.
	throttled = 0.2
	// hiddenRun is how many snapshots in a row a source must starve in an idle job
	// before a meter is disbelieved.
	hiddenRun = 2
	// recovered is the factor by which a disbelieved meter must exceed the reading
	// taken for saturation, or its operator the capacity, to be believed again.
	recovered = 1.3
	// crumbs is the backlog that an idle source may show without being stuck. Kafka counts
	// transaction markers, which no consumer reads.
	crumbs = 100
	// leastBusy is the least busy time that a capacity is derived from.
	leastBusy = 1e-4
)

// traffic is what an operator did in the last snapshot, with 0 for what is unknown.
type traffic struct {
	in   float64
	skew float64 // the busiest task's busy time over the mean
}

// read returns the figures of each operator, and whether any has a known rate.
func (c *Controller) read(s dag.Snapshot) (all []dag.Stats, usable bool) {
	all = make([]dag.Stats, len(c.Ops))
	for i := range all {
		stats, ok := s.Nodes[c.Ops[i].Name]
		if !ok {
			stats = dag.Unknown()
		}
		if c.Ops[i].Source && !(stats.In > 0) && stats.Out > 0 {
			stats.In = stats.Out // as dag.Learner reads it
		}
		if stats.In == 0 && !(stats.Arrival > 0) && stats.Backlog <= crumbs {
			stats.Backlog = 0
		}
		if stats.Busy < leastBusy && stats.In > 0 {
			stats.Busy = math.NaN()
		}
		all[i], usable = stats, usable || !math.IsNaN(stats.In) || !math.IsNaN(stats.Out)
	}
	return all, usable
}

// advance lets the snapshot's time pass, and notes a restart.
func (c *Controller) advance(ran layout.Allocation, s dag.Snapshot) {
	span, gap := s.Span.Seconds(), s.Gap.Seconds()
	c.timers.pass(span + gap)
	for i := range c.loads {
		c.loads[i].forecast = age(c.loads[i].forecast, span+gap)
	}
	changed := c.span > 0 && !slices.Equal(ran, c.running)
	c.running, c.span = ran, span
	c.stepDual(span+gap, changed)
	if changed {
		c.surplus, c.timers.forgone = nil, 0
		if left := c.cfg.ChangePeriod.Seconds() - span; c.cfg.MaxChanges > 0 && left > 0 {
			c.timers.changes = latest(append(c.timers.changes, period{to: left}), c.cfg.MaxChanges)
		}
		if gap > 0 {
			c.restarts = latest(append(c.restarts, gap), restartsKept)
		}
	}
	if c.published == nil && (changed || gap > c.restartTime()/2) {
		for i := range c.meters {
			c.meters[i].restarted()
		}
	}
}

func latest[T any](s []T, n int) []T { return slices.Delete(s, 0, max(0, len(s)-n)) }

// observe learns from a snapshot, and reports whether it showed every source's load.
func (c *Controller) observe(s dag.Snapshot, stats []dag.Stats) (seen bool) {
	_ = c.learner.Observe(s) // Tell has checked it
	busiest := c.busiest(stats)
	busy := 0.0
	if busiest >= 0 {
		busy = c.busy(busiest, stats)
	}
	seen = true
	warming, starved := c.warming(), false
	for k, i := range c.Sources {
		l := &c.loads[k]
		seen = l.observe(stats[i], s.Span.Seconds(), s.Gap.Seconds(), busy >= saturatedBusy, warming) && seen
		l.stalled = l.backlog > 0 && stats[i].In == 0
		starved = starved || l.starved > 0
	}
	// Under lag, what the bottleneck processes is its capacity, whatever its meter says.
	saturated := make([]bool, len(c.Ops))
	if starved && busy >= bottleneckBusy && c.meters[busiest].full == 1 {
		saturated[busiest] = true
	} else if starved {
		c.findHidden(stats, saturated, busy >= bottleneckBusy)
	}
	for i := range c.Ops {
		c.measure(i, stats, saturated[i], busiest >= 0)
	}
	return seen
}

// busy returns operator i's share of its capacity in use, or NaN.
func (c *Controller) busy(i int, stats []dag.Stats) float64 {
	return min(1, stats[i].Busy/c.meters[i].full)
}

// busiest returns the operator that processes records and is nearest to saturation, or -1.
func (c *Controller) busiest(stats []dag.Stats) int {
	busiest, most := -1, 0.0
	for i := range stats {
		if busy := c.busy(i, stats); busy > most && stats[i].In > 0 {
			busiest, most = i, busy
		}
	}
	return busiest
}

func (c *Controller) warming() bool {
	return slices.ContainsFunc(c.meters, func(m meter) bool { return m.warming > 0 })
}

// findHidden marks the operators that hold a source up although no meter shows it, as
// when a source waits for the network. Each is where the back pressure ends. If the
// cause could be an operator without a meter, the source is stalled instead.
func (c *Controller) findHidden(stats []dag.Stats, saturated []bool, explained bool) {
	blind := slices.ContainsFunc(stats, func(s dag.Stats) bool { return math.IsNaN(s.Busy) })
	for k, i := range c.Sources {
		l := &c.loads[k]
		if l.starved < hiddenRun || l.stalled {
			continue
		}
		for stats[i].BackPressure >= throttled && len(c.Ops[i].Outputs) > 0 {
			i = slices.MaxFunc(c.Ops[i].Outputs, func(a, b int) int { return comparePressure(stats[a], stats[b]) })
		}
		m, s := &c.meters[i], stats[i]
		switch doubted := m.full < 1; {
		case !doubted && (explained || m.warming > 0):
		case blind && !explained:
			l.stalled = true
		case s.Busy >= leastBusy && s.Busy < bottleneckBusy && (!doubted || s.In < recovered*c.curves[i].capacity(c.running[i])):
			saturated[i], m.full = true, s.Busy
		}
	}
}

// comparePressure orders nodes by how likely the way to a bottleneck leads through them.
func comparePressure(a, b dag.Stats) int {
	return cmp.Compare(known(a.BackPressure)+known(a.Busy), known(b.BackPressure)+known(b.Busy))
}

// known returns x, or 0 for NaN.
func known(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}

// measure takes a sample of operator i's capacity, and refits its curve.
func (c *Controller) measure(i int, all []dag.Stats, saturated, moving bool) {
	m, stats := &c.meters[i], all[i]
	c.traffic[i] = traffic{in: known(stats.In)}
	if stats.MeanBusy >= leastBusy {
		c.traffic[i].skew = known(stats.Busy / stats.MeanBusy)
	}
	if stats.Busy >= recovered*m.full && m.full < 1 {
		*m = newMeter() // all that it showed was misread
	}
	busy := c.busy(i, all)
	if saturated || !c.makes(ablation.BusyTime) {
		busy = 1
	}
	x := sample{log: math.Log(stats.In / busy), idle: 1 - busy}
	if !c.makes(ablation.BusyNoise) {
		x.idle = 0
	}
	switch {
	case !(stats.In >= minRate && busy > 0):
		// Idleness says nothing of capacity. In a job that stands still, it is no sign of
		// having warmed up either.
		if m.warming = max(0, m.warming-1); moving {
			m.warming = 0
		}
	case c.published != nil:
		m.pool(c.running[i], x)
	case m.warming > 0:
		for _, x := range m.settle(x, math.Log(c.curves[i].capacity(c.running[i]))) {
			m.add(c.running[i], x, c.makes(ablation.Change))
		}
	default:
		m.add(c.running[i], x, c.makes(ablation.Change))
	}
	if len(m.cells) > 0 && c.published == nil && c.makes(ablation.Ceiling) {
		m.findFlat(c.Ops[i].Width)
	}
	c.curves[i].fit(m)
}
