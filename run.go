package streamopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	// defaultMaxMisses rides out a restart or a gap in the metrics, yet ends a run on a dead system.
	defaultMaxMisses = 10
	// maxParallel is far more copies of a system than a search can make use of.
	maxParallel = 1024
)

// Settings limit and observe a [Run]. The zero value runs until the context ends.
type Settings struct {
	_ [0]func()

	// Parallel is how many measurements to keep going at once, up to 1,024. Above 1, the optimizer
	// needs an AskN method, as gpucb's have, and measure is called on several goroutines; [Slot]
	// tells them apart. The optimizer and the hooks stay on Run's own. Zero means 1.
	Parallel int
	// MaxMeasurements limits the calls of measure, whatever they return. Zero is no limit.
	MaxMeasurements int
	// MaxDuration limits the whole run, and cancels the measurement under way. Zero is no limit.
	MaxDuration time.Duration
	// Timeout cancels a single measurement, which then counts as a miss. Zero is no limit.
	Timeout time.Duration
	// MaxMisses is how many measurements in a row, in one slot, may give no data before the run fails.
	// Zero means 10.
	MaxMisses int
	// RetryDelay is the pause in a slot after a miss.
	RetryDelay time.Duration
	// Progress, if set, is called after every measurement.
	Progress func(Step)
	// Stop, if set, is called after Progress, and ends the run by returning true.
	Stop func(Step) bool
}

// Counts says how the measurements of a run ended, and how often it changed the system.
type Counts struct {
	_ [0]func()

	Measurements int // calls of measure
	Rejected     int // of those, the ones that ended in ErrInfeasible
	Missed       int // of those, the ones that ended in ErrNoData or timed out
	Changes      int // of those, the ones whose configuration differed from the one before in their slot
}

// A Step describes one measurement of a run. Its slices belong to the receiver.
type Step struct {
	Counts // so far, this step included

	Theta    []float64     // the configuration measured
	Decision Decision      // why it was chosen, if the optimizer says so
	Err      error         // why nothing was learned from it, or nil
	Best     []float64     // the optimizer's Best afterwards, or nil
	Elapsed  time.Duration // since the run began
}

// LogValue implements [slog.LogValuer].
func (s Step) LogValue() slog.Value {
	attrs := []slog.Attr{slog.Int("measurements", s.Measurements), slog.Int("rejected", s.Rejected),
		slog.Int("missed", s.Missed), slog.Int("changes", s.Changes), slog.Any("theta", s.Theta)}
	if s.Best != nil {
		attrs = append(attrs, slog.Any("best", s.Best))
	}
	if s.Err != nil {
		attrs = append(attrs, slog.String("error", s.Err.Error()))
	}
	if s.Decision.Reason != "" {
		attrs = append(attrs, slog.Any("decision", s.Decision))
	}
	return slog.GroupValue(attrs...)
}

// A StopReason says why a run ended.
type StopReason string

// The reasons for which a run ends. The first three come with a nil error.
const (
	StopMeasurements StopReason = "measurement limit"
	StopDuration     StopReason = "time limit"
	StopRule         StopReason = "stop rule"
	StopCanceled     StopReason = "canceled"
	StopExhausted    StopReason = "exhausted"
	StopNoData       StopReason = "no data"
	StopFailed       StopReason = "failed"
)

// A Result is what a run achieved.
type Result struct {
	Counts

	Best    []float64 // the optimizer's Best, or nil if it has no data
	Elapsed time.Duration
	Stopped StopReason
}

// Run asks, measures and tells, on the calling goroutine. With zero Settings it runs until ctx
// ends, and then returns the context's error. It returns what it has even with an error, and opt
// keeps what it learned, so another Run carries on from there.
//
// With Settings.Parallel, results are told as they come in. When such a run ends early it cancels
// the measurements under way, waits for them, and still tells any that succeed.
func Run[M any](ctx context.Context, opt Optimizer[M], measure Measure[M], s Settings) (Result, error) {
	if ctx == nil || opt == nil || measure == nil {
		return Result{Stopped: StopFailed}, errors.New("streamopt: Run needs a context, an optimizer and a measure function")
	}
	r := runner[M]{opt: opt, space: spaceOf(opt), measure: measure, Settings: s, began: time.Now()}
	stopped, err := r.run(ctx)
	if err != nil {
		err = fmt.Errorf("streamopt: %w", err)
	}
	best, _ := opt.Best()
	return Result{Counts: r.counts, Best: best, Elapsed: time.Since(r.began), Stopped: stopped}, err
}

func (s Settings) validate() error {
	if s.Parallel > maxParallel {
		return fmt.Errorf("Settings.Parallel is %d; the limit is %d", s.Parallel, maxParallel)
	}
	return cmp.Or(notNegative("Parallel", s.Parallel),
		notNegative("MaxMeasurements", s.MaxMeasurements), notNegative("MaxDuration", s.MaxDuration),
		notNegative("Timeout", s.Timeout), notNegative("MaxMisses", s.MaxMisses), notNegative("RetryDelay", s.RetryDelay))
}

func notNegative[T int | time.Duration](field string, v T) error {
	if v < 0 {
		return fmt.Errorf("Settings.%s is %v; it must not be negative", field, v)
	}
	return nil
}
