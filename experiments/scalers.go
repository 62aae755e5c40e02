package main

import (
	"fmt"
	"time"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/baseline"
)

// slot is the time between decisions in Dragster's evaluation.
const slot = 10 * time.Minute

// The rows that are looked up by name.
const (
	dhalionName    = "Dhalion"
	flinkName      = "Flink autoscaler"
	tunedFlinkName = "Flink autoscaler, tuned"
	saddleName     = "Dragster as published, saddle point"
	gradientName   = "Dragster as published, gradient"
	oursName       = "Our default"
)

func scalers() []entrant[flowScenario] {
	return []entrant[flowScenario]{
		sole("Static, sized for the peak", static),
		sole(dhalionName, rule(baseline.Dhalion{})),
		tuned("Dhalion, tuned", func(period time.Duration, target float64) baseline.Rule {
			return baseline.Dhalion{Period: period, Target: target, Proportional: true}
		}),
		tuned("DS2, tuned", func(period time.Duration, target float64) baseline.Rule {
			return baseline.DS2{Period: period, Target: target}
		}),
		tuned("HPA, tuned", func(period time.Duration, target float64) baseline.Rule {
			return baseline.HPA{Window: period, ScaleDownDelay: 10 * period, Target: target}
		}),
		sole(flinkName, rule(baseline.Flink{})),
		tuned(tunedFlinkName, quickFlink),
		sole(saddleName, controller(dragster.SaddlePoint)),
		sole(gradientName, controller(dragster.GradientDescent)),
		sole(oursName, controller(dragster.Corrected)),
	}
}

func sole(name string, s scaler) entrant[flowScenario] {
	return entrant[flowScenario]{name, []setting[flowScenario]{s.setting("")}}
}

// quickFlink is the Flink autoscaler without its stabilization, and told the true restart time.
func quickFlink(period time.Duration, target float64) baseline.Rule {
	return baseline.Flink{Stabilization: time.Second, Window: period, ScaleDownDelay: 5 * period, Restart: 30 * time.Second, Target: target}
}

// A family is a rule with its period and its target utilization left open.
type family func(period time.Duration, target float64) baseline.Rule

type labelled struct {
	baseline.Rule
	label string
}

// grid returns the members of a family among which it is tuned.
func grid(newRule family) (rules []labelled) {
	for _, period := range []time.Duration{time.Minute, 3 * time.Minute, slot} {
		for _, target := range []float64{0.6, 0.7, 0.8, 0.9, 0.95} {
			rules = append(rules, labelled{newRule(period, target), fmt.Sprintf("%.0f min, %v", period.Minutes(), target)})
		}
	}
	return rules
}

func tuned(name string, newRule family) entrant[flowScenario] {
	e := entrant[flowScenario]{name: name}
	for _, r := range grid(newRule) {
		e.settings = append(e.settings, rule(r.Rule).setting(r.label))
	}
	return e
}

func static(r *flowRun) (streamopt.Optimizer[dag.Snapshot], time.Duration, error) {
	return baseline.NewStatic[dag.Snapshot](r.sized(r.peak())...), time.Minute, nil
}

func rule(rule baseline.Rule) scaler {
	return func(r *flowRun) (streamopt.Optimizer[dag.Snapshot], time.Duration, error) {
		s, err := baseline.NewScaler(r.truth.Graph(), baseline.Config{MaxTasks: r.maxTasks, Budget: r.budget, Start: r.start}, rule)
		return s, time.Minute, err
	}
}

func (r *flowRun) dragsterConfig() dragster.Config {
	return dragster.Config{MaxTasks: r.maxTasks, Budget: float64(r.budget), Start: r.start, MaxLag: r.maxLag, RestartTime: r.cfg.RestartTime, RestartPrice: r.price}
}

// controller runs Dragster. The published variants are given the throughput
// functions and a snapshot for each slot, as in the paper.
func controller(method dragster.Method) scaler {
	return func(r *flowRun) (streamopt.Optimizer[dag.Snapshot], time.Duration, error) {
		cfg, graph, span := r.dragsterConfig(), r.truth.Graph(), time.Minute
		if cfg.Method = method; method != dragster.Corrected {
			graph, span = r.cfg.Graph, slot
		}
		c, err := dragster.New(graph, cfg)
		return c, span, err
	}
}
