package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/csvfile"
)

// sampleTrace is a made-up week, with a rush on Thursday morning.
//
//go:embed trace.csv
var sampleTrace []byte

// A trace is a load of some length.
type trace struct {
	load   sim.Load
	length time.Duration
	peak   float64
	peakAt time.Duration
}

// readTrace reads the named file, or the sample, and scales it to a peak other than zero.
func readTrace(path string, peak float64) (trace, error) {
	table, err := readTable(path)
	if err != nil {
		return trace{}, err
	}
	at, rates, err := table.Trace()
	if err != nil {
		return trace{}, err
	}
	top := slices.Max(rates)
	if top == 0 {
		return trace{}, fmt.Errorf("%s: every load is zero", path)
	}
	if peak > 0 {
		for i := range rates {
			rates[i] = rates[i] / top * peak
		}
	}
	load, err := sim.Trace(at, rates)
	return trace{load, at[len(at)-1], slices.Max(rates), at[floats.MaxIdx(rates)]}, err
}

func readTable(path string) (*csvfile.Table, error) {
	if path == "" {
		return csvfile.Read("trace.csv", bytes.NewReader(sampleTrace))
	}
	return csvfile.ReadFile(path)
}

// readJob returns the Yahoo benchmark, with the graph in the named file if there is one.
func readJob(path string, peak float64) (sim.DataflowConfig, error) {
	cfg := sim.Yahoo()
	if path == "" {
		return cfg, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return cfg, err
	}
	defer io.Closer(f).Close()
	if cfg.Graph, cfg.Operators, err = decodeJob(f); err == nil {
		err = guessSpeeds(cfg, peak)
	}
	if err != nil {
		return cfg, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// decodeJob reads the JSON of a dag.Graph, which may also have the speeds of
// its operators, as graph.json does.
func decodeJob(r io.Reader) (*dag.Graph, map[string]sim.Operator, error) {
	const maxBytes = 16 << 20
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(text) > maxBytes {
		return nil, nil, fmt.Errorf("larger than %d MiB", maxBytes>>20)
	}
	var file struct {
		Nodes     json.RawMessage         `json:"nodes"`
		Edges     json.RawMessage         `json:"edges"`
		Operators map[string]sim.Operator `json:"operators,omitempty"`
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if syntax := (*json.SyntaxError)(nil); errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return nil, nil, fmt.Errorf("line %d: not JSON: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
	}
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&file); err != nil {
		return nil, nil, err
	}
	operators := file.Operators
	if file.Operators = nil; operators == nil {
		operators = map[string]sim.Operator{}
	}
	graph := new(dag.Graph)
	if text, err = json.Marshal(file); err == nil {
		err = json.Unmarshal(text, graph)
	}
	return graph, operators, err
}

// guessSpeeds gives each node without a rate one at which the peak takes about six tasks.
func guessSpeeds(cfg sim.DataflowConfig, peak float64) error {
	const tasks = 6
	flow, err := cfg.Graph.Flow(slices.Repeat([]float64{peak}, cfg.Graph.Len()), nil)
	if err != nil {
		return err
	}
	for i, node := range cfg.Graph.Nodes() {
		if op := cfg.Operators[node.Name]; op.Rate == 0 {
			op.Rate = max(flow.In[i], 1) / (tasks - 0.5)
			if node.Partitions > 0 {
				op.Rate *= max(1, tasks/float64(node.Partitions))
			}
			cfg.Operators[node.Name] = op
		}
	}
	return nil
}
