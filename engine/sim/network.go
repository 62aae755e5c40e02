package sim

import (
	"fmt"
	"slices"

	"github.com/streamopt/streamopt/dag"
)

const (
	// tolerance is the relative error within which a node counts as saturated.
	tolerance = 1e-9
	// mostRounds limits the search for the level that saturates a node. Linear
	// throughput functions need one round.
	mostRounds = 50
)

// A network finds what flows through a graph under back pressure, which
// [dag.Graph.Flow] leaves out.
type network struct {
	order, sources  []int
	edges           []edge
	inputs, outputs [][]int // edges, by node

	// A window's edges carry what emitted says, and what they would carry is in produced.
	windowed          []bool    // by node
	emitted, produced []float64 // by edge

	// The result of admit.
	in      []float64 // by node
	carried []float64 // by edge
	blocked []bool    // by node: it has more to send than is taken

	// Scratch space.
	rates, low, high, args []float64
}

type edge struct {
	dag.Edge
	from int
}

func newNetwork(g *dag.Graph) *network {
	n := g.Len()
	w := &network{
		order: g.Order(), inputs: make([][]int, n), outputs: make([][]int, n), blocked: make([]bool, n), windowed: make([]bool, n),
		in: make([]float64, n), rates: make([]float64, n), low: make([]float64, n), high: make([]float64, n),
	}
	for e, ed := range g.Edges() {
		from, to := g.Index(ed.From), g.Index(ed.To)
		w.edges = append(w.edges, edge{ed, from})
		w.outputs[from] = append(w.outputs[from], e)
		w.inputs[to] = append(w.inputs[to], e)
	}
	w.carried, w.emitted, w.produced = make([]float64, len(w.edges)), make([]float64, len(w.edges)), make([]float64, len(w.edges))
	for i := range n {
		if len(w.inputs[i]) == 0 {
			w.sources = append(w.sources, i)
		}
	}
	return w
}

// propagate sets in, and w.carried, to what flows if the sources read at the given rates.
func (w *network) propagate(rates, in []float64) error {
	for _, i := range w.order {
		w.args = w.args[:0]
		if len(w.inputs[i]) == 0 {
			w.args = append(w.args, rates[i])
		}
		for _, e := range w.inputs[i] {
			w.args = append(w.args, w.carried[e])
		}
		in[i] = 0
		for _, rate := range w.args {
			in[i] += rate
		}
		for _, e := range w.outputs[i] {
			edge, rate := &w.edges[e], in[i]
			if edge.Func != nil {
				rate = edge.Func.Rate(w.args)
			}
			if !(0 <= rate && rate <= maxRate*maxSpeed) {
				return fmt.Errorf("sim: edge %q -> %q carries %v records a second, want 0 to %v", edge.From, edge.To, rate, maxRate*maxSpeed)
			}
			if w.carried[e] = rate; w.windowed[i] {
				w.carried[e], w.produced[e] = w.emitted[e], rate
			}
		}
	}
	return nil
}

// admit lets every source read as much of what it wants as the capacities allow.
// It raises all sources in proportion until a node saturates, holds those that
// feed that node, and goes on with the rest.
func (w *network) admit(want, capacity []float64) error {
	clear(w.blocked)
	level := 0.0
	for range len(w.sources) {
		full, err := w.raise(&level, want, capacity)
		if err != nil || full < 0 {
			return err
		}
		w.block(full)
		if !slices.ContainsFunc(w.sources, func(i int) bool { return !w.blocked[i] }) {
			break
		}
	}
	return nil
}

// raise lifts the level, the share of its want that each free source reads, as
// far as it can go. It returns the node that stops it, or -1 if it reaches 1. The
// search is by false position, on all nodes at once.
func (w *network) raise(level *float64, want, capacity []float64) (full int, err error) {
	over := func(i int) bool { return w.in[i] > capacity[i]*(1+tolerance) && !w.blocked[i] }
	try := func(level float64) (fits bool, err error) {
		for _, i := range w.sources {
			if !w.blocked[i] {
				w.rates[i] = level * want[i]
			}
		}
		err = w.propagate(w.rates, w.in)
		return !slices.ContainsFunc(w.order, over), err
	}
	lo, hi := *level, 1.0
	if fits, err := try(hi); fits || err != nil {
		return -1, err
	}
	copy(w.high, w.in)
	if fits, err := try(lo); err != nil {
		return -1, err
	} else if !fits { // a throughput function emits without input
		return w.order[slices.IndexFunc(w.order, over)], nil
	}
	copy(w.low, w.in)
	for range mostRounds {
		var part float64
		full, part = w.firstToSaturate(capacity)
		*level = lo + part*(hi-lo)
		fits, err := try(*level)
		switch {
		case err != nil || fits && w.in[full] >= capacity[full]*(1-tolerance):
			return full, err
		case fits:
			lo = *level
			copy(w.low, w.in)
		default:
			hi = *level
			copy(w.high, w.in)
		}
	}
	return full, nil
}

// firstToSaturate returns the node that first reaches its capacity on the
// straight line from w.low to w.high, and after what part of the way.
func (w *network) firstToSaturate(capacity []float64) (node int, part float64) {
	part = 1
	for i, c := range capacity {
		if w.high[i] > c*(1+tolerance) && !w.blocked[i] {
			if p := max(0, (c-w.low[i])/(w.high[i]-w.low[i])); p <= part {
				node, part = i, p
			}
		}
	}
	return node, part
}

// block marks everything upstream of a node.
func (w *network) block(node int) {
	for _, e := range w.inputs[node] {
		if from := w.edges[e].from; !w.blocked[from] {
			w.blocked[from] = true
			w.block(from)
		}
	}
}
