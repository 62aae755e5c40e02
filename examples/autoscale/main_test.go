package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/engine/sim"
)

func defaults() options {
	return options{peak: 100_000, maxTasks: 32, maxLag: 2 * time.Minute, seed: 1}
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheLagLimitIsHeldOnTheSamples(t *testing.T) {
	bare := file(t, "\ufeff"+`{"nodes": [{"name": "a", "partitions": 2}, {"name": "b"}], "edges": [{"from": "a", "to": "b"}]}`)
	for graph, want := range map[string]string{"": "lookup=", "graph.json": "fraud=", bare: "b="} {
		o := defaults()
		o.graph = graph
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, o))
		assert.Regexp(t, `over 2m00s for 0\.\d\d% of the time`, out.String())
		assert.Contains(t, out.String(), want)
		assert.Regexp(t, `its forecast, made an hour before\n +\d+(\.\d+)?k │`, out.String())
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, c := range []struct{ trace, graph, want string }{
		{trace: "minutes,load\n0,0\n1,0\n", want: "every load is zero"},
		{trace: "minutes,load\n0,5\n1,many\n2,5\n", want: "line 3"},
		{graph: "{\n\"nodes\": [,]}", want: "line 2: not JSON"},
		{graph: `{"nodes": [{"name": "a"}], "operators": {"a": {"speed": 1}}}`, want: `unknown field "speed"`},
		{graph: `{"nodes": [{"name": "a"}], "operators": {"b": {"rate": 1}}}`, want: `"b" is not in the graph`},
		{graph: `{"nodes": [{"name": "a"}], "edges": [{"from": "a", "to": "a"}]}`, want: "cycle"},
	} {
		o := defaults()
		if c.trace != "" {
			o.trace = file(t, c.trace)
		} else {
			o.graph = file(t, c.graph)
		}
		assert.ErrorContains(t, run(t.Context(), new(strings.Builder), o), c.want)
	}
}

func FuzzJob(f *testing.F) {
	sample, err := os.ReadFile("graph.json")
	require.NoError(f, err)
	f.Add(string(sample))
	f.Fuzz(func(t *testing.T, text string) {
		cfg := sim.Yahoo()
		var err error
		if cfg.Graph, cfg.Operators, err = decodeJob(strings.NewReader(text)); err != nil || guessSpeeds(cfg, 1000) != nil {
			return
		}
		job, err := sim.NewDataflow(cfg)
		if err != nil {
			return
		}
		if tasks, _ := job.Fewest(0, 10); tasks != nil {
			snap, err := job.Measure(t.Context(), tasks)
			require.NoError(t, err)
			require.NoError(t, cfg.Graph.Check(snap))
		}
	})
}
