package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/streamopt/streamopt/dag"
)

// DataflowConfig describes a job for [NewDataflow]. RestartTime, Slots, Noise,
// Stalls and the pauses are the flaws of a real engine, and zero leaves each of them out.
type DataflowConfig struct {
	_ [0]func()

	// Graph gives the nodes, their partitions and the true throughput functions.
	// An edge without one passes every record on. Shares play no part.
	Graph *dag.Graph
	// Operators describes every node of Graph, by name.
	Operators map[string]Operator
	// Load is offered to every source that has none of its own.
	Load Load
	// Span is the time that Observe watches the job. Zero means a minute.
	Span time.Duration

	// RestartTime is how long the job stands still after a change.
	RestartTime time.Duration
	// Slots is the most tasks that an operator gets, whatever is asked for.
	Slots int
	// Noise, from 0 to 1, is the relative deviation of each capacity from one
	// snapshot to the next, and of the busy meter at half load. The meter's grows
	// as busy time shrinks. On Flink it was 0.02.
	Noise float64
	// Stalls, from 0 to 1, is the share of the time in which a neighbour takes
	// 10 to 30% of every task's speed.
	Stalls float64
	// PauseEvery and PauseTime make the whole job stand still, and look idle, for
	// PauseTime at the start of every PauseEvery.
	PauseEvery, PauseTime time.Duration
	// Start is the Time from which the snapshots count. Zero means the start of 1970.
	Start time.Time
	// Seed determines the noise and the stalls.
	Seed uint64
}

// A Dataflow is a simulated job of long-running operators. Records flow through
// it like a fluid. An operator that cannot keep up throttles the sources that feed
// it, and the records wait there.
type Dataflow struct {
	cfg     DataflowConfig
	net     *network
	mean    *network // in which windows emit evenly
	nodes   []node
	rng     *rand.Rand
	theta   []float64
	down    time.Duration // of a restart that Observe has yet to sit out
	started time.Duration // when the last restart ended, or 0 if there was none
	// The records in the windows, and those emitted and not yet taken, by edge.
	held, released []float64
	totals         Totals
	lag            time.Duration
}

// A node is an operator and its state.
type node struct {
	Operator
	name       string
	partitions int
	tasks      float64
	backlog    float64
	arrivals   arrivals      // of the backlog
	fired      time.Duration // the number of the window that is open
}

// Totals is the true account of a [Dataflow] since its start.
type Totals struct {
	_ [0]func()

	Elapsed   time.Duration
	Offered   float64 // records that arrived at the sources
	Processed float64 // records that the sources read
	TaskHours float64 // tasks × time, restarts included
	Rescales  int     // changes after the first configuration
}

// NewDataflow returns a job that starts with the first Apply.
func NewDataflow(cfg DataflowConfig) (*Dataflow, error) {
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("sim: %w", err)
	}
	cfg.Span = cmp.Or(cfg.Span, time.Minute)
	if cfg.Start.IsZero() {
		cfg.Start = time.Unix(0, 0).UTC()
	}
	d := &Dataflow{cfg: cfg, net: newNetwork(cfg.Graph), mean: newNetwork(cfg.Graph), rng: rand.New(rand.NewPCG(cfg.Seed, 0))}
	d.held, d.released = make([]float64, len(d.net.edges)), make([]float64, len(d.net.edges))
	for i, n := range cfg.Graph.Nodes() {
		op := cfg.Operators[n.Name]
		source := slices.Contains(d.net.sources, i)
		if source && op.Load == nil {
			op.Load = cfg.Load
		}
		if source && op.Load == nil {
			return nil, fmt.Errorf("sim: Load is nil, and source %q has none of its own", n.Name)
		}
		if !source && op.Load != nil {
			return nil, fmt.Errorf("sim: operator %q has a Load, but is no source", n.Name)
		}
		if source && op.Window > 0 {
			return nil, fmt.Errorf("sim: source %q has a Window; give it to an operator after the source", n.Name)
		}
		d.net.windowed[i] = op.Window > 0
		d.nodes = append(d.nodes, node{Operator: op, name: n.Name, partitions: n.Partitions})
	}
	return d, nil
}

func (c *DataflowConfig) check() error {
	if c.Graph == nil || c.Graph.Len() == 0 {
		return errors.New("no Graph")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Operators)) {
		if c.Graph.Index(name) < 0 {
			return fmt.Errorf("operator %q is not in the graph", name)
		}
	}
	for _, n := range c.Graph.Nodes() {
		op := c.Operators[n.Name]
		if err := op.check(); err != nil {
			return fmt.Errorf("operator %q: %w", n.Name, err)
		}
	}
	return check(
		timeField("Span", c.Span),
		timeField("RestartTime", c.RestartTime),
		timeField("PauseEvery", c.PauseEvery),
		timeField("PauseTime", c.PauseTime),
		field{"Slots", float64(c.Slots), 0, maxWorkers},
		field{"Noise", c.Noise, 0, 1},
		field{"Stalls", c.Stalls, 0, 1},
	)
}

// Graph returns the graph as a real engine reveals it: without throughput
// functions, which are left for a controller to learn.
func (d *Dataflow) Graph() *dag.Graph {
	edges := d.cfg.Graph.Edges()
	for i, e := range edges {
		edges[i] = dag.Edge{From: e.From, To: e.To}
	}
	g, _ := dag.New(d.cfg.Graph.Nodes(), edges) // leaving things out keeps a graph valid
	return g
}

// Apply sets the tasks of each node, in the graph's order, and after them any
// further knobs for a [Speed]. A change to a running job restarts it.
func (d *Dataflow) Apply(ctx context.Context, theta []float64) error {
	if err := cmp.Or(ctx.Err(), d.checkTheta(theta)); err != nil {
		return err
	}
	granted := slices.Clone(theta)
	for i := range d.nodes {
		if d.cfg.Slots > 0 {
			granted[i] = min(theta[i], float64(d.cfg.Slots))
		}
	}
	if d.theta != nil && !slices.Equal(granted, d.theta) {
		d.down, d.started = d.cfg.RestartTime, d.totals.Elapsed+d.cfg.RestartTime
		d.totals.Rescales++
	}
	d.theta = granted
	for i := range d.nodes {
		d.nodes[i].tasks = granted[i]
	}
	return nil
}

func (d *Dataflow) checkTheta(theta []float64) error {
	err := checkKnobs(theta, len(d.nodes))
	for i := 0; err == nil && i < len(d.nodes); i++ {
		err = checkCount(d.nodes[i].name, theta[i])
	}
	return err
}

// Measure is Apply and then Observe.
func (d *Dataflow) Measure(ctx context.Context, theta []float64) (dag.Snapshot, error) {
	if err := d.Apply(ctx, theta); err != nil {
		return dag.Snapshot{}, err
	}
	return d.Observe(ctx)
}

// Totals returns the account so far.
func (d *Dataflow) Totals() Totals { return d.totals }

// Lag returns the age of the oldest record that waits at a source.
func (d *Dataflow) Lag() time.Duration { return d.lag }

// offer sets the rate of each source at time t.
func (d *Dataflow) offer(t time.Duration, rates []float64) (err error) {
	for _, i := range d.net.sources {
		if rates[i], err = d.nodes[i].Load.at(t); err != nil {
			return err
		}
	}
	return nil
}
