package main

import (
	"fmt"
	"time"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/control/nostop"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/ablation"
	"github.com/streamopt/streamopt/internal/batchablation"
)

// edited returns an application in which one operator is changed.
func edited(app func() sim.DataflowConfig, name string, edit func(*sim.Operator)) func() sim.DataflowConfig {
	return func() sim.DataflowConfig {
		cfg := app()
		op := cfg.Operators[name]
		edit(&op)
		cfg.Operators[name] = op
		return cfg
	}
}

// flowTrials are scenarios that between them call on every correction of Dragster.
func flowTrials() (names []string, scenarios []flowScenario) {
	add := func(name string, s flowScenario) { names, scenarios = append(names, name), append(scenarios, s) }
	add("steps", changingLoad(sim.Yahoo))

	add("quick steps", flowScenario{app: sim.Yahoo, load: sim.Steps(20*time.Minute, 30_000, 120_000), length: day, maxTasks: 40})
	add("jumpy load", flowScenario{app: sim.Yahoo, load: sim.Uniform(40_000, 140_000, time.Minute, 1), length: day, maxTasks: 40})

	days := weeks(3 * day)
	days.price = 0
	add("days", days)

	// Each release makes an operator a third slower, or undoes that.
	speed := sim.Steps(2*flowPhase+flowPhase/2, 1, 0.67)
	add("releases", flowScenario{length: 8 * flowPhase, load: sim.Steps(flowPhase, 30_000, 70_000), app: edited(sim.WordCount, "split", func(op *sim.Operator) {
		op.Speed = func(t time.Duration, _ []float64) float64 { return speed(t) }
	})})
	add("ceiling", flowScenario{length: 12 * time.Hour, maxTasks: 128, load: sim.Steps(2*time.Hour, 40_000, highRate), app: edited(sim.Yahoo, "lookup", func(op *sim.Operator) {
		op.Ceiling = 24_000
	})})
	// For ten minutes in every four hours, the last operator takes nothing.
	add("outages", flowScenario{length: 16 * time.Hour, load: sim.Constant(lowRate), app: edited(sim.WordCount, "count", func(op *sim.Operator) {
		op.Speed = func(t time.Duration, _ []float64) float64 {
			if t%(4*time.Hour)/slot == 6 {
				return 0
			}
			return 1
		}
	})})
	add("poor meters", flowScenario{length: 8 * flowPhase, load: sim.Steps(flowPhase, highRate, 8_000), app: func() sim.DataflowConfig {
		cfg := edited(sim.WordCount, "count", func(op *sim.Operator) { op.MeterBias = -0.4 })()
		cfg.Noise, cfg.Stalls = 0.08, 0.1
		return cfg
	}})

	rough := func(name string, load sim.Load, app func() sim.DataflowConfig) {
		add(name, flowScenario{app: app, load: load, length: day, maxTasks: 40, maxLag: 5 * time.Minute})
	}
	rough("bursts", sim.Bursts(30_000, 180_000, time.Hour, 5*time.Minute), sim.WordCount)
	rough("window", sim.Constant(highRate), edited(sim.Yahoo, "project", func(op *sim.Operator) { op.Window = 10 * time.Minute }))
	rough("short window", sim.Constant(lowRate), edited(sim.Yahoo, "parse", func(op *sim.Operator) { op.Window = time.Minute }))
	rough("cold caches", sim.Steps(2*flowPhase, lowRate, highRate), edited(sim.WordCount, "count", func(op *sim.Operator) {
		op.Cold = sim.Warming(0.5, 10*time.Minute)
	}))
	return names, scenarios
}

// batchTrials are scenarios that between them call on every correction of NoStop.
func batchTrials() (names []string, scenarios []batchScenario) {
	add := func(name string, s batchScenario) { names, scenarios = append(names, name), append(scenarios, s) }
	add("noisy surge", surge(sim.LogisticRegression))
	add("light surge", surge(sim.BatchWordCount))

	ramp := surge(sim.PageAnalyze)
	ramp.factor = sim.Ramp(0.5, 2, ramp.length)
	add("ramp", ramp)

	staircase := surge(sim.LinearRegression)
	staircase.factor, staircase.partitions = sim.Steps(batchPhase, 1, 1.5, 1), 12
	add("staircase", staircase)

	overload := steady(sim.LinearRegression)
	overload.factor = sim.Steps(15*time.Minute, 1, 1, 1, 1, 6, 1, 1, 1, 1, 1, 1, 1)
	add("overload", overload)

	add("stragglers", steady(func(seed uint64) sim.MicrobatchConfig {
		cfg, luck := sim.LinearRegression(seed), sim.Uniform(0, 32, time.Second, ^seed)
		cfg.Speed = func(t time.Duration, _ []float64) float64 {
			if luck(t) < 1 {
				return 1.0 / 3
			}
			return 1
		}
		return cfg
	}))

	growing := surge(sim.LinearRegression)
	growing.growing = true
	add("growing batches", growing)

	growing.maxDelay = 30 * time.Second
	add("fewest executors", growing)
	return names, scenarios
}

func (l *lab) ablation() error {
	var flows []entrant[flowScenario]
	for _, without := range ablation.All() {
		flows = append(flows, sole(without.Part, func(r *flowRun) (streamopt.Optimizer[dag.Snapshot], time.Duration, error) {
			s, err := ablation.New(r.truth.Graph(), r.start, r.maxTasks, r.maxLag, r.cfg.RestartTime, without.Tuning)
			return s, time.Minute, err
		}))
	}
	names, flowScenarios := flowTrials()
	all, err := contest(l, experiment[flowScenario]{scenarios: flowScenarios}, append(flows, sole(oursName, controller(dragster.Corrected))))
	if err != nil {
		return err
	}
	l.ablate("dragster-ablation", all, names, meanTasks, late, rescales)

	var batches []entrant[batchScenario]
	for _, correction := range batchablation.All() {
		batches = append(batches, tuner(func(s batchScenario, seed uint64) (batchOptimizer, error) {
			c, err := noStop(nostop.Corrected)(s, seed)
			if err == nil {
				batchablation.Disable(c, correction)
			}
			return c, err
		}).entrant(string(correction)))
	}
	names, batchScenarios := batchTrials()
	all, err = contest(l, experiment[batchScenario]{scenarios: batchScenarios}, append(batches, noStop(nostop.Corrected).entrant(oursName)))
	if err != nil {
		return err
	}
	l.ablate("nostop-ablation", all, names, meanDelay, behind, changes, meanExecutors)
	return nil
}

func difference(ours, theirs float64) float64 { return ours - theirs }

// ablate makes a table of what changes without each correction, and of the
// scenario and figure in which it is missed most surely.
func (l *lab) ablate(name string, all results, scenarios []string, metrics ...metric) {
	headings, whole := []string{"Without", "Missed most in"}, []string{"(nothing)", ""}
	for _, m := range metrics {
		headings, whole = append(headings, m.heading), append(whole, all.ours().estimate(m).format(m.decimals))
	}
	t := l.table(name, 2, headings...)
	t.add(whole...)
	for _, r := range all[:len(all)-1] {
		row := []string{r.name, missedMost(r, all.ours(), scenarios, metrics)}
		for _, m := range metrics {
			change := r.against(all.ours(), m, difference)
			if text := change.format(m.decimals); change.mean < 0 {
				row = append(row, text)
			} else {
				row = append(row, "+"+text)
			}
		}
		t.add(row...)
	}
}

// missedMost names the scenario and figure that suffer most, by the lower end of
// the interval and relative to the figure plus one.
func missedMost(without, whole result, scenarios []string, metrics []metric) string {
	where, most := "**none**", 0.0
	for i := range whole.runs {
		without, whole := without.only(i), whole.only(i)
		for _, m := range metrics {
			loss, before := without.against(whole, m, difference), whole.estimate(m).mean
			if harm := (loss.mean - loss.margin) / (1 + before); whole.beats(without, m) && harm > most {
				where, most = fmt.Sprintf("%s: %s from %.1f to %.1f", scenarios[i], m.name(), before, before+loss.mean), harm
			}
		}
	}
	return where
}
