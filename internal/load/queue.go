package load

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// inFlight is the backlog, as a share of what was read in a snapshot, that a job which keeps
	// up may show.
	inFlight = 0.25
	// unseenLoad is the guess at the load, over what is read, of a saturated job that reports
	// neither its arrivals nor its backlog.
	unseenLoad = 1.5
	// A backlog stands still if it moves by less than stillShare of what was read. If it does so
	// for stillRun snapshots in a job with time to spare, no one can read it.
	stillShare, stillRun = 0.02, 3
)

// A Reading is what a snapshot says of one queue. NaN is unknown.
type Reading struct {
	// Span is the time observed, and Elapsed the time since the last reading. For Down of that
	// time the job stood still, and in the rest it is taken to have run as it did in the span.
	Span, Elapsed, Down float64
	// In and Arrival are the rates out of and into the queue, and Backlog what is left in it.
	In, Arrival, Backlog float64
	// Saturated says that what serves the queue had no time to spare, and Spare that it had.
	// Where that is unknown, neither holds.
	Saturated, Spare bool
}

// A Queue works out what arrived at a node and what waits there, from whichever figures are
// reported. The zero value has seen nothing.
type Queue struct {
	gauge      float64 // the backlog as last reported, or as worked out
	reported   bool    // the last backlog was reported
	unreadable float64 // the part of it that is no work: expired records, commit markers
	still      int     // snapshots in a row in which it has stood still
	lastSeen   float64 // the rate read when there was last time to spare, unless it has been guessed since
	guessed    bool    // the last reading showed neither arrivals nor backlog
}

// ResumeQueue returns a queue that starts from a backlog, which was reported or worked out.
func ResumeQueue(backlog float64, reported bool) Queue {
	return Queue{gauge: backlog, reported: reported}
}

// A Flow is what passed through a queue in one snapshot.
type Flow struct {
	// Arrival is the rate, or NaN if it is unknown.
	Arrival float64
	// Growth is the change of the backlog during the span.
	Growth float64
	// Wait is the backlog at the end, in seconds of arrivals.
	Wait float64
	// Waiting says that records waited at the end, and Backlogged that they did throughout.
	Waiting, Backlogged bool
}

// Observe takes a reading.
func (q *Queue) Observe(r Reading) Flow {
	if math.IsNaN(r.In) {
		return Flow{Arrival: r.Arrival}
	}
	// A backlog of zero may be a field that was left out. It counts once the engine has shown one,
	// or marks another figure as unknown, or the job is at work on a record and finishes none.
	known := q.reported
	q.reported = r.Backlog > 0 || r.Backlog == 0 && (known || math.IsNaN(r.Arrival) || r.In == 0 && r.Saturated)
	q.guessed = !q.reported && !(r.Arrival > 0)
	read, taken, arrival := r.In*r.Span, r.In*(r.Elapsed-r.Down), r.In
	switch {
	case r.Arrival > 0:
		arrival = r.Arrival
	case q.reported && known:
		arrival = max(0, taken+r.Backlog-q.gauge) / r.Elapsed
	case q.guessed:
		arrival = q.guess(r)
	}
	switch {
	case q.reported:
		q.gauge = r.Backlog
	case r.Saturated || !r.Spare && !q.guessed || r.In < (1-inFlight)*arrival:
		q.gauge = min(max(0, q.gauge+arrival*r.Elapsed-taken), MaxRate)
	default:
		q.gauge = 0
	}

	f := Flow{Arrival: arrival, Growth: (arrival - r.In) * r.Span}
	q.unreadable = min(q.unreadable, q.gauge)
	q.still = min(q.still+1, stillRun)
	if !q.reported || !r.Spare || math.Abs(f.Growth) > stillShare*min(read, q.gauge-q.unreadable) {
		q.still = 0
	}
	if q.still == stillRun {
		q.unreadable = q.gauge
	}
	f.Wait = q.Backlog() / max(arrival, MinRate)
	f.Waiting = q.Backlog() > inFlight*read
	f.Backlogged = f.Waiting && q.Backlog()-f.Growth > inFlight*read
	return f
}

// guess returns the arrival rate where only the rate read is known.
func (q *Queue) guess(r Reading) float64 {
	switch {
	case !r.Saturated:
		q.lastSeen = r.In
		return r.In
	case q.lastSeen > 0 && r.In > q.lastSeen && (r.Down > 0 || q.gauge > 0):
		return q.lastSeen // it is working off the backlog of a restart
	}
	q.lastSeen = 0
	return unseenLoad * r.In
}

// Backlog returns the records that wait and can be read.
func (q *Queue) Backlog() float64 {
	if q.still > 0 {
		return 0
	}
	return q.gauge - q.unreadable
}

// Unreadable returns the part of the reported backlog that does not move although the job has
// time to spare.
func (q *Queue) Unreadable() float64 { return q.unreadable }

// Guessed reports whether the last reading showed neither the arrivals nor the backlog.
func (q *Queue) Guessed() bool { return q.guessed }

// Fields moves the queue to or from a snapshot.
func (q *Queue) Fields(c *state.Codec) {
	c.Range(&q.gauge, 0, MaxRate)
	c.Bool(&q.reported)
	c.Range(&q.unreadable, 0, q.gauge)
	c.Count(&q.still)
	c.Range(&q.lastSeen, 0, MaxRate)
	c.Bool(&q.guessed)
}
