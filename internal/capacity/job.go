// Package capacity learns what each operator of a dataflow job can do: its curve of capacity over
// its settings, its warm-up, a change of its speed, and the pauses that keep the job from using it.
//
// Rates are in records a second, and times in seconds.
package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
)

const (
	// An operator at least fullBusy has no time to spare.
	fullBusy = 0.9
	// leastBusy is the least busy time that a capacity is derived from, and the least idle time
	// that shows a meter to be working.
	leastBusy, leastIdle = 1e-4, 0.01
	// trialFactor is the most by which a trial resizes an operator whose curve says nothing there.
	trialFactor = 2
)

// Config says how a [Job] learns.
type Config struct {
	// Alarm is the evidence, in outliers in a row, beyond which an operator's speed has changed.
	// At +Inf, estimates follow a change only by averaging.
	Alarm float64
	// LongestWarmUp is the time after a restart in which a rise of speed can be a warm-up.
	LongestWarmUp float64
	// Retry is the first wait before a change that gained nothing is tried again. At zero no
	// change is checked.
	Retry float64
}

// An Observation is one snapshot of a job, with a value for each operator in each slice.
type Observation struct {
	Span, Elapsed float64
	Running       layout.Allocation
	Stats         []dag.Stats
	// Flows describes the queue in front of each operator that has one.
	Flows []load.Flow
	// Guessed says that a backlog was inferred from busy time alone.
	Guessed bool
}

// A Job is what has been learned of the capacities of a job's operators.
type Job struct {
	layout       *layout.Layout
	ops          []Operator
	curves       []*curve // derived from ops
	availability Availability
}

// NewJob returns a job that starts from what is known of each operator, and of the whole.
func NewJob(l *layout.Layout, ops []Operator, availability Availability) (*Job, error) {
	j := &Job{layout: l, ops: ops, curves: make([]*curve, len(ops)), availability: availability}
	for i := range ops {
		var err error
		if j.curves[i], err = newCurve(&l.Ops[i]); err != nil {
			return nil, err
		}
		j.refit(i)
	}
	return j, nil
}

// Learned returns the arguments from which [NewJob] makes the same job again.
func (j *Job) Learned() ([]Operator, Availability) { return j.ops, j.availability }

func (j *Job) refit(i int) { j.curves[i].fit(&j.ops[i].table, j.ops[i].ceiling.found()) }

// relearn refits the curve of operator i, without the cells that the latest one contradicts.
func (j *Job) relearn(i int) {
	t := &j.ops[i].table
	for j.refit(i); len(t.cells) > 1 && t.reconcile(j.curves[i].predict(t.cells[len(t.cells)-1].Setting).Mean); {
		j.refit(i)
	}
}

// Restart notes that the job has restarted, and gone from one allocation to another.
func (j *Job) Restart(from, to layout.Allocation, cfg Config) {
	j.availability.interrupt()
	for i := range j.ops {
		o := &j.ops[i]
		o.pending = usage{}
		o.warmUp.restart()
		if o.table.cells.onlyBounds() && to[i].Tasks > from[i].Tasks {
			o.retry.Fail(cfg.Retry) // it has proved too small, so no trial should follow soon
		}
	}
}

// Warming reports whether some operator's figures have not settled since a restart.
func (j *Job) Warming() bool {
	return slices.ContainsFunc(j.ops, func(o Operator) bool { return o.warmUp.underWay() })
}

// Availability returns the share of the time that stalls shorter than a snapshot leave the job.
func (j *Job) Availability() float64 { return j.availability.Share() }

// WarmUpLoss returns the work that the job misses while it warms up, in seconds at full speed.
func (j *Job) WarmUpLoss() (loss float64) {
	for i := range j.ops {
		loss = max(loss, j.ops[i].warmUp.loss)
	}
	return loss
}

// busy returns the share of the time for which operator i could work and did, by its meter. It is
// NaN if the meter shows nothing or has been set aside.
func (j *Job) busy(i int, s dag.Stats) float64 {
	if j.ops[i].checks < 0 || s.Busy < leastBusy && s.In > 0 {
		return math.NaN()
	}
	return min(1, s.Busy/j.availability.Share())
}

// Utilization returns each operator's share of its capacity in use: by its meter or else by its
// curve, and NaN without either.
func (j *Job) Utilization(running layout.Allocation, stats []dag.Stats) []float64 {
	utilization := make([]float64, len(stats))
	for i, s := range stats {
		utilization[i] = j.busy(i, s)
		if math.IsNaN(utilization[i]) && s.In == 0 {
			utilization[i] = 0
		} else if math.IsNaN(utilization[i]) {
			utilization[i] = s.In / j.availability.Share() / math.Exp(j.curves[i].predict(running[i]).Mean)
		}
	}
	return utilization
}

// Full reports whether a utilization leaves no time to spare.
func Full(utilization float64) bool { return utilization >= fullBusy }

// Observe learns from a snapshot.
func (j *Job) Observe(o Observation, cfg Config) {
	p := newPressure(j.layout, o)
	suspects := j.findBottleneck(o, p)
	moving := slices.ContainsFunc(o.Stats, func(s dag.Stats) bool { return s.In > 0 })
	blind := !slices.ContainsFunc(j.layout.Order, func(i int) bool { return j.meter(i, o, p) > 0 || j.ops[i].metered() })
	for i, s := range o.Stats {
		op := &j.ops[i]
		op.retry.Pass(o.Elapsed)
		// Capacities are for the time in which the job can work.
		u := usage{seconds: o.Span * j.availability.Share(), records: s.In * o.Span, busy: o.Span * j.meter(i, o, p)}
		if !math.IsNaN(u.busy) {
			u.seconds = min(max(u.seconds, u.busy), o.Span)
		}
		suspect := slices.Contains(suspects, i)
		if suspect && len(suspects) == 1 && !(u.busy < fullBusy*o.Span && op.checks >= 0) {
			u.saturated = u.seconds
		}
		switch {
		case math.IsNaN(s.In):
			op.warmUp.skip()
		case math.IsNaN(u.busy) && !blind && !suspect && len(op.table.cells) == 0:
			op.warmUp.left = 0 // it is left as it is until it holds the job up
		default:
			op.observe(u, o.Running[i], j.curves[i].predict(o.Running[i]).Mean, cfg)
			if u.records < leastRecords {
				op.warmUp.idle(moving)
			}
		}
		op.review(&j.layout.Ops[i], o.Running[i], o.Guessed && j.layout.Ops[i].Source && s.Busy > 1-leastIdle, cfg)
		j.relearn(i)
	}
}

// meter returns the busy time of operator i if a capacity can be derived from it, or else NaN. An
// operator that is never idle although no record waits counts its waiting as work.
func (j *Job) meter(i int, o Observation, p pressure) float64 {
	s := o.Stats[i]
	neverIdle := s.Busy > 1-leastIdle && !p.waiting[i]
	if neverIdle || s.Busy < leastBusy && s.In > 0 {
		return math.NaN()
	}
	return s.Busy
}

// Capacities returns what each operator is expected to carry under an allocation, or +Inf.
func (j *Job) Capacities(a layout.Allocation) []float64 {
	capacities := make([]float64, len(a))
	for i, b := range j.Beliefs(a, Policy{}) {
		capacities[i] = b.Capacity(a[i])
	}
	return capacities
}

// CanExplore reports whether [Policy.Explore] may make a difference.
func (j *Job) CanExplore(running layout.Allocation) bool {
	return len(j.layout.Space) > len(j.ops) || j.onTrial(running) >= 0 || slices.ContainsFunc(j.ops, func(o Operator) bool { return o.checks < 0 })
}

// Beliefs returns what the settings of each operator can do, given what runs.
func (j *Job) Beliefs(running layout.Allocation, policy Policy) []Belief {
	beliefs := make([]Belief, len(j.ops))
	for i := range beliefs {
		beliefs[i] = Belief{Policy: policy, curve: j.curves[i], running: running[i], ceiling: j.ops[i].ceiling}
		if policy.Explore && j.ops[i].checks < 0 {
			beliefs[i].Caution = 0 // without a meter, only running a setting can make it certain
		}
	}
	if i := j.onTrial(running); i >= 0 && policy.Explore {
		beliefs[i].scale = math.Log(trialFactor)
	}
	return beliefs
}

// onTrial returns the dearest operator of which only a lower bound is known, or -1. One is tried
// at a time, so that a backlog shows which was too small.
func (j *Job) onTrial(running layout.Allocation) int {
	dearest, most := -1, 0.0
	for i := range j.ops {
		o, op := &j.ops[i], &j.layout.Ops[i]
		saving := op.Cost(running[i]) - op.Cost(op.Options[0])
		if o.table.cells.onlyBounds() && !o.retry.Waiting() && !op.Pinned && saving > most {
			dearest, most = i, saving
		}
	}
	return dearest
}
