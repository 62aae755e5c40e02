package main

import (
	"cmp"
	"math"
	"time"

	"github.com/streamopt/streamopt/engine/sim"
)

const (
	lowRate, highRate = 50_000, 100_000
	flowPhase         = 200 * time.Minute
	day               = 24 * time.Hour
)

var (
	appNames = []string{"Group", "AsyncIO", "Join", "Window", "WordCount", "Yahoo"}
	apps     = []func() sim.DataflowConfig{sim.Group, sim.AsyncIO, sim.Join, sim.Window, sim.WordCount, sim.Yahoo}
)

// thrift is the loss of a job that should be cheap and on time: one per cent of
// the time late weighs as much as five per cent more tasks.
func thrift(o outcome) float64 { return math.Log(o[meanTasks]) + 0.05*o[late] }

func lostThroughput(o outcome) float64 { return -o[throughput] }

// coldStarts is six applications at the low rate, and then at the high one.
func coldStarts() experiment[flowScenario] {
	e := experiment[flowScenario]{loss: thrift}
	for _, rate := range []float64{lowRate, highRate} {
		for _, app := range apps {
			e.scenarios = append(e.scenarios, flowScenario{app: app, load: sim.Constant(rate), length: 6 * time.Hour, cold: true})
		}
	}
	return e
}

func changingLoad(app func() sim.DataflowConfig) flowScenario {
	return flowScenario{app: app, load: sim.Steps(flowPhase, 40_000, highRate), phase: flowPhase, length: 8 * flowPhase}
}

// underBudget gives two applications about two thirds of the tasks that they need.
func underBudget() experiment[flowScenario] {
	return experiment[flowScenario]{loss: lostThroughput, scenarios: []flowScenario{
		{app: sim.WordCount, load: sim.Constant(highRate), length: 8 * time.Hour, cold: true, budget: 10},
		{app: sim.Yahoo, load: sim.Constant(highRate), length: 8 * time.Hour, cold: true, budget: 20},
	}}
}

// bump is a bell curve over the hours, with a height of 1.
func bump(hours, at, width float64) float64 {
	z := (hours - at) / width
	return math.Exp(-z * z / 2)
}

// threeDays is Yahoo under a load that is high at noon and in the evening, with a
// rush on the second morning.
func threeDays() flowScenario {
	return flowScenario{app: sim.Yahoo, length: 3 * day, load: func(t time.Duration) float64 {
		hour := (t % day).Hours()
		evening := bump(hour, 20, 2) + bump(hour, -4, 2)
		return 20_000 + 45_000*bump(hour, 13, 3) + 70_000*evening + 60_000*bump(t.Hours(), 32, 0.5)
	}}
}

// weeks is Yahoo under a load with two peaks on a working day and one at the weekend. Each day is up
// to 15% above or below the usual, and each half hour up to 5%. A restart is worth 20 minutes.
func weeks(length time.Duration) flowScenario {
	byDay, byHalfHour := sim.Uniform(0.85, 1.15, day, 1), sim.Uniform(0.95, 1.05, 30*time.Minute, 2)
	return flowScenario{app: sim.Yahoo, length: length, price: 20 * time.Minute, load: func(t time.Duration) float64 {
		hour := (t % day).Hours()
		peaks := 55_000*bump(hour, 9, 1.5) + 25_000*bump(hour, 13, 3) + 65_000*bump(hour, 18, 2)
		if t/day%7 >= 5 {
			peaks = 40_000 * bump(hour, 14, 3)
		}
		return 15_000 + peaks*byDay(t)*byHalfHour(t)
	}}
}

// billed is like thrift, with the restarts paid for.
func billed(o outcome) float64 { return thrift(o) + math.Log(o[bill]/o[meanTasks]) }

func thrifty(s flowScenario) experiment[flowScenario] {
	return experiment[flowScenario]{scenarios: []flowScenario{s}, loss: thrift}
}

func (l *lab) dragster() error {
	found := map[string]results{}
	all := []metric{convergence, throughput, meanTasks, late, rescales}
	for _, e := range []struct {
		name string
		experiment[flowScenario]
		metrics []metric
	}{
		{"start", coldStarts(), all},
		{"wordcount", thrifty(changingLoad(sim.WordCount)), all},
		{"yahoo", thrifty(changingLoad(sim.Yahoo)), all},
		{"budget", underBudget(), []metric{convergence, throughput, meanTasks, rescales}},
		{"days", thrifty(threeDays()), all[1:]},
		{"weeks", experiment[flowScenario]{[]flowScenario{weeks(14 * day)}, billed}, []metric{bill, meanTasks, late, rescales}},
	} {
		results, err := contest(l, e.experiment, scalers())
		if err != nil {
			return err
		}
		l.compare(e.name, results, e.metrics...)
		found[e.name] = results
	}
	l.dragsterClaims(found)
	return cmp.Or(l.drawConvergence(found["start"]), l.regret(), l.drawDays(found["days"]))
}

func speedUp(ours, theirs float64) float64 { return theirs / ours }
func gain(ours, theirs float64) float64    { return 100 * (ours/theirs - 1) }
func saving(ours, theirs float64) float64  { return -gain(ours, theirs) }

// dragsterClaims sets what the paper says of Dragster against Dhalion beside what is found here.
func (l *lab) dragsterClaims(found map[string]results) {
	t := l.table("dragster-claims", 2, "Against Dhalion", "Experiment", "Claimed", "Saddle point", "Gradient", oursName)
	for _, c := range []struct {
		what, where, experiment, claimed string
		metric
		compare func(ours, theirs float64) float64
	}{
		{"Times faster to converge", "cold start", "start", "1.8 to 2.2", convergence, speedUp},
		{"", "WordCount", "wordcount", "2.0 and 1.8", convergence, speedUp},
		{"", "Yahoo", "yahoo", "2.2 and 1.6", convergence, speedUp},
		{"More tuples, %", "cold start", "start", "20.0 to 25.8", throughput, gain},
		{"", "WordCount", "wordcount", "16.3 and 17.4", throughput, gain},
		{"", "Yahoo", "yahoo", "23.7 and 25.8", throughput, gain},
		{"", "budget", "budget", "more", throughput, gain},
		{"Less cost per tuple, %", "WordCount", "wordcount", "14.6 to 15.6", unitCost, saving},
		{"", "Yahoo", "yahoo", "14.6 to 15.6", unitCost, saving},
	} {
		all, row := found[c.experiment], []string{c.what, c.where, c.claimed}
		for _, name := range []string{saddleName, gradientName, oursName} {
			row = append(row, all.named(name).against(all.named(dhalionName), c.metric, c.compare).format(1))
		}
		t.add(row...)
	}
}
