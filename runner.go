package streamopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/streamopt/streamopt/internal/parallel"
)

// A runner is the state of one [Run]. Only its perform method runs on other goroutines.
type runner[M any] struct {
	Settings
	opt     Optimizer[M]
	space   Space
	measure Measure[M]
	began   time.Time

	counts  Counts
	slots   slots
	ended   chan trial[M] // has room for one from every slot
	workers sync.WaitGroup
}

// A trial is one call of measure.
type trial[M any] struct {
	slot     int
	theta    []float64
	decision Decision
	delay    time.Duration

	called      bool // false if the run ended during the delay
	measurement M
	err         error
	interrupted bool // it failed after the run had ended, which says nothing about theta
}

func (r *runner[M]) run(caller context.Context) (StopReason, error) {
	if err := r.validate(); err != nil {
		return StopFailed, err
	}
	r.slots = make(slots, max(r.Parallel, 1))
	r.ended = make(chan trial[M], len(r.slots))
	defer r.workers.Wait() // also if a hook panics
	ctx, cancel := withLimit(caller, r.MaxDuration)
	defer cancel()

	stopped, err := r.loop(ctx)
	if stopped == StopDuration && caller.Err() != nil {
		stopped, err = StopCanceled, caller.Err()
	}
	cancel()
	r.Stop = nil // it has nothing left to decide
	for r.slots.busy() > 0 {
		if why, failure := r.finish(<-r.ended); why == StopFailed && err == nil {
			stopped, err = why, failure
		}
	}
	return stopped, err
}

// loop keeps the slots busy until the run is to end. It gives StopDuration however ctx ended.
func (r *runner[M]) loop(ctx context.Context) (StopReason, error) {
	for interrupted := false; interrupted || r.MaxMeasurements == 0 || r.counts.Measurements < r.MaxMeasurements; {
		if ctx.Err() != nil {
			return StopDuration, nil
		}
		switch err := r.start(ctx); {
		case err == nil:
		case !errors.Is(err, ErrExhausted):
			return StopFailed, err
		case r.slots.busy() == 0: // or else a result may yet open the space again
			return StopExhausted, err
		}
		t := <-r.ended
		if stopped, err := r.finish(t); stopped != "" {
			return stopped, err
		}
		interrupted = interrupted || t.interrupted
	}
	return StopMeasurements, nil
}

// start begins a trial in every idle slot for which there is a proposal and a measurement left.
func (r *runner[M]) start(ctx context.Context) error {
	want, busy := len(r.slots), r.slots.busy()
	if r.MaxMeasurements > 0 {
		want = min(want, r.MaxMeasurements-r.counts.Measurements)
	}
	if want == busy {
		return nil
	}
	proposals, err := parallel.AskN(r.opt, want)
	if err != nil {
		return err
	}
	for k, i := range r.slots.assign(proposals, want-busy) {
		if i < 0 {
			continue
		}
		at, t := &r.slots[i], trial[M]{slot: i, theta: slices.Clone(proposals[k])}
		at.busy, at.theta = true, t.theta
		if at.misses > 0 {
			t.delay = r.RetryDelay
		}
		if k == 0 && r.observed() {
			t.decision = decisionOf(r.opt)
		}
		if len(r.slots) == 1 {
			r.perform(ctx, t)
			continue
		}
		r.workers.Add(1)
		go func() {
			defer r.workers.Done()
			r.perform(ctx, t)
		}()
	}
	return nil
}

// perform measures, and hands the trial back however measure ends.
func (r *runner[M]) perform(run context.Context, t trial[M]) {
	defer func() { r.ended <- t }()
	if t.delay > 0 {
		select {
		case <-time.After(t.delay):
		case <-run.Done():
			return
		}
	}
	ctx, cancel := withLimit(context.WithValue(run, slotKey{}, t.slot), r.Timeout)
	defer cancel()
	t.called, t.err = true, errors.New("measure ended its goroutine without returning")
	t.measurement, t.err = r.measure(ctx, slices.Clone(t.theta))
	t.interrupted = t.err != nil && run.Err() != nil
	if t.err != nil && !t.interrupted && ctx.Err() != nil && !errors.Is(t.err, ErrInfeasible) {
		t.err = fmt.Errorf("%w within %v: %w", ErrNoData, r.Timeout, t.err)
	}
}

// finish takes in a trial that has ended, and says whether that ends the run.
func (r *runner[M]) finish(t trial[M]) (StopReason, error) {
	at := &r.slots[t.slot]
	if at.busy = false; !t.called {
		return "", nil
	}
	r.counts.Measurements++
	measured := r.space.Canonical(t.theta)
	if at.measured != nil && !slices.Equal(measured, at.measured) {
		r.counts.Changes++
	}
	at.measured = measured

	setback, err := r.learn(t)
	if err != nil {
		return StopFailed, fmt.Errorf("measurement %d, of %s: %w", r.counts.Measurements, r.space.Format(t.theta), err)
	}
	if r.observed() && r.report(Step{Theta: slices.Clone(t.theta), Decision: t.decision, Err: setback}) {
		return StopRule, nil
	}
	if at.misses >= cmp.Or(r.MaxMisses, defaultMaxMisses) {
		return StopNoData, fmt.Errorf("%d misses in a row: %w", at.misses, setback)
	}
	return "", nil
}

// learn passes a trial's outcome on to the optimizer. A setback is one that the run survives.
func (r *runner[M]) learn(t trial[M]) (setback, fatal error) {
	at, err := &r.slots[t.slot], t.err
	switch {
	case err == nil:
		err = r.opt.Tell(slices.Clone(t.theta), t.measurement)
	case t.interrupted:
		return err, nil
	case errors.Is(err, ErrInfeasible):
		r.counts.Rejected++
		at.misses = 0
		return err, r.opt.Reject(slices.Clone(t.theta))
	}
	if errors.Is(err, ErrNoData) {
		r.counts.Missed++
		at.misses++
		return err, nil
	}
	at.misses = 0
	return nil, err
}

func (r *runner[M]) observed() bool { return r.Progress != nil || r.Stop != nil }

// report calls the hooks, and says whether the stop rule fired.
func (r *runner[M]) report(step Step) bool {
	step.Counts, step.Elapsed = r.counts, time.Since(r.began)
	step.Best, _ = r.opt.Best()
	if r.Progress != nil {
		r.Progress(step)
	}
	return r.Stop != nil && r.Stop(step)
}

// withLimit is context.WithTimeout where zero is no limit.
func withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
