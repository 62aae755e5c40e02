package dag

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
)

// maxJSON bounds the text of a graph or a snapshot, in bytes.
const maxJSON = 16 << 20

var errTooLong = errors.New("dag: the JSON is over 16 MiB")

type graphJSON struct {
	Nodes []nodeJSON `json:"nodes"`
	Edges []edgeJSON `json:"edges,omitempty"`
}

type nodeJSON struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions,omitempty"`
	Group      string `json:"group,omitempty"`
}

type edgeJSON struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Share float64   `json:"share,omitempty"`
	Func  *funcJSON `json:"func,omitempty"`
}

type funcJSON struct {
	Kind    string   `json:"kind"`
	Weights []figure `json:"weights"` // so that null is refused, not read as 0
	Limit   float64  `json:"limit,omitempty"`
}

func convert[To, From ~float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

// MarshalJSON writes the graph in this form, where only the names are required:
//
//	{"nodes": [{"name": "read", "partitions": 12, "group": "io"}, {"name": "count"}],
//	 "edges": [{"from": "read", "to": "count", "share": 1,
//	            "func": {"kind": "saturating", "weights": [8], "limit": 50000}}]}
//
// The other kinds are "linear" and "join". A user's own [Func] is an error.
func (g *Graph) MarshalJSON() ([]byte, error) {
	var doc graphJSON
	for _, n := range g.nodes {
		doc.Nodes = append(doc.Nodes, nodeJSON{n.Name, n.Partitions, n.Group})
	}
	for _, e := range g.edges {
		edge := edgeJSON{From: e.From, To: e.To, Share: e.Share}
		if f, ok := e.Func.(formula); ok {
			edge.Func = &funcJSON{f.Kind, convert[figure](f.Weights), f.Limit}
		} else if e.Func != nil {
			return nil, fmt.Errorf("dag: %s: a Func of type %T has no JSON form", e.label(), e.Func)
		}
		doc.Edges = append(doc.Edges, edge)
	}
	return json.Marshal(doc)
}

// UnmarshalJSON reads at most 16 MiB in the form of [Graph.MarshalJSON], and
// validates it as [New] does. People write these files, so a field that is not
// known is an error.
func (g *Graph) UnmarshalJSON(text []byte) error {
	if len(text) > maxJSON {
		return errTooLong
	}
	var doc graphJSON
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&doc); err != nil {
		return fmt.Errorf("dag: reading a graph: %w", err)
	}
	if len(bytes.TrimSpace(text[dec.InputOffset():])) > 0 {
		return errors.New("dag: reading a graph: there is text after its end")
	}
	nodes, edges := make([]Node, len(doc.Nodes)), make([]Edge, len(doc.Edges))
	for i, n := range doc.Nodes {
		nodes[i] = Node{Name: n.Name, Partitions: n.Partitions, Group: n.Group}
	}
	for i, e := range doc.Edges {
		edges[i] = Edge{From: e.From, To: e.To, Share: e.Share}
		if e.Func != nil {
			edges[i].Func = formula{e.Func.Kind, convert[float64](e.Func.Weights), e.Func.Limit}
		}
	}
	read, err := New(nodes, edges)
	if err != nil {
		return err
	}
	*g = *read
	return nil
}

type snapshotJSON struct {
	Span  duration         `json:"span"`
	Gap   duration         `json:"gap,omitempty"`
	Time  time.Time        `json:"time,omitzero"`
	Nodes map[string]Stats `json:"nodes"`
	Edges []EdgeRate       `json:"edges,omitempty"`
	Void  string           `json:"void,omitempty"`
}

// MarshalJSON writes the snapshot with its times as text, such as "1m30s".
func (s Snapshot) MarshalJSON() ([]byte, error) {
	return json.Marshal(snapshotJSON{duration(s.Span), duration(s.Gap), s.Time.UTC(), s.Nodes, s.Edges, s.Void})
}

// UnmarshalJSON reads at most 16 MiB in the form of [Snapshot.MarshalJSON].
func (s *Snapshot) UnmarshalJSON(text []byte) error {
	if len(text) > maxJSON {
		return errTooLong
	}
	var doc snapshotJSON
	if err := json.Unmarshal(text, &doc); err != nil {
		return fmt.Errorf("dag: reading a snapshot: %w", err)
	}
	*s = Snapshot{Span: time.Duration(doc.Span), Gap: time.Duration(doc.Gap), Time: doc.Time, Nodes: doc.Nodes, Edges: doc.Edges, Void: doc.Void}
	return nil
}

type statsJSON struct {
	In           figure `json:"in,omitempty"`
	Out          figure `json:"out,omitempty"`
	Busy         figure `json:"busy,omitempty"`
	MeanBusy     figure `json:"meanBusy,omitempty"`
	BackPressure figure `json:"backPressure,omitempty"`
	Arrival      figure `json:"arrival,omitempty"`
	Backlog      figure `json:"backlog,omitempty"`
	Tasks        int    `json:"tasks,omitempty"`
}

// MarshalJSON writes an unknown figure as null, and leaves out a zero.
func (s Stats) MarshalJSON() ([]byte, error) {
	return json.Marshal(statsJSON{
		figure(s.In), figure(s.Out), figure(s.Busy), figure(s.MeanBusy), figure(s.BackPressure),
		figure(s.Arrival), figure(s.Backlog), s.Tasks,
	})
}

// UnmarshalJSON reads the form of [Stats.MarshalJSON].
func (s *Stats) UnmarshalJSON(text []byte) error {
	var doc statsJSON
	if err := json.Unmarshal(text, &doc); err != nil {
		return err
	}
	*s = Stats{
		In: float64(doc.In), Out: float64(doc.Out),
		Busy: float64(doc.Busy), MeanBusy: float64(doc.MeanBusy), BackPressure: float64(doc.BackPressure),
		Arrival: float64(doc.Arrival), Backlog: float64(doc.Backlog), Tasks: doc.Tasks,
	}
	return nil
}

type edgeRateJSON struct {
	From string `json:"from"`
	To   string `json:"to"`
	Rate figure `json:"rate"`
}

// MarshalJSON writes an unknown rate as null.
func (r EdgeRate) MarshalJSON() ([]byte, error) {
	return json.Marshal(edgeRateJSON{r.From, r.To, figure(r.Rate)})
}

// UnmarshalJSON reads the form of [EdgeRate.MarshalJSON].
func (r *EdgeRate) UnmarshalJSON(text []byte) error {
	var doc edgeRateJSON
	if err := json.Unmarshal(text, &doc); err != nil {
		return err
	}
	*r = EdgeRate{From: doc.From, To: doc.To, Rate: float64(doc.Rate)}
	return nil
}

// A figure is a number whose NaN is null in JSON.
type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(f)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

func (f *figure) UnmarshalJSON(text []byte) error {
	*f = figure(math.NaN()) // which null leaves in place
	return json.Unmarshal(text, (*float64)(f))
}

// A duration is a time.Duration that is text in JSON.
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}
