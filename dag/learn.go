package dag

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/state"
)

// A Learner fits a [Linear] throughput function to each edge that has no Func, by
// regression on the snapshots of a running job. It weighs the latest 64 snapshots
// most, starts afresh on an edge whose ratio jumps, and learns nothing from an
// idle node. It is for one goroutine at a time.
type Learner struct {
	graph *Graph
	fits  []regression // by edge
}

// NewLearner returns a learner for g that has seen nothing yet.
func NewLearner(g *Graph) (*Learner, error) {
	if g == nil || g.Len() == 0 {
		return nil, errors.New("dag: the graph is nil or has no nodes")
	}
	l := &Learner{graph: g, fits: make([]regression, len(g.edges))}
	for e := range l.fits {
		l.fits[e] = newRegression(g.arity(g.from[e]))
	}
	return l, nil
}

// heldUp is the back pressure from which a node that takes nothing is not idle, but still passing on
// the output for what it took earlier, as a window does.
const heldUp = 0.5

// Observe learns from s. An edge without a rate in s.Edges gets one from the In
// and Out at its ends. If [Graph.Check] finds a fault, that is the error and
// nothing is learned; a void snapshot is passed over.
func (l *Learner) Observe(s Snapshot) error {
	g := l.graph
	if err := g.Check(s); err != nil || s.Void != "" {
		return err
	}
	in, out := g.traffic(s)
	rates := g.edgeRates(s, in, out)
	var inputs []float64
	for i := range g.nodes {
		inputs = inputs[:0]
		for _, e := range g.in[i] {
			inputs = append(inputs, rates[e])
		}
		if len(inputs) == 0 {
			inputs = append(inputs, in[i])
		} else if total := floats.Sum(inputs); total >= minInput && in[i] > 0 {
			floats.Scale(in[i]/total, inputs) // what it took in, not what filled its buffers
		}
		for _, e := range g.out[i] {
			switch {
			case g.edges[e].Func != nil:
			case in[i] == 0 && s.Nodes[g.nodes[i].Name].BackPressure >= heldUp:
				l.fits[e].addLate(rates[e], s.Span.Seconds())
			default:
				l.fits[e].add(inputs, rates[e], s.Span.Seconds())
			}
		}
	}
	return nil
}

// Graph returns the graph with the functions learned so far filled in. Later
// observations do not change it.
func (l *Learner) Graph() *Graph {
	g := *l.graph
	g.edges = slices.Clone(g.edges)
	for e := range g.edges {
		if weights := l.fits[e].weights(); weights != nil && g.edges[e].Func == nil {
			g.edges[e].Func = formula{Kind: linear, Weights: weights}
		}
	}
	return &g
}

// traffic returns each node's In and Out, with NaN for what is unknown.
func (g *Graph) traffic(s Snapshot) (in, out []float64) {
	in, out = make([]float64, len(g.nodes)), make([]float64, len(g.nodes))
	for i, n := range g.nodes {
		stats, ok := s.Nodes[n.Name]
		if !ok {
			stats = Unknown()
		}
		in[i], out[i] = stats.In, stats.Out
	}
	for i := range g.nodes {
		if len(g.in[i]) == 0 && !(in[i] > 0) && out[i] > 0 {
			in[i] = out[i] // some engines count only what a source writes
		}
		// A sole neighbour that saw traffic contradicts a zero.
		if len(g.in[i]) == 1 && in[i] == 0 {
			if from := g.from[g.in[i][0]]; len(g.out[from]) == 1 && out[from] > 0 && out[i] > 0 {
				in[i] = math.NaN()
			}
		}
	}
	return in, out
}

// buffered is the share by which buffers that fill or drain can set the two ends of an
// edge apart. A larger difference means that records are copied on the way.
const buffered = 0.25

// edgeRates returns the rate on each edge, or NaN. Where the engine gave none, it is the
// Out of a sender with no other edge, or else comes from the receiver's In: an Out may or
// may not count a record once for each edge that it is copied to.
func (g *Graph) edgeRates(s Snapshot, in, out []float64) []float64 {
	rates := slices.Repeat([]float64{math.NaN()}, len(g.edges))
	for _, r := range s.Edges {
		rates[g.edge(r.From, r.To)] = r.Rate
	}
	for i, inputs := range g.in {
		rest, sent := in[i], 0.0 // what is left of In, and the Out of the senders it is left to
		for _, e := range inputs {
			sole := len(g.out[g.from[e]]) == 1
			differ := math.Abs(out[g.from[e]]-in[i]) > buffered*in[i]
			if math.IsNaN(rates[e]) && sole && (len(inputs) > 1 || !differ) {
				rates[e] = out[g.from[e]]
			}
			if math.IsNaN(rates[e]) {
				sent += out[g.from[e]]
			} else {
				rest -= rates[e]
			}
		}
		for _, e := range inputs {
			switch {
			case !math.IsNaN(rates[e]):
			case len(inputs) == 1:
				rates[e] = in[i]
			case out[g.from[e]] == 0:
				rates[e] = 0
			default:
				rates[e] = max(0, rest) * (out[g.from[e]] / sent)
			}
		}
	}
	return rates
}

const (
	learnerKind    = "dag.Learner"
	learnerVersion = 1
)

// A savedFit is a regression with the names that say what it is about.
type savedFit struct {
	from, to string
	inputs   []string
	regression
}

func (l *Learner) saved(e int) savedFit {
	g := l.graph
	fit := savedFit{from: g.edges[e].From, to: g.edges[e].To, regression: l.fits[e]}
	for _, in := range g.in[g.from[e]] {
		fit.inputs = append(fit.inputs, g.edges[in].From)
	}
	return fit
}

func fitFields(c *state.Codec, fits *[]savedFit) {
	state.Slice(c, fits, maxEdges, func(f *savedFit) {
		c.String(&f.from)
		c.String(&f.to)
		state.Slice(c, &f.inputs, maxInputs, c.String)
		f.fields(c, max(1, len(f.inputs)))
	})
}

// MarshalBinary returns a snapshot of what has been learned.
func (l *Learner) MarshalBinary() ([]byte, error) {
	fits := make([]savedFit, len(l.fits))
	for e := range fits {
		fits[e] = l.saved(e)
	}
	return state.Marshal(learnerKind, learnerVersion, func(c *state.Codec) { fitFields(c, &fits) })
}

// UnmarshalBinary replaces what has been learned. The snapshot may be of another
// graph: an edge is restored if it is still there and its sender has the same
// inputs, or still has a single one.
func (l *Learner) UnmarshalBinary(data []byte) error {
	restored, err := NewLearner(l.graph)
	if err != nil {
		return err
	}
	var fits []savedFit
	if err := state.Unmarshal(data, learnerKind, learnerVersion, func(c *state.Codec) { fitFields(c, &fits) }); err != nil {
		return err
	}
	for _, fit := range fits {
		if e := l.graph.edge(fit.from, fit.to); e >= 0 {
			if inputs := l.saved(e).inputs; slices.Equal(inputs, fit.inputs) || max(len(inputs), len(fit.inputs)) == 1 {
				restored.fits[e] = fit.regression
			}
		}
	}
	*l = *restored
	return nil
}
