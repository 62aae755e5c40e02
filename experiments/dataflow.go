package main

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/saddle"
)

const (
	paperTasks  = 10 // of an operator, as in Dragster's evaluation
	usualMaxLag = 2 * time.Minute
	// nearlyAll is the share of the best throughput at which a method has converged.
	nearlyAll = 0.95
	// headroom is what static sizing adds to the load, for noise.
	headroom = 1.05
	// loadSpread is how far a seed moves the load, so that no figure hangs on
	// where a count of tasks happens to round.
	loadSpread = 0.1
)

var (
	convergence = metric{heading: "Convergence, min", decimals: 1}
	throughput  = metric{heading: "Throughput, %", decimals: 1, more: true}
	meanTasks   = metric{heading: "Mean tasks", decimals: 1}
	late        = metric{heading: "Late, %", decimals: 1}
	rescales    = metric{heading: "Rescales", decimals: 1}
	bill        = metric{heading: "Bill, tasks", decimals: 1}
	unitCost    = metric{heading: "Tasks per throughput"}
)

// A flowScenario is a dataflow job and what happens to it.
type flowScenario struct {
	app      func() sim.DataflowConfig
	load     sim.Load
	length   time.Duration // in whole minutes
	phase    time.Duration // from one step of the load to the next, if it has steps
	cold     bool          // start with one task each, not sized for the first load
	budget   int
	maxTasks int           // of an operator, if not paperTasks
	maxLag   time.Duration // if not usualMaxLag
	price    time.Duration // of a restart, if one is stated
}

// A flowRun is a scenario under one seed.
type flowRun struct {
	flowScenario
	cfg   sim.DataflowConfig
	truth *sim.Dataflow // never run
	start []float64
	// most is the highest load that any configuration within the budget carries.
	most float64

	minutes  []minute
	rescales int
	stopped  float64 // tasks, summed over the rescales
}

// A minute is the truth about one minute of a run.
type minute struct {
	load, tasks float64
	taken, best float64 // the load that was carried on arrival, and the most that could be
	utilization []float64
	lag         time.Duration
}

// A scaler makes the optimizer for a run, and says how often it is told a snapshot.
type scaler func(*flowRun) (opt streamopt.Optimizer[dag.Snapshot], span time.Duration, err error)

func (newScaler scaler) setting(label string) setting[flowScenario] {
	return setting[flowScenario]{label, func(s flowScenario, seed uint64) (outcome, error) {
		r, err := s.play(newScaler, seed)
		if err != nil {
			return nil, err
		}
		return r.outcome(), nil
	}}
}

// spread returns the factor by which a seed multiplies the load.
func spread(seed uint64) float64 {
	return 1 + loadSpread*(2*rand.New(rand.NewPCG(seed, 1)).Float64()-1)
}

func (s flowScenario) prepare(seed uint64) (_ *flowRun, err error) {
	r := &flowRun{flowScenario: s, cfg: s.app()}
	r.maxTasks, r.maxLag = cmp.Or(s.maxTasks, paperTasks), cmp.Or(s.maxLag, usualMaxLag)
	factor := spread(seed)
	r.cfg.Load, r.cfg.Seed = func(t time.Duration) float64 { return factor * s.load(t) }, seed
	if r.truth, err = sim.NewDataflow(r.cfg); err != nil {
		return nil, err
	}
	const bisections = 30
	for i, step := 0, 1e6; i < bisections; i, step = i+1, step/2 {
		if tasks, ok := r.fewest(r.most+step, 0); ok && (s.budget == 0 || floats.Sum(tasks) <= float64(s.budget)) {
			r.most += step
		}
	}
	if r.start = r.sized(0); s.cold {
		r.start = slices.Repeat([]float64{1}, r.cfg.Graph.Len())
	}
	return r, nil
}

// fewest returns the tasks that carry a load, at the speeds of time t.
func (r *flowRun) fewest(load float64, t time.Duration) ([]float64, bool) {
	cfg := r.cfg
	cfg.Load = sim.Constant(load)
	job, _ := sim.NewDataflow(cfg) // prepare has checked the rest of cfg
	return job.Fewest(t, r.maxTasks)
}

// sized returns what someone who knows the truth would run at time t.
func (r *flowRun) sized(t time.Duration) []float64 {
	tasks, _ := r.fewest(min(headroom*r.cfg.Load(t), r.most), t)
	return tasks
}

// peak returns the time of the highest load.
func (r *flowRun) peak() (at time.Duration) {
	for t := time.Duration(0); t < r.length; t += time.Minute {
		if r.load(t) > r.load(at) {
			at = t
		}
	}
	return at
}

// play runs a scenario to its end.
func (s flowScenario) play(newScaler scaler, seed uint64) (*flowRun, error) {
	r, err := s.prepare(seed)
	if err != nil {
		return nil, err
	}
	opt, span, err := newScaler(r)
	if err != nil {
		return nil, err
	}
	r.cfg.Span = span
	job, err := sim.NewDataflow(r.cfg)
	if err != nil {
		return nil, err
	}
	r.minutes = make([]minute, s.length/time.Minute)
	for running := r.start; job.Totals().Elapsed < s.length; {
		theta, snap, err := step(opt, job.Measure)
		if err != nil {
			return nil, err
		}
		if !slices.Equal(theta, running) {
			r.stopped, running = r.stopped+floats.Sum(running), theta
		}
		r.record(theta, job.Totals().Elapsed, snap, job.Lag())
	}
	r.rescales = job.Totals().Rescales
	return r, nil
}

// step asks, measures and tells once.
func step[M any](opt streamopt.Optimizer[M], measure streamopt.Measure[M]) (theta []float64, m M, err error) {
	if theta, err = opt.Ask(); err != nil {
		return nil, m, err
	}
	if m, err = measure(context.Background(), theta); err != nil {
		return nil, m, err
	}
	if err = opt.Tell(theta, m); errors.Is(err, streamopt.ErrNoData) {
		err = nil
	}
	return theta, m, err
}

// record adds to the minutes what a snapshot that ended now has covered of them.
func (r *flowRun) record(theta []float64, now time.Duration, snap dag.Snapshot, lag time.Duration) {
	up := now - snap.Span
	from := up - snap.Gap
	for t := from.Truncate(time.Minute); t < min(now, r.length); t += time.Minute {
		m, middle, end := &r.minutes[t/time.Minute], t+time.Minute/2, min(now, t+time.Minute)
		m.load, m.lag, m.utilization = r.cfg.Load(middle), lag, r.truth.Utilization(middle, theta)
		m.best = min(m.load, r.most)
		m.tasks += floats.Sum(theta) * (end - max(from, t)).Minutes()
		m.taken += m.carries() * max(0, end-max(up, t)).Minutes()
	}
}

// carries returns the load that the minute's configuration can take.
func (m minute) carries() float64 { return m.load / max(1, slices.Max(m.utilization)) }

func (r *flowRun) outcome() outcome {
	o, n := outcome{}, float64(len(r.minutes))
	taken, best := 0.0, 0.0
	for _, m := range r.minutes {
		taken, best = taken+m.taken, best+m.best
		o[meanTasks] += m.tasks / n
		if m.lag > r.maxLag {
			o[late] += 100 / n
		}
	}
	o[throughput] = 100 * taken / best
	o[bill] = o[meanTasks] + r.stopped*r.price.Minutes()/n
	o[unitCost] = o[meanTasks] / o[throughput]
	o[convergence], o[rescales] = r.convergence(), float64(r.rescales)
	return o
}

// convergence returns the mean minutes from a cold start, or a step up in the
// load, until nearly all of the best throughput is first reached. A phase in which
// that never happens counts in full.
func (r *flowRun) convergence() float64 {
	total, rises, before := 0, 0, r.minutes[0].load
	if r.cold {
		before = 0
	}
	for phase := range slices.Chunk(r.minutes, int(cmp.Or(r.phase, r.length)/time.Minute)) {
		if phase[0].load > before {
			took := slices.IndexFunc(phase, func(m minute) bool { return m.carries() >= nearlyAll*m.best })
			if rises++; took < 0 {
				took = len(phase)
			}
			total += took
		}
		before = phase[0].load
	}
	return float64(total) / float64(max(rises, 1))
}

// regretAndFit returns both after each minute, in minutes of the mean load.
func (r *flowRun) regretAndFit() (regret, fit []float64, err error) {
	mean := 0.0
	for _, m := range r.minutes {
		mean += m.load / float64(len(r.minutes))
	}
	var tally saddle.Tally
	for _, m := range r.minutes {
		round := saddle.Measurement{Cost: -m.taken / mean}
		for _, u := range m.utilization {
			round.Constraints = append(round.Constraints, (m.load-m.load/u)/mean) // demand less capacity
		}
		if err := tally.Add(round, -m.best/mean); err != nil {
			return nil, nil, err
		}
		regret, fit = append(regret, tally.Regret()), append(fit, tally.Fit())
	}
	return regret, fit, nil
}
