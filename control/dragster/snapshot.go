package dragster

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/reject"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	snapshotKind    = "dragster"
	snapshotVersion = 1
)

// MarshalBinary returns a snapshot of all that the controller has learned and decided.
func (c *Controller) MarshalBinary() ([]byte, error) {
	return state.Marshal(snapshotKind, snapshotVersion, c.fields)
}

// UnmarshalBinary restores a snapshot. The receiver's Config and graph win. If the graph
// has been edited, each operator with the same name and knobs keeps what was learned
// about it, and a pending proposal is dropped. A snapshot with no such operator is
// refused.
func (c *Controller) UnmarshalBinary(data []byte) error {
	fresh, err := blank(c.graph, c.cfg, c.Layout)
	if err != nil {
		return err
	}
	if err := state.Unmarshal(data, snapshotKind, snapshotVersion, fresh.fields); err != nil {
		return err
	}
	fresh.off = c.off
	for i := range fresh.curves {
		fresh.curves[i].fit(&fresh.meters[i])
	}
	fresh.reconsider()
	*c = *fresh
	return nil
}

// A record is the saved state of one operator.
type record struct {
	name            string
	knobs           []string
	source          bool
	running, advice layout.Setting
	traffic         traffic
	meter           meter
	load            load
}

func (c *Controller) records() []record {
	records := make([]record, len(c.Ops))
	for i, o := range c.Ops {
		r := record{name: o.Name, source: o.Source, running: c.running[i], advice: c.running[i], traffic: c.traffic[i], meter: c.meters[i]}
		for _, knob := range o.Knobs {
			r.knobs = append(r.knobs, knob.Name)
		}
		if c.advice != nil {
			r.advice = c.advice[i]
		}
		records[i] = r
	}
	for k, i := range c.Sources {
		records[i].load = c.loads[k]
	}
	return records
}

// adopt takes over the records of the operators that c has too. It returns how many
// there are, and whether the two lists of operators are the same.
func (c *Controller) adopt(records []record) (shared int, same bool) {
	own := c.records()
	same = len(records) == len(own)
	for at, r := range records {
		i := c.graph.Index(r.name)
		if i < 0 || !slices.Equal(r.knobs, own[i].knobs) {
			same = false
			continue
		}
		shared, same = shared+1, same && i == at && r.source == own[i].source
		c.running[i], c.advice[i], c.traffic[i], c.meters[i] = r.running, r.advice, r.traffic, r.meter
		if k, ok := slices.BinarySearch(c.Sources, i); ok && r.source {
			c.loads[k] = r.load
		}
	}
	return shared, same
}

func (c *Controller) fields(s *state.Codec) {
	records := c.records()
	state.Slice(s, &records, state.MaxCount, func(r *record) { r.fields(s) })
	s.Range(&c.span, 0, maxSeconds)
	c.budgetFields(s)
	s.Nested(c.learner)
	state.Slice(s, &c.restarts, restartsKept, func(t *float64) { s.Range(t, 0, maxSeconds) })
	c.timers.fields(s)
	s.Nested(c.dual)

	// What follows is tied to the list of operators, so it is read into a stand-in.
	joint := c.joint(s)
	joint.fields(s, records)
	if !s.Reading() || !s.OK() {
		return
	}
	switch shared, same := c.adopt(records); {
	case shared == 0:
		s.Failf("it is of another job: none of its %d operators is in the graph with the same knobs", len(records))
	case same:
		c.setJoint(s, joint)
	default:
		c.hold(verdict{reason: warmUp})
	}
	if c.span == 0 {
		c.running = c.Allocation(c.cfg.Start)
	}
}

// budgetFields moves the budget in force, which gives way to an edited Config.
func (c *Controller) budgetFields(s *state.Codec) {
	configured, budget := c.cfg.Budget, c.budget
	s.Finite(&configured)
	if s.Finite(&budget); configured == c.cfg.Budget && checkBudget(c.Layout, budget) == nil {
		c.budget = budget
	}
}

// joint is the state that concerns all operators together.
type joint struct {
	verdict          verdict
	asked, exhausted bool
	ignored          int
	rejected         reject.Set
	surplus          surplus
	solver           []byte
	units            []float64
	round            int
}

func (c *Controller) joint(s *state.Codec) *joint {
	j := &joint{verdict: c.verdict, asked: c.asked, exhausted: c.advice == nil, ignored: c.ignored, rejected: c.rejected, surplus: c.surplus}
	if p := c.published; p != nil {
		solver, err := p.solver.MarshalBinary()
		if j.solver, j.units, j.round = solver, p.units, p.round; err != nil {
			s.Failf("%w", err)
		}
	}
	return j
}

func (c *Controller) setJoint(s *state.Codec, j *joint) {
	c.verdict, c.asked, c.ignored, c.rejected, c.surplus = j.verdict, j.asked, j.ignored, j.rejected, j.surplus
	if j.exhausted || c.rejected.Has(c.Theta(c.advice)) {
		c.advice = nil
	}
	if p := c.published; p != nil && len(j.units) == len(c.Ops) {
		p.units, p.round = j.units, j.round
		if err := p.solver.UnmarshalBinary(j.solver); err != nil {
			s.Failf("%w", err)
		}
	}
}

func (j *joint) fields(s *state.Codec, records []record) {
	params, sources := len(records), 0
	for _, r := range records {
		if params += len(r.knobs); r.source {
			sources++
		}
	}
	s.Int((*int)(&j.verdict.reason), 0, len(reasons)-1)
	s.Int((*int)(&j.verdict.limit), 0, len(limits)-1)
	s.Bool(&j.asked)
	s.Bool(&j.exhausted)
	s.Int(&j.ignored, 0, reject.Patience)
	j.rejected.Fields(s, params)
	state.Slice(s, (*[]spell)(&j.surplus), maxSpells, func(sp *spell) {
		s.Range(&sp.cost, 0, math.MaxFloat64)
		s.Range(&sp.seconds, 0, maxSeconds)
		if state.Slice(s, &sp.peaks, sources, func(r *float64) { s.Range(r, 0, maxRate) }); len(sp.peaks) != sources {
			s.Failf("it has %d peak loads for %d sources", len(sp.peaks), sources)
		}
	})
	s.Bytes(&j.solver)
	state.Slice(s, &j.units, len(records), func(r *float64) { s.Range(r, minRate, maxRate) })
	s.Count(&j.round)
}

func (r *record) fields(s *state.Codec) {
	s.String(&r.name)
	state.Slice(s, &r.knobs, layout.MaxKnobs, s.String)
	settingFields(&r.running, s, len(r.knobs))
	settingFields(&r.advice, s, len(r.knobs))
	for _, x := range [...]*float64{&r.traffic.in, &r.traffic.skew} {
		s.Range(x, 0, maxRate)
	}
	r.meter.fields(s, len(r.knobs))
	if s.Bool(&r.source); r.source {
		r.load.fields(s)
	}
}

func settingFields(t *layout.Setting, s *state.Codec, knobs int) {
	s.Int(&t.Tasks, 1, layout.MaxTasks)
	for k := range knobs {
		s.Range(&t.Knobs[k], layout.MinLevel, layout.MaxLevel)
	}
}

func (m *meter) fields(s *state.Codec, knobs int) {
	state.Slice(s, &m.cells, maxCells, func(c *cell) {
		settingFields(&c.Setting, s, knobs)
		s.Range(&c.mean, -maxLogRate, maxLogRate)
		s.Range(&c.samples, 1, maxRate)
		s.Range(&c.idle, 0, 1)
		s.Bool(&c.doubted)
	})
	s.Range(&m.noise, square(leastNoise), 1)
	s.Range(&m.full, leastBusy, 1)
	m.detector.Fields(s)
	s.Int(&m.flatAt, 0, layout.MaxTasks)
	s.Int(&m.tracking, 0, trackingSamples)
	s.Int(&m.warming, 0, warmUpSamples)
	if s.Float(&m.previous); math.Abs(m.previous) > maxLogRate {
		s.Failf("a capacity has the logarithm %v", m.previous)
	}
}

func (l *load) fields(s *state.Codec) {
	for _, x := range [...]*float64{&l.latest, &l.level, &l.backlog} {
		s.Range(x, 0, maxRate)
	}
	s.Range(&l.trend, -maxRate, maxRate)
	s.Range(&l.noise, 0, 1)
	s.Int(&l.samples, 0, cellMemory)
	s.Int(&l.starved, 0, cellMemory)
	s.Bool(&l.reported)
	s.Bool(&l.stalled)
	periodFields(s, &l.forecast, maxForecasts)
}

func (t *timers) fields(s *state.Codec) {
	periodFields(s, &t.freezes, maxFreezes)
	periodFields(s, &t.changes, maxChanges)
	for _, x := range [...]*float64{&t.pause, &t.capped, &t.forgone} {
		s.Range(x, 0, maxSeconds)
	}
	s.Int(&t.drops, 0, maxDoublings)
	s.Int(&t.retries, 0, maxDoublings)
}

func periodFields(s *state.Codec, periods *[]period, limit int) {
	state.Slice(s, periods, limit, func(p *period) {
		s.Range(&p.from, 0, maxSeconds)
		s.Range(&p.to, 0, maxSeconds)
		s.Range(&p.rate, 0, maxRate)
	})
}
