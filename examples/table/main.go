// Table runs gpucb on a CSV file of measured configurations, as if each row it looks up were a
// measurement, and says how close it came to the best row, which parameters mattered and what more
// could be gained. The rows of sample.csv are made up.
//
//	go run ./examples/table -minimize latency -ignore throughput examples/table/sample.csv
//	go run ./examples/table -minimize latency -limit 'throughput>=20000' examples/table/sample.csv
//	go run ./examples/table -minimize latency -ignore throughput -limit 'latency<=150' -safe examples/table/sample.csv
//	go run ./examples/table -minimize latency -versus throughput:max examples/table/sample.csv
//	go run ./examples/table -minimize latency -ignore throughput -gain 0.1 examples/table/sample.csv
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

// safeRisk is the share of measurements that may break a limit under -safe.
const safeRisk = 0.05

type options struct {
	file, minimize string
	ignore, limits []string
	versus         []string
	gain           float64
	safe           bool
	start, budget  int
	seed           uint64
}

func main() {
	var o options
	flag.StringVar(&o.minimize, "minimize", "", "the `column` to minimise")
	flag.Func("ignore", "`columns`, parted by commas, that are not parameters", func(s string) error {
		o.ignore = append(o.ignore, strings.Split(s, ",")...)
		return nil
	})
	flag.Func("limit", "a `constraint` such as 'throughput>=8000' or 'latency<=300'; may be repeated", func(s string) error {
		o.limits = append(o.limits, s)
		return nil
	})
	flag.Func("versus", "another `objective` to trade against, such as throughput:max or memory:min; may be repeated", func(s string) error {
		o.versus = append(o.versus, s)
		return nil
	})
	flag.Float64Var(&o.gain, "gain", 0, "stop early once the gain still expected is below this `amount`, in the units of -minimize")
	flag.BoolVar(&o.safe, "safe", false, "spread from a start that keeps the limits, and rarely break them")
	flag.IntVar(&o.start, "start", 0, "`line` of the file to measure first (default with -safe: the median row of those within the limits)")
	flag.IntVar(&o.budget, "n", 50, "the number of measurements")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the search")
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), "Usage: table -minimize COLUMN [flags] FILE\n\n"+
			"Searches a CSV file of measured configurations. Every column that no flag names is a parameter.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || o.minimize == "" {
		fmt.Fprintln(os.Stderr, "table: give -minimize COLUMN and any other flags, then one file; see -h")
		os.Exit(2)
	}
	o.file = flag.Arg(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "table:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, o options) error {
	switch {
	case o.budget < 1:
		return fmt.Errorf("-n is %d, want at least 1", o.budget)
	case !(o.gain >= 0):
		return fmt.Errorf("-gain is %v, want at least 0", o.gain)
	case o.gain > 0 && len(o.versus) > 0:
		return errors.New("-gain is about one column, so it cannot go with -versus")
	}
	t, err := readTable(o)
	if err != nil {
		return err
	}
	config := gpucb.Config{Seed: o.seed, Limits: t.limits, Objectives: t.objectives, Candidates: t.configurations()}
	if config.Start, err = t.start(o); err != nil {
		return err
	}
	if o.safe {
		config.Risk = safeRisk
	}
	opt, err := gpucb.NewLive(t.space, config)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%d rows, %d parameters\n\n%4s  %-9s %12s  %s\n", len(t.rows), len(t.space), "n", "why", o.minimize, "configuration")
	measured, broken, enough := 0, 0, opt.StopBelow(o.gain)
	for measured < o.budget && ctx.Err() == nil {
		theta, err := opt.Ask()
		if err != nil {
			return err
		}
		why, note := opt.Decision().Reason, ""
		if why == "exhausted" {
			break
		}
		r := t.measure(theta)
		if measured++; !t.keeps(r) {
			broken, note = broken+1, "  (breaks a limit)"
		}
		fmt.Fprintf(w, "%4d  %-9s %12.6g  %s%s\n", measured, why, r.Cost, t.space.Format(theta), note)
		if err := opt.Tell(theta, r.Measurement); err != nil {
			return err
		}
		if o.gain > 0 && enough(streamopt.Step{}) {
			break
		}
	}
	best, ok := opt.Best()
	if !ok {
		return errors.New("stopped before the first measurement")
	}
	fmt.Fprintf(w, "\nAfter %d measurements:\n", measured)
	t.summarise(w, best, broken)
	return report(w, opt, o)
}
