// Autoscale runs Dragster on a simulated streaming job, and charts load, forecast, tasks and lag.
//
//	go run ./examples/autoscale [-trace FILE] [-graph FILE]
//
// The files trace.csv and graph.json beside this one show both formats.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/chart"
)

// longTrace is the length that takes a few seconds to run at a snapshot a minute.
const longTrace = 60 * 24 * time.Hour

type options struct {
	trace, graph  string
	peak, budget  float64
	maxTasks      int
	maxLag, every time.Duration
	seed          uint64
}

func main() {
	var o options
	flag.StringVar(&o.trace, "trace", "", "CSV `file` of times and loads (default: a made-up week)")
	flag.StringVar(&o.graph, "graph", "", "JSON `file` of the job, like examples/autoscale/graph.json (default: the Yahoo benchmark)")
	flag.Float64Var(&o.peak, "peak", 100_000, "records a second to scale the trace's peak to; 0 takes its values as they are")
	flag.Float64Var(&o.budget, "budget", 0, "most tasks in all (default: no limit)")
	flag.IntVar(&o.maxTasks, "max-tasks", 32, "most tasks of one operator")
	flag.DurationVar(&o.maxLag, "max-lag", 2*time.Minute, "lag to stay within")
	flag.DurationVar(&o.every, "every", 0, "time between snapshots (default: a minute for every 60 days of the trace, rounded up)")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the simulated noise")
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), "Usage: autoscale [flags]\n\nRuns Dragster on a simulated streaming job, and charts load, forecast, tasks and lag.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "autoscale: unexpected %q; a file goes after -trace or -graph\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "autoscale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, o options) error {
	if !(o.peak >= 0) || o.maxLag <= 0 || o.every != 0 && o.every < time.Second || o.maxTasks < 1 {
		return errors.New("-peak must be at least 0, -max-lag and -max-tasks above 0, and -every at least 1s")
	}
	trace, err := readTrace(o.trace, o.peak)
	if err != nil {
		return err
	}
	cfg, err := readJob(o.graph, trace.peak)
	if err != nil {
		return err
	}
	cfg.Load, cfg.Seed = trace.load, o.seed
	cfg.Span = cmp.Or(o.every, (trace.length/longTrace+1)*time.Minute)
	job, err := sim.NewDataflow(cfg)
	if err != nil {
		return err
	}

	// The controller is given the shape of the job and a fair start. Speeds it must learn.
	start, _ := job.Fewest(0, o.maxTasks)
	controller, err := dragster.New(job.Graph(), dragster.Config{MaxTasks: o.maxTasks, Budget: o.budget, MaxLag: o.maxLag, Start: start})
	if err != nil {
		return err
	}
	r := &report{w: w, options: o, trace: trace, job: job, chart: chart.New(trace.length, "load, records/s", "its forecast, made an hour before", "tasks", "lag, s")}
	fmt.Fprintf(w, "Scaling %d operators through %s of simulated load, with a snapshot every %s.\n\n", cfg.Graph.Len(), chart.Time(trace.length), chart.Time(cfg.Span))
	fmt.Fprintf(w, "%7s %7s %6s %7s %9s  %s\n", "time", "load/s", "tasks", "lag", "rescales", "reason for the last")
	err = control(ctx, controller, job, r)
	if r.now > 0 {
		r.summary(controller.Space())
	}
	return err
}

// control is the loop that a real deployment would run, too.
func control(ctx context.Context, controller *dragster.Controller, job *sim.Dataflow, r *report) error {
	for job.Totals().Elapsed < r.trace.length {
		theta, err := controller.Ask()
		if err != nil {
			return err
		}
		if !slices.Equal(theta, r.theta) {
			r.reason = controller.Decision().Reason
		}
		snap, err := job.Measure(ctx, theta)
		if err != nil {
			return err
		}
		if err := controller.Tell(theta, snap); err != nil && !errors.Is(err, streamopt.ErrNoData) {
			return err
		}
		r.step(theta, controller.Decision)
	}
	return nil
}
