package streamopt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/streamopt/streamopt/internal/parallel"
)

const (
	journalVersion = 2
	// maxLine bounds a line of a journal. A measurement of 10,000 operators takes a tenth of it.
	maxLine = 16 << 20
	// headerStart opens a header and nothing else, so a reader can find one after a torn line.
	headerStart = `{"journal":"streamopt"`
	// checksumFormat closes a line with the CRC-32 of all that stands before it.
	checksumFormat = `,"crc":"%08x"}`
)

// An Event is a call of an optimizer that a journal records.
type Event string

// The events of a journal.
const (
	EventAsk    Event = "ask"
	EventTell   Event = "tell"
	EventReject Event = "reject"
)

// record is a line of a journal: a header, or an event.
type record struct {
	Journal string   `json:"journal,omitempty"`
	Version int      `json:"version,omitempty"`
	Params  []string `json:"params,omitempty"`

	Event       Event           `json:"event,omitempty"`
	Time        time.Time       `json:"time,omitzero"`
	Theta       []float64       `json:"theta,omitempty"`
	N           int             `json:"n,omitempty"`
	Trials      [][]float64     `json:"trials,omitempty"`
	Measurement json.RawMessage `json:"measurement,omitempty"`
	Decision    Decision        `json:"decision,omitzero"`
}

// A Journal is an [Optimizer] that passes every call on to another, and appends those that succeed
// to a history in JSON Lines, each with the time. [Replay], [Audit] and [ReadJournal] read it back.
//
// If the writer fails, the call returns its error although the optimizer has taken the call in.
// The journal stays usable, and loses only that line.
type Journal[M any] struct {
	opt    Optimizer[M]
	w      io.Writer
	headed bool // the last write was whole, and came after a header
	asked  int  // how many proposals have been recorded since the last Tell or Reject
}

// NewJournal returns a journal of opt that writes to w, with one Write for each event. To continue
// a file, open it with os.O_APPEND; its last line may be torn. M must survive JSON.
func NewJournal[M any](opt Optimizer[M], w io.Writer) (*Journal[M], error) {
	if opt == nil || w == nil {
		return nil, errors.New("streamopt: a journal needs an optimizer and a writer")
	}
	return &Journal[M]{opt: opt, w: w}, nil
}

// Ask records the proposal and its decision, once however often it is asked for.
func (j *Journal[M]) Ask() ([]float64, error) {
	theta, err := j.opt.Ask()
	if err != nil || j.asked > 0 {
		return theta, err
	}
	if err := j.write(record{Event: EventAsk, Theta: theta, Decision: j.Decision()}); err != nil {
		return nil, err
	}
	j.asked = 1
	return theta, nil
}

// AskN records the n configurations to have running, once however often they are asked for.
// If the optimizer has no AskN and n is above 1, the error matches [errors.ErrUnsupported].
func (j *Journal[M]) AskN(n int) ([][]float64, error) {
	trials, err := parallel.AskN(j.opt, n)
	if err != nil || j.asked >= n {
		return trials, err
	}
	if err := j.write(record{Event: EventAsk, Theta: trials[0], N: n, Trials: trials, Decision: j.Decision()}); err != nil {
		return nil, err
	}
	j.asked = n
	return trials, nil
}

// Tell records a measurement that the optimizer accepts.
func (j *Journal[M]) Tell(theta []float64, m M) error {
	if err := j.opt.Tell(theta, m); err != nil {
		return err
	}
	j.asked = 0
	text, err := json.Marshal(m)
	if err != nil {
		return fmt.Errorf("streamopt: journal: %w", err)
	}
	return j.write(record{Event: EventTell, Theta: theta, Measurement: text})
}

// Reject records a configuration that cannot run.
func (j *Journal[M]) Reject(theta []float64) error {
	if err := j.opt.Reject(theta); err != nil {
		return err
	}
	j.asked = 0
	return j.write(record{Event: EventReject, Theta: theta})
}

// Best returns the optimizer's Best.
func (j *Journal[M]) Best() ([]float64, bool) { return j.opt.Best() }

// Space returns the optimizer's parameters, or nil if it does not state them.
func (j *Journal[M]) Space() Space { return spaceOf(j.opt) }

// Decision returns the optimizer's decision, or a zero one if it does not explain itself.
func (j *Journal[M]) Decision() Decision { return decisionOf(j.opt) }

// write appends an event. A header goes first whenever the line before may be torn.
func (j *Journal[M]) write(r record) (err error) {
	var text []byte
	if !j.headed {
		text, err = appendLine(text, record{Journal: "streamopt", Version: journalVersion, Params: j.Space().names()})
	}
	if r.Time = time.Now().UTC(); err == nil {
		text, err = appendLine(text, r)
	}
	if err == nil {
		_, err = bytes.NewReader(text).WriteTo(j.w) // which reports a short write
	}
	if j.headed = err == nil; err != nil {
		return fmt.Errorf("streamopt: journal: %w", err)
	}
	return nil
}

func appendLine(text []byte, r record) ([]byte, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	line = line[:len(line)-1] // reopen the object
	if line = fmt.Appendf(line, checksumFormat+"\n", crc32.ChecksumIEEE(line)); len(line) > maxLine {
		return nil, fmt.Errorf("a line of %d bytes exceeds the limit of %d", len(line), maxLine)
	}
	return append(text, line...), nil
}

func (s Space) names() (names []string) {
	for _, p := range s {
		names = append(names, p.Name())
	}
	return names
}
