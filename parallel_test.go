package streamopt_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/contract"
)

func echo(_ context.Context, theta []float64) (float64, error) { return theta[0], nil }

func TestSlowTrialHoldsUpOnlyItsOwnSlot(t *testing.T) {
	var q contract.Queue
	var inUse [3]atomic.Bool
	release := make(chan struct{})
	measure := func(ctx context.Context, theta []float64) (float64, error) {
		assert.False(t, inUse[streamopt.Slot(ctx)].Swap(true), "two measurements share a slot")
		defer inUse[streamopt.Slot(ctx)].Store(false)
		if theta[0] < 2 {
			<-release
		}
		return theta[0], nil
	}
	result, err := streamopt.Run(t.Context(), &q, measure, streamopt.Settings{
		Parallel: 3, MaxMeasurements: 10,
		Progress: func(s streamopt.Step) {
			if s.Measurements == 8 {
				close(release)
			}
		},
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 3, 4, 5, 6, 7, 8, 9}, q.Told[:8])
	assert.ElementsMatch(t, []float64{0, 1}, q.Told[8:])
	assert.Equal(t, q.Told, q.Costs)
	assert.Equal(t, streamopt.Counts{Measurements: 10, Changes: 7}, result.Counts)
	assert.Equal(t, []float64{10}, contract.Must(q.Ask()), "the run asked for more than it could measure")
}

func TestMissedTrialStaysInItsSlotAndMissesCountBySlot(t *testing.T) {
	const parallel, misses = 12, 2
	var mu sync.Mutex
	slots := map[float64][]int{}
	q := contract.Queue{Limit: 30}
	result, err := streamopt.Run(t.Context(), &q, func(ctx context.Context, theta []float64) (float64, error) {
		mu.Lock()
		defer mu.Unlock()
		if slots[theta[0]] = append(slots[theta[0]], streamopt.Slot(ctx)); len(slots[theta[0]]) <= misses {
			return 0, streamopt.ErrNoData
		}
		if theta[0] == 7 {
			return 0, streamopt.ErrInfeasible
		}
		return theta[0], nil
	}, streamopt.Settings{Parallel: parallel, MaxMisses: misses + 1, RetryDelay: time.Microsecond})
	require.ErrorIs(t, err, streamopt.ErrExhausted)
	assert.Equal(t, streamopt.Counts{Measurements: 90, Missed: 60, Rejected: 1, Changes: 30 - parallel}, result.Counts)
	assert.Len(t, q.Told, 29)
	assert.Equal(t, []float64{7}, q.Rejected)
	for theta, used := range slots {
		assert.Len(t, slices.Compact(used), 1, "configuration %v", theta)
	}
}

// Trial 0 ends the run. Trial 1 then still succeeds, and trial 2 is cut short.
func TestRunThatEndsEarlyWaitsForItsTrialsAndKeepsTheirResults(t *testing.T) {
	broken := errors.New("broken")
	for stopped, end := range map[streamopt.StopReason]func(context.CancelFunc) error{
		streamopt.StopRule:     func(context.CancelFunc) error { return nil },
		streamopt.StopFailed:   func(context.CancelFunc) error { return broken },
		streamopt.StopNoData:   func(context.CancelFunc) error { return streamopt.ErrNoData },
		streamopt.StopCanceled: func(cancel context.CancelFunc) error { cancel(); return context.Canceled },
	} {
		t.Run(string(stopped), func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var q contract.Queue
			var returned atomic.Int32
			result, err := streamopt.Run(ctx, &q, func(ctx context.Context, theta []float64) (float64, error) {
				defer returned.Add(1)
				if theta[0] == 0 {
					return 0, end(cancel)
				}
				if <-ctx.Done(); theta[0] == 1 {
					return 1, nil
				}
				return 0, ctx.Err()
			}, streamopt.Settings{Parallel: 3, MaxMisses: 1, Stop: func(s streamopt.Step) bool { return s.Theta[0] == 0 && s.Err == nil }})
			assert.ErrorIs(t, err, end(cancel))
			assert.Equal(t, stopped, result.Stopped)
			assert.EqualValues(t, 3, returned.Load())
			assert.Equal(t, 3, result.Measurements)
			assert.Contains(t, q.Told, 1.0)
			assert.NotContains(t, q.Told, 2.0)
		})
	}
}

func TestPanicInAHookLeavesNoMeasurementRunning(t *testing.T) {
	var returned atomic.Bool
	assert.Panics(t, func() {
		_, _ = streamopt.Run(t.Context(), &contract.Queue{}, func(ctx context.Context, theta []float64) (float64, error) {
			if theta[0] == 1 {
				<-ctx.Done()
				returned.Store(true)
			}
			return 0, nil
		}, streamopt.Settings{Parallel: 2, Progress: func(streamopt.Step) { panic("hook") }})
	})
	assert.True(t, returned.Load())
}

func TestMeasureThatEndsItsGoroutineFailsTheRun(t *testing.T) {
	_, err := streamopt.Run(t.Context(), &contract.Queue{}, func(context.Context, []float64) (float64, error) {
		runtime.Goexit()
		return 0, nil
	}, streamopt.Settings{Parallel: 2})
	assert.ErrorContains(t, err, "without returning")
}

func TestRetryDelayEndsWithTheRunAndIsNoMeasurement(t *testing.T) {
	for _, parallel := range []int{1, 2} {
		ctx, cancel := context.WithCancel(t.Context())
		result, err := streamopt.Run(ctx, &contract.Queue{}, func(context.Context, []float64) (float64, error) {
			return 0, streamopt.ErrNoData
		}, streamopt.Settings{Parallel: parallel, RetryDelay: time.Hour, Progress: func(s streamopt.Step) {
			if s.Missed == parallel {
				time.AfterFunc(time.Millisecond, cancel)
			}
		}})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, parallel, result.Measurements)
	}
}

func TestParallelRunNeedsAskN(t *testing.T) {
	journal := contract.Must(streamopt.NewJournal(&counter{}, &bytes.Buffer{}))
	for _, opt := range []streamopt.Optimizer[float64]{&counter{}, journal} {
		result, err := streamopt.Run(t.Context(), opt, echo, streamopt.Settings{Parallel: 2})
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, "counter has no AskN")
		assert.Zero(t, result.Measurements)
	}
	for want, parallel := range map[string]int{"Parallel is -1": -1, "the limit is 1024": 1025} {
		_, err := streamopt.Run(t.Context(), &contract.Queue{}, echo, streamopt.Settings{Parallel: parallel})
		assert.ErrorContains(t, err, want)
	}
	_, err := journal.AskN(0)
	assert.ErrorContains(t, err, "n is 0")
}

func TestJournalRecordsEachAnswerOfAskNOnce(t *testing.T) {
	var out bytes.Buffer
	var q, twin, warmed contract.Queue
	journal := contract.Must(streamopt.NewJournal(&q, &out))
	contract.Must(journal.Ask())
	for _, n := range []int{3, 3, 2} {
		contract.Must(journal.AskN(n))
	}
	contract.Must(journal.Ask())
	require.NoError(t, journal.Tell([]float64{2}, 5))
	require.NoError(t, journal.Reject([]float64{0}))
	contract.Must(journal.AskN(3))

	for _, data := range [][]byte{out.Bytes(), contract.Must(os.ReadFile("testdata/journal-v2.jsonl"))} {
		entries, errs := read(data)
		require.Empty(t, errs)
		require.Len(t, entries, 5)
		assert.Nil(t, entries[0].Trials)
		assert.Equal(t, [][]float64{{0}, {1}, {2}}, entries[1].Trials)
		assert.Equal(t, [][]float64{{1}, {3}, {4}}, entries[4].Trials)
		assert.Equal(t, 3, entries[4].N)

		twin, warmed = contract.Queue{}, contract.Queue{}
		assert.Equal(t, 2, contract.Must(streamopt.Audit(bytes.NewReader(data), &twin)))
		assert.Equal(t, q, twin)
		assert.Equal(t, 2, contract.Must(streamopt.Replay(bytes.NewReader(data), &warmed)))
		assert.Equal(t, q.Costs, warmed.Costs)

		_, err := streamopt.Audit(bytes.NewReader(data), &contract.Queue{Limit: 4})
		assert.ErrorContains(t, err, "line 6: the optimizer asks for 2 configurations, but the journal has 3")
	}
}

// Whatever order the results came in, the journal must hold enough to reach the same state again.
func TestAuditRebuildsAParallelRun(t *testing.T) {
	var out bytes.Buffer
	opt, twin := contract.Must(gpucb.New(plane, gpucb.Config{})), contract.Must(gpucb.New(plane, gpucb.Config{}))
	result, err := streamopt.Run(t.Context(), contract.Must(streamopt.NewJournal(opt, &out)), func(ctx context.Context, theta []float64) (float64, error) {
		time.Sleep(time.Duration(streamopt.Slot(ctx)) * time.Millisecond)
		if theta[1] == 9 {
			return 0, streamopt.ErrInfeasible
		}
		return theta[0]*theta[0] + theta[1], nil
	}, streamopt.Settings{Parallel: 4, MaxMeasurements: 30})
	require.NoError(t, err)
	assert.Equal(t, 30, contract.Must(streamopt.Audit(&out, twin)))
	assert.Equal(t, contract.Must(opt.MarshalBinary()), contract.Must(twin.MarshalBinary()))
	assert.Equal(t, 1.0, result.Best[1])
}
