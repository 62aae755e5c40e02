package main

import (
	"fmt"
	"io"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/chart"
)

// A report follows a run.
type report struct {
	w io.Writer
	options
	trace trace
	job   *sim.Dataflow
	chart *chart.Chart

	now, late, worst time.Duration
	theta            []float64
	reason           string
	forecasts        []forecast // the one for now, and those yet to come
}

// A forecast is the load that was expected for some time, at each source.
type forecast struct {
	at   time.Duration
	load float64
}

// expected returns the load that was forecast for now, and notes the next forecast four times an hour.
func (r *report) expected(now time.Duration, decide func() streamopt.Decision) float64 {
	if n := len(r.forecasts); n == 0 || now+time.Hour >= r.forecasts[n-1].at+15*time.Minute {
		f := forecast{at: now + time.Hour}
		for _, part := range decide().Parts {
			f.load = max(f.load, part.Predicted["forecast"])
		}
		r.forecasts = append(r.forecasts, f)
	}
	for len(r.forecasts) > 1 && r.forecasts[1].at <= now {
		r.forecasts = r.forecasts[1:]
	}
	if r.forecasts[0].at > now {
		return 0
	}
	return r.forecasts[0].load
}

func (r *report) step(theta []float64, decide func() streamopt.Decision) {
	const lines = 14
	totals, lag := r.job.Totals(), r.job.Lag()
	now, load, tasks := totals.Elapsed, r.trace.load(totals.Elapsed), floats.Sum(theta)
	if lag > r.maxLag {
		r.late += now - r.now
	}
	if each := max(r.trace.length/lines, 1); now/each > r.now/each {
		fmt.Fprintf(r.w, "%7s %7s %6.0f %7s %9d  %s\n", chart.Time(now), chart.Number(load), tasks, chart.Time(lag), totals.Rescales, r.reason)
	}
	r.chart.Add(now, load, r.expected(now, decide), tasks, lag.Seconds())
	r.now, r.worst, r.theta = now, max(r.worst, lag), theta
}

func (r *report) summary(space streamopt.Space) {
	totals := r.job.Totals()
	fmt.Fprintf(r.w, "\n%s\n", r.chart)
	fmt.Fprintf(r.w, "Tasks     %.1f on average", totals.TaskHours/r.now.Hours())
	if tasks, ok := r.job.Fewest(r.trace.peakAt, r.maxTasks); ok {
		fmt.Fprintf(r.w, "; a job sized for the peak needs %.0f\n", floats.Sum(tasks))
	} else {
		fmt.Fprintf(r.w, "; no configuration within -max-tasks %d carries the peak\n", r.maxTasks)
	}
	fmt.Fprintf(r.w, "Rescales  %d, or %.1f a day\n", totals.Rescales, float64(totals.Rescales)/r.now.Hours()*24)
	fmt.Fprintf(r.w, "Lag       at most %s; over %s for %.2f%% of the time\n", chart.Time(r.worst), chart.Time(r.maxLag), 100*r.late.Hours()/r.now.Hours())
	fmt.Fprintf(r.w, "At last   %s\n", space.Format(r.theta))
}
