package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

const percent = 100

func percentOf(part, whole float64) byte {
	return byte(min(math.Round(percent*part/whole), math.MaxUint8))
}

// An amount is a count of records to three digits: the upper half of a float32. There is one for
// every operator and bin, so their size decides a snapshot's.
type amount uint16

func newAmount(records float64) amount {
	const half = 1 << 15
	return amount((math.Float32bits(float32(min(records, math.MaxFloat32/2))) + half) >> 16)
}

func (a amount) records() float64 { return float64(math.Float32frombits(uint32(a) << 16)) }

// A pauseBin is what a job did in a stretch of time.
type pauseBin struct {
	seconds float32
	waited  byte     // the backlog at its end, in per cent of its arrivals, or 0 if that was only in flight
	taken   []amount // by operator
	used    []byte   // by operator: the per cent of its capacity that those records took
}

// Pauses finds what recurs and keeps a job's sources from reading: stalls such as checkpoints, and
// operators that work in bursts, such as the writer after a window. The zero value has seen nothing.
type Pauses struct {
	bins []pauseBin // of the last two cycles, oldest first
	// The bin that is being filled.
	seconds float64
	taken   []float64
	// Fading means by operator, of the share of the time at work and of that under back pressure.
	working, blocked []float64
}

// Observe takes a snapshot, given the capacity of each operator and the longest cycle to look for.
func (p *Pauses) Observe(o Observation, capacities []float64, cycle float64) {
	p.seconds += o.Span
	if p.taken == nil {
		p.taken = make([]float64, len(o.Stats))
	}
	if p.working == nil {
		p.working, p.blocked = make([]float64, len(o.Stats)), make([]float64, len(o.Stats))
	}
	gain := min(1, o.Span/load.Windows(cycle)[2])
	for i, s := range o.Stats {
		p.taken[i] += known(s.In) * o.Span
		p.working[i] += gain * (min(1, known(s.In)/capacities[i]) - p.working[i])
		p.blocked[i] += gain * (min(1, known(s.BackPressure)) - p.blocked[i])
	}
	if p.seconds < cycle/load.CycleBins {
		return
	}
	b := pauseBin{seconds: float32(p.seconds)}
	for _, f := range o.Flows {
		if f.Waiting {
			b.waited = max(b.waited, percentOf(f.Wait, p.seconds))
		}
	}
	for i, records := range p.taken {
		b.taken = append(b.taken, newAmount(records))
		b.used = append(b.used, percentOf(records/capacities[i], p.seconds))
	}
	p.bins = append(p.bins[max(0, len(p.bins)-2*load.CycleBins):], b)
	p.seconds, p.taken = 0, nil
}

// A Need is the capacity that a job needs on account of its pauses.
type Need struct {
	// Factor is that of an operator in step with the sources, over its mean input.
	Factor float64
	// Bursty holds, for each operator that works in bursts, its capacity over the total rate of the
	// sources, and 0 for the others. It is nil if there is no such operator.
	Bursty []float64
}

// Apply turns the mean input of each operator into the capacity it needs, in place, given the total
// rate of the sources.
func (n Need) Apply(inputs []float64, total float64) []float64 {
	for i := range inputs {
		inputs[i] *= n.Factor
		if n.Bursty != nil && n.Bursty[i] > 0 {
			inputs[i] = n.Bursty[i] * total
		}
	}
	return inputs
}

// Terms say what a [Need] is worked out for.
type Terms struct {
	// Cycle is the longest to look for, and MaxWait the time for which a record may wait.
	Cycle, MaxWait float64
	// Availability is the share of the time that stalls too short to be seen leave the job.
	Availability float64
	// Costs and Capacities are those of each operator as it runs.
	Costs, Capacities []float64
}

// Need returns the cheapest capacities under which a steady load would have been read in time. A
// pause counts only if it shows in two windows in a row, so that a lone outage changes nothing.
func (p *Pauses) Need(l *layout.Layout, t Terms) Need {
	least, blocking := 1/t.Availability, p.blocking(l)
	for _, length := range load.Windows(t.Cycle) {
		latest, rest := lastWindow(p.bins, length)
		earlier, _ := lastWindow(rest, length)
		if earlier == nil {
			continue
		}
		stalls := latest.stalls() && earlier.stalls()
		bursty := latest.outOfStep(l, blocking, stalls)
		if slices.Contains(bursty, true) {
			for i, also := range earlier.outOfStep(l, blocking, stalls) {
				bursty[i] = bursty[i] && also
			}
		}
		if !stalls && !slices.Contains(bursty, true) {
			continue
		}
		need, cost := latest.need(l, bursty, t)
		if other, less := earlier.need(l, bursty, t); less < cost {
			need, cost = other, less
		}
		if !math.IsInf(cost, 1) {
			need.Factor = max(need.Factor, least)
			return need
		}
	}
	return Need{Factor: least}
}

// blocking tells which operators, with all that follow them, work only while a sender is blocked.
// That shows a burst which is too short to be seen in the bins. A sender with next to no work of its
// own shows nothing, as any slow operator blocks it throughout.
func (p *Pauses) blocking(l *layout.Layout) []bool {
	blocking, active := make([]bool, len(l.Ops)), slices.Clone(p.working)
	if active == nil {
		return blocking
	}
	for _, i := range slices.Backward(l.Order) {
		active[i] += p.blocked[i]
		for _, next := range l.Ops[i].Outputs {
			active[i] = max(active[i], active[next])
		}
		blocking[i] = active[i] > leastIdle && slices.ContainsFunc(l.Ops[i].Inputs, func(from int) bool {
			return p.blocked[from] > (1-leastStall)*active[i] && p.working[from] > leastStall*active[i]
		})
	}
	return blocking
}

// Fields moves the pauses of so many operators to or from a snapshot.
func (p *Pauses) Fields(c *state.Codec, operators int) {
	const maxBins = 10_000
	state.Slice(c, &p.bins, maxBins, func(b *pauseBin) {
		c.Float32(&b.seconds, math.SmallestNonzeroFloat32, load.MaxSeconds)
		waited := int(b.waited)
		c.Int(&waited, 0, math.MaxUint8)
		b.waited = byte(waited)
		c.Bytes(&b.used)
		if len(b.used) != operators {
			c.Failf("it has the work of %d operators instead of %d", len(b.used), operators)
		}
		if c.Reading() && c.OK() {
			b.taken = make([]amount, operators)
		}
		for i := range b.taken {
			c.Uint16((*uint16)(&b.taken[i]), uint16(newAmount(math.Inf(1))))
		}
	})
	c.Range(&p.seconds, 0, load.MaxSeconds/2)
	c.Ranges(&p.taken, operators, 0, maxSum)
	c.Ranges(&p.working, operators, 0, 1)
	c.Ranges(&p.blocked, operators, 0, 1)
	if len(p.blocked) != len(p.working) {
		c.Failf("it has the work of %d operators and the back pressure of %d", len(p.working), len(p.blocked))
	}
}
