package flink

import (
	"context"
	"errors"
	"time"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	cursorKind    = "flink.Cursor"
	cursorVersion = 1
)

// A Cursor is how far a job has been observed. The zero value has seen nothing. Saved together
// with the optimizer, it lets a new process finish the window that the old one began. A copy is
// independent of its original.
type Cursor struct {
	job      string
	start    sample // of the open window; without vertices if none is open
	reported int64  // when the last snapshot ended, or 0
}

// Observe returns a snapshot of the time since the cursor, and moves the cursor to its end.
//
// It never waits for a window to fill. Until one has, the error matches [streamopt.ErrNoData] and
// says why; keep the cursor even then, and call again in a while. A restart discards the open
// window, and the time lost is the next snapshot's Gap. A call that reads the counters takes a
// request for each vertex, and pauses half a second for Flink to refresh them.
func (j *Job) Observe(ctx context.Context, c *Cursor) (_ dag.Snapshot, err error) {
	defer named(&err)
	if c == nil {
		return dag.Snapshot{}, errors.New("the cursor is nil")
	}
	return j.observe(ctx, c)
}

func (j *Job) observe(ctx context.Context, c *Cursor) (dag.Snapshot, error) {
	r, err := j.details(ctx)
	if err != nil {
		return dag.Snapshot{}, err
	}
	if c.job != j.id || r.started() > c.start.at || r.Now < c.start.at {
		c.job, c.start = j.id, sample{}
	}
	if float64(r.Now-r.started()) < milliseconds(j.warmup) {
		return dag.Snapshot{}, noData("the job is warming up")
	}
	if c.start.vertices != nil && float64(r.Now-c.start.at) < milliseconds(j.window) {
		return dag.Snapshot{}, noData("the window is not full yet")
	}
	end, err := j.takeSample(ctx, r)
	if err != nil {
		return dag.Snapshot{}, err
	}
	if !end.continues(c.start) {
		c.start = end
		return dag.Snapshot{}, noData("the window has just opened")
	}
	snap, err := j.snapshot(c.start, end)
	if err != nil {
		return dag.Snapshot{}, err
	}
	snap.Time = time.UnixMilli(end.at).UTC()
	if err := j.graph.Check(snap); err != nil {
		c.start = end
		return dag.Snapshot{}, noData("the metrics are implausible: %v", err)
	}
	if c.reported > 0 {
		snap.Gap = time.Duration(min(max(c.start.at-c.reported, 0), maxDuration.Milliseconds())) * time.Millisecond
	}
	c.start, c.reported = end, end.at
	return snap, nil
}

// MarshalBinary returns the cursor in a versioned form, of about 40 bytes for each task.
func (c Cursor) MarshalBinary() ([]byte, error) {
	return state.Marshal(cursorKind, cursorVersion, c.fields)
}

// UnmarshalBinary restores a cursor. One from another job is harmless: it opens a new window.
func (c *Cursor) UnmarshalBinary(data []byte) error {
	var restored Cursor
	if err := state.Unmarshal(data, cursorKind, cursorVersion, restored.fields); err != nil {
		return err
	}
	*c = restored
	return nil
}

func (c *Cursor) fields(codec *state.Codec) {
	codec.String(&c.job)
	codec.Int64(&c.reported)
	codec.Int64(&c.start.at)
	state.Slice(codec, &c.start.vertices, state.MaxCount, func(v *vertexSample) {
		codec.Int64(&v.started)
		for _, p := range []*float64{&v.intake.read, &v.intake.emitted, &v.intake.backlog, &v.intake.clock} {
			codec.Float(p)
		}
		state.Slice(codec, &v.tasks, maxParallelism, func(t *taskSample) {
			for _, p := range []*float64{&t.in, &t.out, &t.busy, &t.blocked, &t.clock} {
				codec.Float(p)
			}
		})
	})
}
