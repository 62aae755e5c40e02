package dragster

import (
	"math"

	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

// readVersion1 reads the first format. Its bounds are literals, as they can never change. The
// figures that it passes over concern the last few snapshots only, and the next few replace them.
func (v *saved) readVersion1(s *state.Codec) {
	var meters []meterV1
	state.Slice(s, &v.records, state.MaxCount, func(r *record) { meters = append(meters, readRecordV1(s, r)) })
	s.Range(&v.clock.span, 0, 1e12)
	s.Finite(&v.configuredBudget)
	s.Finite(&v.budget)
	s.Bytes(&v.learner)
	state.Slice(s, &v.clock.restarts, 5, func(t *float64) { s.Range(t, 0, 1e12) })

	var atCeiling float64
	var ceilingTries int
	v.bars.freezes, v.bars.changes = readPeriodsV1(s), readPeriodsV1(s)
	s.Range(&v.bars.pause.Left, 0, 1e12)
	s.Range(&atCeiling, 0, 1e12)
	s.Range(new(float64), 0, 1e12) // output forgone under a limit
	s.Int(&v.bars.pause.Failures, 0, 3)
	s.Int(&ceilingTries, 0, 3)
	s.Bytes(&v.multiplier)
	for i, m := range meters {
		var retry change.Backoff
		if m.flatAt > 0 { // the first wait was 200 minutes at the default price
			retry = change.Backoff{Left: max(0, math.Ldexp(12_000, ceilingTries)-atCeiling), Failures: ceilingTries + 1}
		}
		v.records[i].node.Capacity = capacity.Resume(m.cells, m.noise, m.full == 1, m.flatAt, retry)
	}

	p := &v.proposal
	params, sources := v.counts()
	s.Int((*int)(&p.verdict.Reason), 0, 12)
	s.Int((*int)(&p.verdict.Limit), 0, 11)
	s.Bool(&p.asked)
	s.Bool(&v.exhausted)
	s.Int(&p.ignored, 0, 3)
	p.rejected.Fields(s, params)

	// Of the stretches in which a cheaper allocation would have done, the first is the longest.
	type stretch struct {
		seconds float64
		peaks   []float64
	}
	var stretches []stretch
	state.Slice(s, &stretches, 12, func(t *stretch) {
		s.Range(new(float64), 0, math.MaxFloat64) // that allocation's cost
		s.Range(&t.seconds, 0, 1e12)
		state.Slice(s, &t.peaks, sources, func(r *float64) { s.Range(r, 0, 1e18) })
		if len(t.peaks) != sources {
			s.Failf("it has %d peak loads for %d sources", len(t.peaks), sources)
		}
	})
	if len(stretches) > 0 {
		v.joint.Surplus.Seconds, v.joint.Surplus.Peaks = stretches[0].seconds, stretches[0].peaks
	}
	s.Bytes(&v.joint.Solver)
	state.Slice(s, &v.joint.Units, len(v.records), func(r *float64) { s.Range(r, 1e-9, 1e18) })
	if len(v.joint.Units) != len(v.records) {
		v.joint.Units = nil
	}
	s.Count(&v.joint.Round)
}

// A meterV1 is what the first format held of an operator's capacity.
type meterV1 struct {
	cells  capacity.Cells
	noise  float64
	full   float64 // the busy time shown when saturated
	flatAt int
}

func readRecordV1(s *state.Codec, r *record) (m meterV1) {
	s.String(&r.name)
	state.Slice(s, &r.knobs, 4, s.String)
	setting := func(t *layout.Setting) {
		s.Int(&t.Tasks, 1, 1<<15)
		for k := range r.knobs {
			s.Range(&t.Knobs[k], 1e-9, 1e15)
		}
	}
	setting(&r.running)
	setting(&r.advice)
	traffic := &r.node.Traffic
	s.Range(&traffic.In, 0, 1e18)
	s.Range(&traffic.Skew, 0, 1e18)

	state.Slice(s, (*[]capacity.Cell)(&m.cells), 16, func(c *capacity.Cell) {
		setting(&c.Setting)
		s.Range(&c.Mean, -60, 60)
		s.Range(&c.Samples, 1, 1e18)
		s.Range(&c.Idle, 0, 1)
		s.Bool(&c.Stale)
		c.Age = capacity.LongAgo
	})
	s.Range(&m.noise, 3e-4, 1)
	s.Range(&m.full, 1e-4, 1)
	s.Range(new(float64), 0, 5.5) // the evidence for a rise of speed,
	s.Range(new(float64), 0, 5.5) // and for a fall
	s.Int(&m.flatAt, 0, 1<<15)
	s.Int(new(int), 0, 10) // samples left after a change of speed,
	s.Int(new(int), 0, 5)  // and of a warm-up
	s.Float(new(float64))  // the last of those
	s.Bool(&r.source)
	if !r.source {
		return m
	}

	var level, trend, noise float64
	var samples int
	var reported bool
	s.Range(&traffic.Arrival, 0, 1e18)
	s.Range(&level, 0, 1e18)
	s.Range(&traffic.Backlog, 0, 1e18)
	s.Range(&trend, -1e18, 1e18)
	s.Range(&noise, 0, 1)
	s.Int(&samples, 0, 50)
	s.Int(new(int), 0, 50) // snapshots in a row with a backlog
	s.Bool(&reported)
	s.Bool(new(bool)) // whether it was stuck
	r.node.Queue, r.node.Load = load.ResumeQueue(traffic.Backlog, reported), load.Resume(level, trend, noise, samples)
	r.node.Load.SetExpected(readPeriodsV1(s))
	return m
}

func readPeriodsV1(s *state.Codec) (periods []load.Period) {
	state.Slice(s, &periods, 1000, func(p *load.Period) {
		s.Range(&p.From, 0, 1e12)
		s.Range(&p.To, 0, 1e12)
		s.Range(&p.Rate, 0, 1e18)
	})
	return periods
}
