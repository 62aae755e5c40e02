package streamopt

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/streamopt/streamopt/internal/parallel"
)

// Replay warm-starts opt with the measurements and rejections of a journal, and returns how many
// it passed on. Any optimizer of the same measurement type will do: parameters are matched by
// name, and their order and bounds may differ. It stops at the first error, which names the line;
// opt keeps what came before it.
func Replay[M any](r io.Reader, opt Optimizer[M]) (int, error) { return replay(r, opt, false) }

// Audit is Replay that also repeats every Ask and AskN, and fails at the first proposal that differs from
// the journal's. Given a new optimizer with the recorded one's Config, on the same platform and
// release, it proves that the decisions follow from the measurements, and rebuilds the state exactly.
func Audit[M any](r io.Reader, opt Optimizer[M]) (int, error) { return replay(r, opt, true) }

func replay[M any](r io.Reader, opt Optimizer[M], audit bool) (passed int, err error) {
	if r == nil || opt == nil {
		return 0, errors.New("streamopt: a replay needs a reader and an optimizer")
	}
	names := spaceOf(opt).names()
	for entry, err := range ReadJournal[M](r) {
		if err != nil {
			return passed, err
		}
		theta, err := reorder(entry.Theta, entry.Params, names)
		switch {
		case err != nil:
		case entry.Event == EventTell:
			err = opt.Tell(theta, entry.Measurement)
		case entry.Event == EventReject:
			err = opt.Reject(theta)
		case audit:
			err = expectAsk(opt, entry, names)
		}
		if err == nil && entry.Event != EventAsk {
			passed++
		} else if err != nil && !errors.Is(err, ErrNoData) {
			return passed, lineError(entry.Line, err)
		}
	}
	return passed, nil
}

// expectAsk repeats the entry's Ask or AskN on an optimizer with the named parameters.
func expectAsk[M any](opt Optimizer[M], entry Entry[M], names []string) error {
	recorded := entry.Trials
	if entry.N == 0 {
		recorded = [][]float64{entry.Theta}
	}
	trials, err := parallel.AskN(opt, max(entry.N, 1))
	if err != nil {
		return err
	}
	if len(trials) != len(recorded) {
		return fmt.Errorf("the optimizer asks for %d configurations, but the journal has %d", len(trials), len(recorded))
	}
	for i, theta := range trials {
		want, err := reorder(recorded[i], entry.Params, names)
		if err != nil {
			return err
		}
		if !slices.Equal(theta, want) {
			return fmt.Errorf("the optimizer asks for %v, but the journal has %v", theta, want)
		}
	}
	return nil
}

// reorder takes theta from the order of one list of names to that of another, if both are known.
func reorder(theta []float64, from, to []string) ([]float64, error) {
	if from == nil || to == nil || slices.Equal(from, to) {
		return theta, nil
	}
	values := make(map[string]float64, len(from))
	for i, name := range from {
		values[name] = theta[i]
	}
	out := make([]float64, len(to))
	for i, name := range to {
		v, ok := values[name]
		if !ok || len(from) != len(to) {
			return nil, fmt.Errorf("the journal has the parameters %q, but the optimizer has %q", from, to)
		}
		out[i] = v
	}
	return out, nil
}
