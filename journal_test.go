package streamopt_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/spsa"
)

var plane = streamopt.Space{streamopt.Float("x", 0, 1), streamopt.Int("n", 1, 9)}

func newSPSA(space streamopt.Space, seed uint64) *spsa.Optimizer {
	return contract.Must(spsa.New(space, spsa.Config{Seed: seed}))
}

// record journals n proposals, of which the third is rejected: 2n events after a header.
func record(t testing.TB, opt streamopt.Optimizer[float64], n int) []byte {
	var out bytes.Buffer
	journal := contract.Must(streamopt.NewJournal(opt, &out))
	for i := range n {
		contract.Must(journal.Ask())
		if theta := contract.Must(journal.Ask()); i == 2 {
			require.NoError(t, journal.Reject(theta))
		} else {
			require.NoError(t, journal.Tell(theta, theta[0]*theta[0]+theta[1]))
		}
	}
	return out.Bytes()
}

func read(data []byte) (entries []streamopt.Entry[float64], errs []error) {
	for entry, err := range streamopt.ReadJournal[float64](bytes.NewReader(data)) {
		if err != nil {
			errs = append(errs, err)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries, errs
}

func TestAuditRebuildsTheStateAndCatchesAnotherOptimizer(t *testing.T) {
	opt := newSPSA(plane, 1)
	data := record(t, opt, 20)
	for line := range bytes.Lines(data) {
		require.True(t, json.Valid(line))
	}
	twin := newSPSA(plane, 1)
	n, err := streamopt.Audit(bytes.NewReader(data), twin)
	require.NoError(t, err)
	assert.Equal(t, 20, n)
	assert.Equal(t, contract.Must(opt.MarshalBinary()), contract.Must(twin.MarshalBinary()))

	_, err = streamopt.Audit(bytes.NewReader(data), &counter{})
	assert.ErrorContains(t, err, "line 2: the optimizer asks for [0]")
}

func TestReplayMatchesParametersByName(t *testing.T) {
	data := record(t, newSPSA(plane, 1), 6)
	entries, _ := read(data)
	last := entries[len(entries)-1].Theta

	swapped := newSPSA(streamopt.Space{streamopt.Int("n", 0, 99), plane[0]}, 2)
	n, err := streamopt.Replay(bytes.NewReader(data), swapped)
	require.NoError(t, err)
	assert.Equal(t, 6, n)
	assert.Equal(t, []float64{last[1], last[0]}, swapped.Estimate())

	_, err = streamopt.Replay(bytes.NewReader(data), newSPSA(plane[:1], 1))
	assert.ErrorContains(t, err, `line 2: the journal has the parameters ["x" "n"]`)
}

func TestTornLineLosesOnlyItselfEvenWhenAppendedTo(t *testing.T) {
	data, more := record(t, newSPSA(plane, 1), 2), record(t, newSPSA(plane, 2), 1)
	for cut := range len(data) {
		// A line that lacks only its end is whole.
		want := max(0, bytes.Count(data[:cut+1], []byte("\n"))-1)
		entries, errs := read(data[:cut])
		require.Empty(t, errs, "cut at %d", cut)
		require.Len(t, entries, want, "cut at %d", cut)

		entries, errs = read(slices.Concat(data[:cut], more))
		require.Empty(t, errs, "cut at %d", cut)
		require.Len(t, entries, want+2, "cut at %d", cut)
	}
}

func TestDamageIsNamedByLineOrHarmless(t *testing.T) {
	data := record(t, newSPSA(plane, 1), 3)
	want, _ := read(data)
	lines := slices.Collect(bytes.Lines(data))
	start := len(lines[0]) + len(lines[1])
	for i := range lines[2] {
		damaged := slices.Clone(data)
		damaged[start+i] ^= 1
		if entries, errs := read(damaged); len(errs) == 0 {
			require.Equal(t, want, entries, "byte %d", i)
		} else {
			require.ErrorContains(t, errs[0], "line 3:")
			require.Equal(t, want[len(want)-1].Theta, entries[len(entries)-1].Theta, "reading goes on")
		}
	}
}

// flaky writes half of its second write, and fails.
type flaky struct {
	out    bytes.Buffer
	writes int
}

func (w *flaky) Write(p []byte) (int, error) {
	if w.writes++; w.writes == 2 {
		n, _ := w.out.Write(p[:len(p)/2])
		return n, io.ErrClosedPipe
	}
	return w.out.Write(p)
}

func TestJournalOutlivesAFailedWrite(t *testing.T) {
	var w flaky
	journal := contract.Must(streamopt.NewJournal(&counter{}, &w))
	require.NoError(t, journal.Tell([]float64{1}, 1))
	require.ErrorIs(t, journal.Tell([]float64{2}, 2), io.ErrClosedPipe)
	require.ErrorIs(t, journal.Tell([]float64{2}, -1), streamopt.ErrNoData)
	require.NoError(t, journal.Tell([]float64{3}, 3))
	var c counter
	contract.Must(streamopt.Replay(&w.out, &c))
	assert.Equal(t, []float64{1, 3}, c.told)
}

func TestUnsoundJournalIsRefusedWithTheCause(t *testing.T) {
	const header = `{"journal":"streamopt","version":1,"params":["x"]}` + "\n"
	for want, text := range map[string]string{
		"line 1: it has version 3, newer":     `{"journal":"streamopt","version":3}`,
		"line 1: a journal must begin":        `{"event":"reject","theta":[1]}`,
		"line 1: it is damaged":               "x,cost",
		`line 2: unknown event "dance"`:       header + `{"event":"dance"}`,
		"line 2: theta has 2 values for 1":    header + `{"event":"reject","theta":[1,2]}`,
		"line 2: it has 0 trials, but n is 2": header + `{"event":"ask","theta":[1],"n":2}`,
		"line 2: trial 1 has 0 values":        header + `{"event":"ask","theta":[1],"n":2,"trials":[[1],[]]}`,
		"line 3: it has no measurement":       header + "\r\n" + `{"event":"tell","theta":[1]}`,
		"line 2: measurement: json: cannot":   header + `{"event":"tell","theta":[1],"measurement":{}}`,
		"line 2: it exceeds the limit":        header + strings.Repeat("x", 33<<20),
	} {
		_, err := streamopt.Replay(strings.NewReader(text), &counter{})
		assert.ErrorContains(t, err, want)
	}
}

// The file is kept as released: every later release must read it.
func TestJournalOfVersion1Opens(t *testing.T) {
	entries, errs := read(contract.Must(os.ReadFile("testdata/journal-v1.jsonl")))
	require.Empty(t, errs)
	require.Len(t, entries, 8)
	assert.Equal(t, "probe", entries[0].Decision.Reason)
	assert.Equal(t, streamopt.EventReject, entries[5].Event)
	last := entries[7]
	assert.Equal(t, []string{"x", "n"}, last.Params)
	assert.InDelta(t, last.Theta[0]*last.Theta[0]+last.Theta[1], last.Measurement, 1e-12)
	assert.Equal(t, 9, last.Line)
	assert.Equal(t, 2026, last.Time.Year())
}

func FuzzJournal(f *testing.F) {
	data := record(f, newSPSA(plane, 1), 3)
	f.Add(data)
	f.Add(slices.Concat(data[:150], data))
	f.Add([]byte(`{"journal":"streamopt","version":1,"params":["n","x"]}` + "\n" + `{"event":"tell","theta":[1,2],"measurement":3}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		opt := newSPSA(plane, 1)
		if _, err := streamopt.Replay(bytes.NewReader(data), opt); err != nil {
			require.ErrorContains(t, err, "journal line ")
		}
		require.True(t, plane.Contains(contract.Must(opt.Ask())))
	})
}
