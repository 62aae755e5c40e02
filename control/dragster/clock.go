package dragster

import (
	"slices"
	"time"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

// restartsKept is how many restart times their median is taken over. Snapshots rely on it.
const restartsKept = 5

// A clock tells the time by the snapshots, and times the restarts. Its figures are in seconds.
type clock struct {
	span     float64   // of the last snapshot, or 0 before the first
	last     time.Time // its end, if it gave one
	restarts []float64 // the latest
}

func (c *clock) started() bool { return c.span > 0 }

// advance takes a snapshot that followed a change or did not, and returns the time since the last.
// A Time that does not move on, as after a clock was set back, is no guide.
func (c *clock) advance(s dag.Snapshot, changed bool) (elapsed float64) {
	c.span, elapsed = s.Span.Seconds(), s.Span.Seconds()+s.Gap.Seconds()
	timed := !c.last.IsZero() && s.Time.After(c.last)
	if timed {
		elapsed = s.Time.Sub(c.last).Seconds()
	}
	if changed && (s.Gap > 0 || timed && elapsed < 2*c.span) { // after longer, the controller may have been down
		restart := s.Gap.Seconds()
		if restart == 0 {
			restart = max(0, elapsed-c.span)
		}
		c.restarts = append(c.restarts[max(0, len(c.restarts)+1-restartsKept):], restart)
	}
	if s.Time.IsZero() && !c.last.IsZero() {
		c.last = c.last.Add(s.Span).Add(s.Gap)
	} else {
		c.last = s.Time
	}
	return elapsed
}

// restartTime returns the time for which a change is expected to stop the job.
func (c *clock) restartTime(cfg Config) float64 {
	times := slices.Clone(c.restarts)
	if len(times) < restartsKept {
		times = append(times, cfg.RestartTime.Seconds())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func (c *clock) fields(s *state.Codec) {
	s.Range(&c.span, 0, load.MaxSeconds)
	seconds, nanoseconds := c.last.Unix(), c.last.Nanosecond()
	s.Int64(&seconds)
	s.Int(&nanoseconds, 0, int(time.Second)-1)
	if s.Reading() {
		c.last = time.Unix(seconds, int64(nanoseconds))
	}
	state.Slice(s, &c.restarts, restartsKept, func(t *float64) { s.Range(t, 0, load.MaxSeconds) })
}
