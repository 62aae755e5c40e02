package sim

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/streamopt/streamopt/dag"
)

const (
	// Rates are held constant for stepTime, which is also the length of a stall as
	// seen on Flink. A span of over mostSteps takes longer steps, and no more work.
	stepTime, mostSteps = 15 * time.Second, 32
	// A stall takes from leastStall to mostStall of the speed.
	leastStall, mostStall = 0.1, 0.3
	// mostMeterNoise limits the relative deviation of a meter near idle.
	mostMeterNoise = 0.3
)

var errNotStarted = errors.New("sim: Observe before the first Apply")

// A tally is what one node did during an observation.
type tally struct {
	jitter         float64 // factor on its capacity
	backlog        float64 // records
	offered, in    float64 // records
	busy, meanBusy float64 // seconds
	blocked        float64 // seconds
	arrivals       arrivals
	fired          time.Duration
}

// An observation is the work of one call of Observe. The job changes only once
// it is complete.
type observation struct {
	*Dataflow
	now     time.Duration
	tallies []tally
	// Records, by edge.
	carried, held, released []float64
	// The rates of the step under way, by node.
	arrival, want, capacity, even []float64
}

// Observe sits out the restart if there is one, runs the job for a Span and
// reports it. Counts of records are exact, and busy times are read by a meter. A
// sink's Out is its In.
func (d *Dataflow) Observe(ctx context.Context) (dag.Snapshot, error) {
	switch {
	case ctx.Err() != nil:
		return dag.Snapshot{}, ctx.Err()
	case d.theta == nil:
		return dag.Snapshot{}, errNotStarted
	case d.totals.Elapsed > maxElapsed:
		return dag.Snapshot{}, errTimeIsUp
	}
	o := d.begin()
	if err := o.during(d.down, o.wait); err != nil {
		return dag.Snapshot{}, err
	}
	if err := o.during(d.cfg.Span, o.run); err != nil {
		return dag.Snapshot{}, err
	}
	snap := o.snapshot()
	o.commit()
	return snap, nil
}

func (d *Dataflow) begin() *observation {
	n := len(d.nodes)
	rates := make([]float64, 4*n+len(d.net.edges))
	o := &observation{
		Dataflow: d, now: d.totals.Elapsed, tallies: make([]tally, n),
		arrival: rates[:n], want: rates[n : 2*n], capacity: rates[2*n : 3*n], even: rates[3*n : 4*n], carried: rates[4*n:],
		held: slices.Clone(d.held), released: slices.Clone(d.released),
	}
	for i := range o.tallies {
		o.tallies[i] = tally{jitter: lognormal(d.cfg.Noise, d.rng.NormFloat64()), backlog: d.nodes[i].backlog, fired: d.nodes[i].fired}
	}
	return o
}

// during lets a span of time pass in equal steps, each under the load and speed at its middle.
func (o *observation) during(span time.Duration, step func(seconds float64) error) error {
	start, steps := o.now, min((span+stepTime-1)/stepTime, mostSteps)
	for i := range steps {
		from, length, seconds := start+span/steps*i, span/steps, span.Seconds()/float64(steps)
		o.now = from + length/2
		if err := o.offer(o.now, o.arrival); err != nil {
			return err
		}
		for _, i := range o.net.sources {
			o.tallies[i].arrivals = append(o.tallies[i].arrivals, arrival{from, from + length, o.arrival[i] * seconds})
		}
		o.fire(from)
		if err := step(seconds); err != nil {
			return err
		}
	}
	o.now = start + span
	return nil
}

// wait is a step in which the job is down.
func (o *observation) wait(seconds float64) error {
	for _, i := range o.net.sources {
		o.tallies[i].backlog += o.arrival[i] * seconds
	}
	return nil
}

// run is a step in which the windows are written, and the sources then read all that the job can take.
func (o *observation) run(seconds float64) error {
	if err := o.setCapacities(); err != nil {
		return err
	}
	if o.cfg.PauseEvery > 0 && o.now%o.cfg.PauseEvery < o.cfg.PauseTime {
		for _, i := range o.net.sources {
			o.tallies[i].offered += o.arrival[i] * seconds
		}
		return o.wait(seconds)
	}
	flushing, err := o.flush(seconds)
	seconds -= flushing
	if err != nil || seconds <= 0 {
		return err
	}
	for i := range o.want {
		o.want[i] = min(o.arrival[i]+o.tallies[i].backlog/seconds, o.capacity[i])
	}
	if err := o.net.admit(o.want, o.capacity); err != nil {
		return err
	}
	o.account(seconds)
	return nil
}

func (o *observation) setCapacities() error {
	stall := 1.0
	if o.rng.Float64() < o.cfg.Stalls {
		stall -= leastStall + (mostStall-leastStall)*o.rng.Float64()
	}
	for i := range o.nodes {
		n := &o.nodes[i]
		speed, err := n.Speed.at(o.now, o.theta)
		if err == nil && o.totals.Rescales > 0 {
			var warmth float64
			warmth, err = n.Cold.at(o.now-o.started, o.theta)
			speed *= warmth
		}
		if err != nil {
			return err
		}
		busiest, even := n.capacity(n.tasks, n.partitions, speed*stall)
		o.capacity[i], o.even[i] = busiest*o.tallies[i].jitter, even*o.tallies[i].jitter
	}
	return nil
}

// account adds some seconds of what flows now to the tallies.
func (o *observation) account(seconds float64) {
	for e, rate := range o.net.carried {
		o.carried[e] += rate * seconds
		o.held[e] += o.net.produced[e] * seconds
	}
	for i := range o.tallies {
		t, in, meter := &o.tallies[i], o.net.in[i], o.nodes[i].Meter
		busy, meanBusy, blocked := 1.0, 1.0, 0.0 // of an operator that is stuck
		if o.capacity[i] > 0 {
			busy, meanBusy = min(1, in/o.capacity[i]), min(1, in/o.even[i])
		}
		if o.net.blocked[i] {
			blocked = 1 - meanBusy
		}
		t.in += in * seconds
		t.busy += meter.shown(busy, blocked) * seconds
		t.meanBusy += meter.shown(meanBusy, blocked) * seconds
		t.blocked += blocked * seconds
		if o.nodes[i].Load != nil {
			t.offered += o.arrival[i] * seconds
			// What rounding leaves of a drained backlog is no backlog.
			t.backlog += (o.arrival[i] - in) * seconds
			if t.backlog <= tolerance*in*seconds {
				t.backlog = 0
			}
		}
	}
}

func (o *observation) snapshot() dag.Snapshot {
	seconds := o.cfg.Span.Seconds()
	snap := dag.Snapshot{
		Span: o.cfg.Span, Gap: o.down, Time: o.cfg.Start.Add(o.now),
		Nodes: make(map[string]dag.Stats, len(o.nodes)), Edges: make([]dag.EdgeRate, len(o.carried)),
	}
	out := make([]float64, len(o.nodes))
	for e, edge := range o.net.edges {
		snap.Edges[e] = dag.EdgeRate{From: edge.From, To: edge.To, Rate: o.carried[e] / seconds}
		out[edge.from] += o.carried[e]
	}
	for i, t := range o.tallies {
		if len(o.net.outputs[i]) == 0 {
			out[i] = t.in
		}
		n := &o.nodes[i]
		meter := o.meter(n.MeterBias, t.busy/seconds)
		stats := dag.Stats{
			In: t.in / seconds, Out: out[i] / seconds,
			Busy: min(1, meter*t.busy/seconds), MeanBusy: min(1, meter*t.meanBusy/seconds), BackPressure: t.blocked / seconds,
			Arrival: t.offered / seconds, Backlog: t.backlog + n.Unreadable, Tasks: int(n.tasks),
		}
		if n.Meter == NoMeter {
			stats.BackPressure = math.NaN()
		}
		if n.NoArrival {
			stats.Arrival = math.NaN()
		}
		if n.NoBacklog {
			stats.Backlog = math.NaN()
		}
		snap.Nodes[n.name] = stats
	}
	return snap
}

// meter returns the factor by which a busy share is misread. As on Flink, the
// error is about the same share of all time at any load, and a task that never
// rests reads exactly 1.
func (o *observation) meter(bias, busy float64) float64 {
	z := o.rng.NormFloat64()
	if busy == 0 || busy > 1-tolerance {
		return 1
	}
	deviation := min(o.cfg.Noise*0.5/busy, max(o.cfg.Noise, mostMeterNoise))
	return (1 + bias*(1-busy)) * lognormal(deviation, z)
}

func (o *observation) commit() {
	hours := (o.now - o.totals.Elapsed).Hours()
	lag := time.Duration(0)
	for i, t := range o.tallies {
		n := &o.nodes[i]
		o.totals.TaskHours += n.tasks * hours
		n.fired = t.fired
		if n.Load == nil {
			continue
		}
		o.totals.Processed += t.in
		o.totals.Offered += t.in + t.backlog - n.backlog
		n.backlog = t.backlog
		n.arrivals = append(n.arrivals, t.arrivals...).waiting(n.backlog)
		if len(n.arrivals) > 0 {
			lag = max(lag, o.now-n.arrivals[0].from)
		}
	}
	o.totals.Elapsed, o.down, o.lag = o.now, 0, lag
	o.Dataflow.held, o.Dataflow.released = o.held, o.released
}

// duration converts seconds, and stops at the longest time that can be simulated.
func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, maxElapsed.Seconds()) * float64(time.Second))
}
