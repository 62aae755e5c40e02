package streamopt

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"regexp"
	"slices"
	"time"
)

// An Entry is one event of a journal.
type Entry[M any] struct {
	_ [0]func()

	Line        int // counted from 1
	Event       Event
	Time        time.Time
	Params      []string // the names of Theta's values, if the optimizer stated them
	Theta       []float64
	Measurement M        // of a tell
	Decision    Decision // of an ask

	// N and Trials are the argument and the answer of an ask by AskN, whose Theta is the first trial.
	N      int
	Trials [][]float64
}

// ReadJournal yields the events of a journal in order. A line torn by a crash is passed over,
// whether it is the last or a later Journal has appended to it. Any other damage yields an error
// that names the line; the caller may stop there or read on.
func ReadJournal[M any](r io.Reader) iter.Seq2[Entry[M], error] {
	return func(yield func(Entry[M], error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, 2*maxLine) // a torn line, and the header that follows it
		lines.Split(scanWholeLines)
		var d journalDecoder[M]
		for d.line = 1; lines.Scan(); d.line++ {
			for text, whole := range splitTorn(lines.Bytes()) {
				if !whole && !json.Valid(text) {
					continue
				}
				entry, err := d.decode(text)
				if err != nil {
					err = lineError(d.line, err)
				}
				if (err != nil || entry.Event != "") && !yield(entry, err) {
					return
				}
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Entry[M]{}, lineError(d.line, fmt.Errorf("it exceeds the limit of %d bytes", maxLine)))
		} else if err != nil {
			yield(Entry[M]{}, lineError(d.line, err))
		}
	}
}

func lineError(line int, err error) error {
	return fmt.Errorf("streamopt: journal line %d: %w", line, err)
}

// scanWholeLines is bufio.ScanLines that keeps the line's end, which tells a whole line from a torn one.
func scanWholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// splitTorn yields the records on a line, and whether each was written to its end.
// There are several only where a writer began afresh after a torn one.
func splitTorn(line []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		rest := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		for whole := json.Valid(rest); !whole && len(rest) > 0; {
			i := bytes.Index(rest[1:], []byte(headerStart)) + 1
			if i == 0 {
				break
			}
			if !yield(rest[:i], false) {
				return
			}
			rest = rest[i:]
		}
		// What does not even begin as a record is damage, not a tear; zeros are what a power cut leaves.
		if len(rest) > 0 {
			yield(rest, bytes.HasSuffix(line, []byte("\n")) || rest[0] != '{' && rest[0] != 0)
		}
	}
}

type journalDecoder[M any] struct {
	line   int
	header record
}

// decode returns the event in text, or a zero entry for a header.
func (d *journalDecoder[M]) decode(text []byte) (Entry[M], error) {
	var r record
	if err := json.Unmarshal(text, &r); err != nil {
		return Entry[M]{}, fmt.Errorf("it is damaged: %w", err)
	}
	if err := verifyChecksum(text); err != nil {
		return Entry[M]{}, err
	}
	if r.Journal == "streamopt" {
		d.header = r
	}
	switch {
	case d.header.Version < 1:
		return Entry[M]{}, errors.New("a journal must begin with a header that gives its version")
	case d.header.Version > journalVersion:
		return Entry[M]{}, fmt.Errorf("it has version %d, newer than this release's %d; upgrade streamopt", d.header.Version, journalVersion)
	case r.Journal == "streamopt":
		return Entry[M]{}, nil
	case r.Event != EventAsk && r.Event != EventTell && r.Event != EventReject:
		return Entry[M]{}, fmt.Errorf("unknown event %q", r.Event)
	case len(r.Theta) == 0 || d.header.Params != nil && len(r.Theta) != len(d.header.Params):
		return Entry[M]{}, fmt.Errorf("theta has %d values for %d parameters", len(r.Theta), len(d.header.Params))
	}
	entry := Entry[M]{Line: d.line, Event: r.Event, Time: r.Time, Params: slices.Clone(d.header.Params), Theta: r.Theta, Decision: r.Decision}
	if r.Event == EventAsk {
		if err := r.checkTrials(); err != nil {
			return Entry[M]{}, err
		}
		entry.N, entry.Trials = r.N, r.Trials
	}
	if r.Event == EventTell {
		if r.Measurement == nil || string(r.Measurement) == "null" {
			return Entry[M]{}, errors.New("it has no measurement")
		}
		if err := json.Unmarshal(r.Measurement, &entry.Measurement); err != nil {
			return Entry[M]{}, fmt.Errorf("measurement: %w", err)
		}
	}
	return entry, nil
}

func (r record) checkTrials() error {
	if len(r.Trials) > r.N || r.N > 0 && len(r.Trials) == 0 {
		return fmt.Errorf("it has %d trials, but n is %d", len(r.Trials), r.N)
	}
	for i, trial := range r.Trials {
		if len(trial) != len(r.Theta) {
			return fmt.Errorf("trial %d has %d values for %d parameters", i, len(trial), len(r.Theta))
		}
	}
	return nil
}

var (
	checksumPattern = regexp.MustCompile(`^,"crc":".{8}"}$`)
	checksumLength  = len(fmt.Sprintf(checksumFormat, 0))
)

// verifyChecksum accepts a line without a checksum, so that other programs can write journals.
func verifyChecksum(text []byte) error {
	end := max(0, len(text)-checksumLength)
	if checksumPattern.Match(text[end:]) && string(text[end:]) != fmt.Sprintf(checksumFormat, crc32.ChecksumIEEE(text[:end])) {
		return errors.New("it is damaged: the checksum does not match")
	}
	return nil
}
