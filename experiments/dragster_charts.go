package main

import (
	"fmt"
	"image/color"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/vg"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/baseline"
)

// The methods that are drawn.
var drawn = []struct {
	name  string
	color color.NRGBA
	scaler
}{
	{dhalionName, grey, rule(baseline.Dhalion{})},
	{flinkName, orange, rule(baseline.Flink{})},
	{saddleName, green, controller(dragster.SaddlePoint)},
	{gradientName, purple, controller(dragster.GradientDescent)},
	{oursName, blue, controller(dragster.Corrected)},
}

func (l *lab) drawConvergence(all results) error {
	var rows [][]*panel
	for half, rate := range []int{lowRate, highRate} {
		p := newPanel(fmt.Sprintf("From one task each, at about %d,000 records a second", rate/1000), "", "minutes to converge")
		for place, method := range drawn {
			var estimates []estimate
			for app := range apps {
				estimates = append(estimates, all.named(method.name).only(half*len(apps)+app).estimate(convergence))
			}
			p.bars(method.name, method.color, place, len(drawn), estimates)
		}
		p.NominalX(appNames...)
		rows = append(rows, []*panel{p})
	}
	return l.save("convergence.png", 5.5, rows...)
}

// regret draws regret and fit against T, and tabulates the regret at T and 10T.
func (l *lab) regret() error {
	const slots, early, every = 400, 40, int(slot / time.Minute)
	const fitSlots = 100 // fit is decided early
	t := l.table("regret", 1, "Regret, minutes of load", "Steady, T = 40", "T = 400", "Changing, T = 40", "T = 400")
	for _, method := range drawn {
		t.add(method.name)
	}
	var rows [][]*panel
	for _, c := range []struct {
		name string
		load sim.Load
	}{{"steady", sim.Constant(highRate)}, {"changing", sim.Steps(flowPhase, highRate, 40_000)}} {
		const x, y = "T, slots of 10 minutes", "minutes of mean load"
		regret, fit := newPanel("Regret under a "+c.name+" load", x, y), newPanel("Fit under a "+c.name+" load", x, y)
		s := flowScenario{app: sim.Yahoo, load: c.load, length: slots*slot + time.Minute, cold: true}
		for row, method := range drawn {
			regrets, fits := make([][]float64, slots+1), make([][]float64, slots+1) // by slot and seed
			for seed := range uint64(l.seeds) {
				r, err := s.play(method.scaler, seed+1)
				if err != nil {
					return err
				}
				lost, short, err := r.regretAndFit()
				if err != nil {
					return err
				}
				for i := range regrets {
					regrets[i], fits[i] = append(regrets[i], lost[i*every]), append(fits[i], short[i*every])
				}
			}
			t.rows[row+1] = append(t.rows[row+1], estimateOf(regrets[early]).format(1), estimateOf(regrets[slots]).format(1))
			if len(rows) > 0 {
				method.name = ""
			}
			regret.band("", method.color, 1, regrets, interval)
			fit.band(method.name, method.color, 1, fits[:fitSlots+1], interval)
		}
		fit.Legend.Left, fit.Legend.XOffs = false, 0
		rows = append(rows, []*panel{regret, fit})
	}
	return l.save("regret.png", 6, rows...)
}

// drawDays shows the first seed of a run, and in the legend the means of all.
func (l *lab) drawDays(all results) error {
	const hours = 1.0 / 60
	tasks := newPanel("A six-operator job through three days of load (simulated)", "", "tasks")
	lag := newPanel("", "hours", "lag, minutes")
	for i, method := range []struct {
		name, legend string
		color        color.Color
		width        vg.Length
		scaler
	}{
		{flinkName, "Flink autoscaler's rule, defaults", orange, 1.3, rule(baseline.Flink{})},
		{tunedFlinkName, "The same, tuned for this load", vermilion, 0.6, rule(grid(quickFlink)[all.named(tunedFlinkName).chosen].Rule)},
		{oursName, "streamopt, untuned", blue, 1.8, controller(dragster.Corrected)},
	} {
		r, err := threeDays().play(method.scaler, 1)
		if err != nil {
			return err
		}
		var running, behind []float64
		for _, m := range r.minutes {
			running, behind = append(running, m.tasks), append(behind, m.lag.Minutes())
		}
		if i == 0 {
			needed := make([]float64, len(r.minutes))
			for k := range needed {
				fewest, _ := r.truth.Fewest(time.Duration(k)*time.Minute, r.maxTasks)
				needed[k] = floats.Sum(fewest)
			}
			tasks.area("Fewest that carry the load", series(hours, needed))
		}
		mean := all.named(method.name)
		legend := fmt.Sprintf("%s: %.1f tasks on average, %.0f rescales", method.legend, mean.estimate(meanTasks).mean, mean.estimate(rescales).mean)
		tasks.line(legend, method.color, series(hours, running)).Width = method.width
		lag.line("", method.color, series(hours, behind)).Width = min(method.width, 1)
	}
	limit := lag.line("Limit", grey, series(3*day.Hours(), []float64{usualMaxLag.Minutes(), usualMaxLag.Minutes()}))
	limit.Dashes, limit.Width = []vg.Length{4, 3}, 0.8
	tasks.X.Tick.Marker, lag.X.Tick.Marker = ticks(0, 12, 24, 36, 48, 60, 72), ticks(0, 12, 24, 36, 48, 60, 72)
	tasks.Y.Min, tasks.Y.Max, lag.Y.Max = 0, 1.5*tasks.Y.Max, 1.2*lag.Y.Max // room for the legends
	return l.save("autoscaling.png", 5.4, []*panel{tasks}, []*panel{lag})
}
