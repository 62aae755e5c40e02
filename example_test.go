package streamopt_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/spsa"
)

var pool = streamopt.Space{streamopt.Int("workers", 1, 32)}

// latency stands in for a real measurement.
func latency(_ context.Context, theta []float64) (float64, error) {
	return 40 + (theta[0]-12)*(theta[0]-12), nil
}

func ExampleRun() {
	opt, err := spsa.New(pool, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{MaxMeasurements: 40})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pool.Format(result.Best), "at the", result.Stopped)
	// Output: workers=12 at the measurement limit
}

// A cluster is a copy of the system to measure on.
type cluster string

func (cluster) Measure(ctx context.Context, theta []float64) (float64, error) {
	return latency(ctx, theta)
}

func ExampleRun_parallel() {
	opt, err := gpucb.New(pool, gpucb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	clusters := []cluster{"east", "west", "north"}
	measure := func(ctx context.Context, theta []float64) (float64, error) {
		return clusters[streamopt.Slot(ctx)].Measure(ctx, theta)
	}
	result, err := streamopt.Run(ctx, opt, measure, streamopt.Settings{Parallel: len(clusters), MaxMeasurements: 40})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pool.Format(result.Best), "after", result.Measurements)
	// Output: workers=12 after 40
}

func ExampleStep_LogValue() {
	opt, err := spsa.New(pool, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	brief := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key != "msg" && a.Key != "measurements" && a.Key != "reason" {
			return slog.Attr{}
		}
		return a
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: brief}))

	settings := streamopt.Settings{
		MaxMeasurements: 2,
		Progress:        func(s streamopt.Step) { logger.Info("measured", "step", s) },
	}
	if _, err := streamopt.Run(context.Background(), opt, latency, settings); err != nil {
		log.Fatal(err)
	}
	// Output:
	// msg=measured step.measurements=1 step.decision.reason=probe
	// msg=measured step.measurements=2 step.decision.reason=probe
}

func ExampleReplay() {
	opt, err := spsa.New(pool, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	var history bytes.Buffer // or a file opened with os.O_APPEND
	journal, err := streamopt.NewJournal(opt, &history)
	if err != nil {
		log.Fatal(err)
	}
	_, err = streamopt.Run(context.Background(), journal, latency, streamopt.Settings{MaxMeasurements: 40})
	if err != nil {
		log.Fatal(err)
	}

	successor, err := spsa.New(streamopt.Space{streamopt.Int("workers", 1, 64)}, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	n, err := streamopt.Replay(&history, successor)
	fmt.Println(n, err)
	// Output: 40 <nil>
}

// A service runs with a configuration, and has a measurement of it every so often.
type service struct {
	running []float64
	polls   int
	needs   float64 // the best number of workers for its load
}

func (s *service) Apply(theta []float64) { s.running = theta }

func (s *service) Poll() (cost float64, ready bool) {
	if s.polls++; s.running == nil || s.polls%3 != 0 {
		return 0, false
	}
	return 40 + (s.running[0]-s.needs)*(s.running[0]-s.needs), true
}

// reconcile never blocks, and keeps nothing in memory between calls.
func reconcile(path string, s *service) error {
	opt, err := spsa.New(pool, spsa.Config{})
	if err != nil {
		return err
	}
	if err := streamopt.LoadFile(path, opt); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if cost, ready := s.Poll(); ready {
		if err := opt.Tell(s.running, cost); err != nil && !errors.Is(err, streamopt.ErrNoData) {
			return err
		}
	}
	theta, err := opt.Ask()
	if err != nil {
		return err
	}
	if best, ok := opt.Best(); ok && opt.Settled(0.02) {
		theta = best
	}
	if err := streamopt.SaveFile(path, opt); err != nil {
		return err
	}
	s.Apply(theta) // does nothing if theta already runs
	return nil
}

// A controller's loop, which may be killed between any two statements.
func Example_reconcile() {
	dir, err := os.MkdirTemp("", "streamopt")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	var s service
	for _, s.needs = range []float64{12, 25} {
		for range 400 {
			if err := reconcile(filepath.Join(dir, "state"), &s); err != nil {
				fmt.Println(err)
			}
		}
		fmt.Println(pool.Format(s.running))
	}
	// Output:
	// workers=12
	// workers=25
}
