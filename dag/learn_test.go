package dag_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/contract"
)

func learner(t testing.TB, g *dag.Graph) *dag.Learner {
	t.Helper()
	l, err := dag.NewLearner(g)
	require.NoError(t, err)
	return l
}

// traffic returns a snapshot from the In and Out of the nodes a, b, c and so on.
func traffic(rates ...float64) dag.Snapshot {
	s := dag.Snapshot{Span: time.Minute, Nodes: map[string]dag.Stats{}}
	for i := 0; i < len(rates); i += 2 {
		s.Nodes[string(rune('a'+i/2))] = dag.Stats{In: rates[i], Out: rates[i+1]}
	}
	return s
}

// predict returns the rate on each edge for the arrivals at the first nodes.
func predict(t testing.TB, l *dag.Learner, arrival ...float64) []float64 {
	t.Helper()
	g := l.Graph()
	flow, err := g.Flow(append(arrival, make([]float64, g.Len()-len(arrival))...), nil)
	require.NoError(t, err)
	return flow.Edges
}

// requireSound requires that what was learned is a valid graph, and can be saved.
func requireSound(t testing.TB, l *dag.Learner) []byte {
	t.Helper()
	build(t, l.Graph().Nodes(), l.Graph().Edges())
	data, err := l.MarshalBinary()
	require.NoError(t, err)
	return data
}

func TestEdgeRatesFollowFromTheCountsAtTheirEnds(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		edges    string
		snapshot dag.Snapshot
		want     []float64
	}{
		"a split":                    {"a>b a>c", traffic(100, 50, 40, 0, 10, 0), []float64{40, 10}},
		"a copy":                     {"a>b a>c", traffic(100, 50, 50, 0, 50, 0), []float64{50, 50}},
		"a broadcast":                {"a>b", traffic(100, 50, 400, 0), []float64{400}},
		"a diamond":                  {"a>b a>c b>c", traffic(100, 70, 40, 20, 50, 0), []float64{40, 30, 20}},
		"buffers that fill":          {"a>b b>c", traffic(100, 100, 90, 90, 81, 0), []float64{100, 100}},
		"a receiver that is unknown": {"a>b", traffic(100, 50, nan, nan), []float64{50}},
		"a zero that is wrong":       {"a>b b>c", traffic(100, 50, 0, 25, 25, 0), []float64{50, 25}},
		"a source without In":        {"a>b", traffic(0, 100, 100, 0), []float64{100}},
		"a silent output":            {"a>b a>c", traffic(100, 50, 50, 0, 0, 0), []float64{50, 0}},
		"output without input":       {"a>b b>c", traffic(0, 0, 0, 50, 50, 0), []float64{100, 100}},
	} {
		l := learner(t, build(t, nodes("a b c"), links(c.edges)))
		require.NoError(t, l.Observe(c.snapshot), name)
		assert.InDeltaSlice(t, c.want, predict(t, l, 100), 1e-9, name)
	}
}

func TestGivenRatesAndFunctionsWin(t *testing.T) {
	l := learner(t, build(t, nodes("a b c"), []dag.Edge{{From: "a", To: "b"}, {From: "a", To: "c", Func: dag.Linear(3)}}))
	s := traffic(100, 50, 40, 0, 10, 0)
	s.Edges = []dag.EdgeRate{{From: "a", To: "b", Rate: 7}}
	require.NoError(t, l.Observe(s))
	s.Edges, s.Void = nil, "not to be trusted"
	require.NoError(t, l.Observe(s))
	assert.InDeltaSlice(t, []float64{7, 300}, predict(t, l, 100), 1e-9)
}

func union(t testing.TB, steps int, independent bool) *dag.Learner {
	l, rng := learner(t, build(t, nodes("a b c d"), links("a>c b>c c>d"))), rand.New(rand.NewPCG(1, 1))
	for range steps {
		a, b := 100+900*rng.Float64(), 100+900*rng.Float64()
		if !independent {
			b = a
		}
		out := (0.2*a + 3*b) * (1 + 0.01*rng.NormFloat64())
		require.NoError(t, l.Observe(traffic(a, a, b, b, a+b, out, out, 0)))
	}
	return l
}

func TestRegressionFindsAWeightForEachInput(t *testing.T) {
	l := union(t, 300, true)
	assert.InDelta(t, 200, predict(t, l, 1000, 0)[2], 20)
	assert.InDelta(t, 3000, predict(t, l, 0, 1000)[2], 20)
	assert.InDelta(t, 1600, predict(t, union(t, 300, false), 1000, 0)[2], 20, "inputs that move together share one ratio")
}

func TestARatioThatJumpsIsRelearnedAtOnce(t *testing.T) {
	l := learner(t, build(t, nodes("a b"), links("a>b")))
	for _, out := range append(slices.Repeat([]float64{10}, 100), 30, 30) {
		require.NoError(t, l.Observe(traffic(100, out, out, 0)))
	}
	assert.InDelta(t, 30, predict(t, l, 100)[0], 1e-9)
}

func TestOneWildSnapshotIsSoonForgotten(t *testing.T) {
	for _, wild := range []dag.Snapshot{traffic(1e12, 10, 10, 0), traffic(100, 1e12, 1e12, 0), traffic(1e12, 1e12, 1e12, 0)} {
		l := learner(t, build(t, nodes("a b"), links("a>b")))
		for i := range 105 {
			s := traffic(100, 10, 10, 0)
			if i == 100 {
				s = wild
			}
			require.NoError(t, l.Observe(s))
		}
		assert.InDelta(t, 10, predict(t, l, 100)[0], 1e-6)
	}
}

func TestALearnerResumesAlsoOnAnEditedGraph(t *testing.T) {
	l := union(t, 50, true)
	data := requireSound(t, l)
	same := learner(t, build(t, nodes("a b c d"), links("a>c b>c c>d")))
	require.NoError(t, same.UnmarshalBinary(data))
	assert.Equal(t, data, requireSound(t, same))
	assert.Error(t, same.UnmarshalBinary(data[1:]))

	longer := learner(t, build(t, nodes("a b e d c"), links("d>e a>c b>c c>d")))
	require.NoError(t, longer.UnmarshalBinary(data))
	assert.Equal(t, predict(t, l, 10, 20), predict(t, longer, 10, 20)[1:])

	rewired := learner(t, build(t, nodes("a b c d"), links("a>c c>d")))
	require.NoError(t, rewired.UnmarshalBinary(data))
	assert.Equal(t, []float64{10, 10}, predict(t, rewired, 10))
}

func FuzzLearner(f *testing.F) {
	data := requireSound(f, union(f, 5, true))
	f.Add(contract.Body(data))
	f.Fuzz(func(t *testing.T, body []byte) {
		l := union(t, 0, true)
		if l.UnmarshalBinary(contract.Seal(body)) == nil {
			requireSound(t, l)
			require.NoError(t, l.Observe(traffic(1, 1, 2, 2, 3, 4, 4, 0)))
			requireSound(t, l)
		}
	})
}

func TestOutputOfABlockedWindowCountsForWhatItTookBefore(t *testing.T) {
	for pressure, want := range map[float64]float64{1: 50, 0: 0} { // without back pressure it is idle, and a timer emits
		l := learner(t, build(t, []dag.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}, []dag.Edge{{From: "a", To: "b"}, {From: "b", To: "c"}}))
		for range 4 {
			require.NoError(t, l.Observe(traffic(100, 100, 100, 0, 0, 0)))
		}
		flush := traffic(0, 0, 0, 200, 200, 200)
		flush.Nodes["b"] = dag.Stats{Out: 200, BackPressure: pressure}
		require.NoError(t, l.Observe(flush))
		assert.InDelta(t, want, predict(t, l, 100)[1], 2)
	}
}
