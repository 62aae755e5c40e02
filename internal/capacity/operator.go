package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	// leastRecords is the fewest records that a sample rests on. Where a record takes longer than
	// a snapshot, snapshots are added up until they hold as many.
	leastRecords = 16
	// A meter that is wrong by a factor of falseMeter is set aside, until it has agreed with the
	// curve in checkSamples in a row. After as many again, such a jump is a change of speed.
	falseMeter, checkSamples = 2.5, 5
	// maxSum bounds a sum of seconds or records.
	maxSum = 1e60
)

// LongAgo is the age, in seconds, of a job that has not been seen to restart.
const LongAgo = load.MaxSeconds

// A usage is what an operator did over some time.
type usage struct {
	seconds, records float64
	busy             float64 // seconds, by its meter; NaN if that gave nothing to go by
	saturated        float64 // seconds in which it is known to have held the job up
}

func (u *usage) add(v usage) {
	u.seconds, u.records, u.busy, u.saturated = u.seconds+v.seconds, u.records+v.records, u.busy+v.busy, u.saturated+v.saturated
}

// An Operator is what has been learned of one operator's capacity.
//
// Counters outrank meters. The rate at which the operator held the job up is its capacity, and
// any other rate is a lower bound. Its rate over its busy time is believed unless those contradict it.
type Operator struct {
	pending usage // too little for a sample
	table   table
	warmUp  warmUp
	checks  int // of the meter: below zero it is set aside
	ceiling ceiling
	retry   change.Backoff // of a ceiling, or of a trial
}

// Resume returns an operator that starts from cells whose samples have some variance, and whose
// meter is trusted or set aside. Unless flatAt is 0, its curve is flat from that task count until
// a wait is over.
func Resume(cells Cells, variance float64, trusted bool, flatAt int, retry change.Backoff) Operator {
	o := Operator{table: table{cells: cells, noise: variance}, ceiling: ceiling{tasks: flatAt}, retry: retry, warmUp: warmUp{age: LongAgo}}
	if !trusted {
		o.checks = -checkSamples
	}
	return o
}

// NewOperator returns an operator of which nothing is known but its cells, which may be nil.
func NewOperator(cells Cells) Operator {
	return Resume(cells, square(firstNoise), true, 0, change.Backoff{})
}

// Cells returns the samples so far. They must not be changed.
func (o *Operator) Cells() Cells { return o.table.cells }

// metered reports whether the operator has a meter that is believed and has shown idle time.
func (o *Operator) metered() bool {
	return o.checks >= 0 && slices.ContainsFunc(o.table.cells, func(c Cell) bool { return c.Idle > 0 })
}

// observe takes what the operator did at a setting, at which its log capacity was predicted or is NaN.
func (o *Operator) observe(u usage, at layout.Setting, predicted float64, cfg Config) {
	o.pending.add(u)
	if o.pending.records < leastRecords {
		if o.pending.records == 0 && o.pending.busy == 0 { // idleness says nothing of capacity
			o.pending = usage{}
		}
		return
	}
	u, o.pending = o.pending, usage{}
	x := sample{setting: at, log: min(max(math.Log(u.records/u.seconds), -maxLogRate), maxLogRate), age: o.warmUp.age + u.seconds}
	exact := u.saturated > fullBusy*u.seconds
	if busy := min(1, u.busy/u.seconds); busy > 0 && !exact {
		byMeter := sample{setting: at, log: min(x.log-math.Log(busy), maxLogRate), idle: 1 - busy, age: x.age}
		exact = o.checkMeter(byMeter, predicted)
		if exact {
			x = byMeter
		}
	} else if x.log > predicted && (exact || o.metered()) {
		exact, o.warmUp.left = true, 0 // it was at full load, and a cold operator is slower, not faster
	}
	o.warmUp.pass(u.seconds, math.Exp(x.log))
	if !exact {
		o.warmUp.skip()
		o.carried(x, predicted)
		return
	}
	if o.warmUp.underWay() {
		o.warmUp.settle(x, predicted, o.table.deviation(x))
		if o.warmUp.underWay() {
			return
		}
	}
	if cells := o.table.cells; x.idle < 1-fullBusy && x.log < predicted-math.Log(falseMeter) && cells[len(cells)-1].Idle > 1-quietBusy {
		o.distrustMeter() // it looked idle until it was full
	}
	o.measured(x, cfg)
}

// checkMeter compares a sample by the meter with the curve, and reports whether to believe it.
func (o *Operator) checkMeter(x sample, predicted float64) bool {
	miss := x.log - predicted
	agrees := math.Abs(miss) < worstBias*x.idle+agreement*o.table.deviation(x)
	switch {
	case o.checks == checkSamples, o.checks >= 0 && !o.table.cells.proven():
	case miss > math.Log(falseMeter), o.checks < 0 && !agrees:
		o.checks = -checkSamples
	case agrees && (o.checks >= 0 || x.idle > 1-quietBusy): // near full load, a false meter is right too
		o.checks++
	}
	return o.checks >= 0
}

// distrustMeter forgets all that the meter has shown.
func (o *Operator) distrustMeter() {
	o.checks = -checkSamples
	o.table.cells.drop(func(c Cell) bool { return c.Idle > 1-fullBusy || c.Stale })
}

// carried takes a rate that the operator has kept up with, which is a lower bound. One that is well
// above what was measured at the same setting leaves nothing of the curve.
func (o *Operator) carried(x sample, predicted float64) {
	cells := &o.table.cells
	here := slices.ContainsFunc(*cells, func(c Cell) bool { return c.Setting == x.setting && !c.Bound })
	if x.log <= predicted || here && x.log <= predicted+staleDeviation {
		return
	}
	cells.drop(func(c Cell) bool { return c.Bound || here })
	*cells.Use(x.setting) = Cell{Setting: x.setting, Mean: x.log, Samples: 1, Age: x.age, Bound: true}
}

// measured takes a sample of the capacity.
func (o *Operator) measured(x sample, cfg Config) {
	switch changed := o.table.add(x, cfg.Alarm); {
	case !changed:
	case o.table.detector.Evidence() > 0 && o.warmUp.explains(x, cfg.LongestWarmUp):
		o.warmUp.learn(x)
		o.table.cells.drop(func(c Cell) bool { return c.Stale || c.Age < o.warmUp.length })
		o.table.begin(x)
		o.ceiling = ceiling{}
	case o.ceiling.found() && x.setting.Tasks < o.ceiling.tasks: // what looked flat may have been this very change
		o.table.shift(x)
		o.table.keepOnly(x.setting)
		o.ceiling.probe(x.setting.Tasks)
	default:
		o.table.shift(x)
	}
}

// review checks whether growing did what was predicted. If it did not, either the operator has
// met a ceiling or, where only its own meter says that it is saturated, that meter is wrong. So is
// such a meter if the rate falls and it still shows no idle time.
func (o *Operator) review(op *layout.Operator, at layout.Setting, onlyMeter bool, cfg Config) {
	c := &o.ceiling
	switch vain := o.table.grewInVain(op); {
	case c.found() && !o.retry.Waiting(): // the database may have been given a bigger machine
		o.table.keepOnly(at)
		c.probe(at.Tasks)
	case c.found() || cfg.Retry == 0:
	case onlyMeter && (vain || o.table.detector.Evidence() < -1):
		o.keepOnlyBound(op)
	case vain:
		*c = ceiling{tasks: o.table.cells[len(o.table.cells)-1].Tasks}
		o.retry.Fail(cfg.Retry)
	case len(o.table.cells) > 1:
		*c = ceiling{}
	}
}

// keepOnlyBound sets the meter aside, and keeps the highest rate for its width as a lower bound.
func (o *Operator) keepOnlyBound(op *layout.Operator) {
	best := slices.MaxFunc(o.table.cells, func(a, b Cell) int {
		return cmp.Compare(a.Mean-math.Log(op.Width(a.Tasks)), b.Mean-math.Log(op.Width(b.Tasks)))
	})
	best.Bound = true
	o.checks, o.table.cells, o.table.detector = -checkSamples, Cells{best}, change.Detector{}
}

// Fields moves an operator with so many knobs to or from a snapshot.
func (o *Operator) Fields(c *state.Codec, knobs int) {
	for _, x := range [...]*float64{&o.pending.seconds, &o.pending.records, &o.pending.saturated} {
		c.Range(x, 0, maxSum)
	}
	c.Float(&o.pending.busy)
	o.table.fields(c, knobs)
	o.warmUp.fields(c)
	c.Int(&o.checks, -state.MaxCount, state.MaxCount)
	c.Int(&o.ceiling.tasks, 0, layout.MaxTasks)
	c.Bool(&o.ceiling.probing)
	o.retry.Fields(c)
}
