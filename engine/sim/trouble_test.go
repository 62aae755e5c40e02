package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

// minutes runs a job at each theta in turn, for a minute each.
func minutes(t *testing.T, job *sim.Dataflow, thetas ...[]float64) (all []dag.Snapshot) {
	for _, theta := range thetas {
		s, err := job.Measure(t.Context(), theta)
		require.NoError(t, err)
		all = append(all, s)
	}
	return all
}

func TestAWindowEmitsAllAtOnceAndHoldsUpItsSource(t *testing.T) {
	job := contract.Must(sim.NewDataflow(sim.DataflowConfig{
		Graph: graph(t, []dag.Node{{Name: "read"}, {Name: "window"}, {Name: "write"}},
			dag.Edge{From: "read", To: "window"}, dag.Edge{From: "window", To: "write", Func: dag.Linear(0.5)}),
		Operators: map[string]sim.Operator{"read": {Rate: 1000}, "window": {Rate: 1000, Window: 3 * time.Minute}, "write": {Rate: 100}},
		Load:      sim.Constant(100),
	}))
	one := []float64{1, 1, 1}
	assert.Zero(t, minutes(t, job, one, one, one)[2].Nodes["write"].In)

	// The 9,000 records of the first window take 90 s.
	writing := minutes(t, job, one)[0].Nodes
	assert.InDelta(t, 1, writing["write"].Busy, 1e-9)
	assert.InDelta(t, 1, writing["read"].BackPressure, 1e-9)
	assert.Zero(t, writing["read"].In)
	assert.InDelta(t, 60, job.Lag().Seconds(), 1e-3)
	after := minutes(t, job, one)[0].Nodes
	assert.InDelta(t, 50, after["write"].In, 1e-6)
	assert.InDelta(t, 200, after["read"].In, 1e-6)
	assert.InDelta(t, 0.5, job.Utilization(0, one)[2], 1e-9)
}

func TestAnOperatorIsColdAfterARestartOnly(t *testing.T) {
	job := contract.Must(sim.NewDataflow(single(t, sim.Operator{Rate: 100, Cold: sim.Warming(0.2, 2*time.Minute)}, 0, 1000)))
	for i, s := range minutes(t, job, []float64{1}, []float64{2}, []float64{2}, []float64{2}) {
		assert.InDelta(t, []float64{100, 200 * 0.4, 200 * 0.8, 200}[i], s.Nodes["op"].In, 1e-6)
	}
}

func TestACheckpointLooksBusyAndAPauseIdle(t *testing.T) {
	checkpoint, pause := single(t, sim.Operator{Rate: 100}, 0, 1000), single(t, sim.Operator{Rate: 100}, 0, 1000)
	checkpoint.Operators["op"] = sim.Operator{Rate: 100, Speed: sim.Checkpoints(time.Hour, 15*time.Second)}
	pause.PauseEvery, pause.PauseTime = time.Hour, 15*time.Second
	for busy, cfg := range map[float64]sim.DataflowConfig{1: checkpoint, 0.75: pause} {
		s := minutes(t, contract.Must(sim.NewDataflow(cfg)), []float64{1})[0].Nodes["op"]
		assert.InDeltaSlice(t, []float64{75, busy, 1000, 925 * 60}, []float64{s.In, s.Busy, s.Arrival, s.Backlog}, 1e-6)
	}
}

func TestMetersAndGaugesMislead(t *testing.T) {
	read := func(op sim.Operator, load float64) dag.Stats {
		op.Rate = 100
		return minutes(t, contract.Must(sim.NewDataflow(single(t, op, 0, load))), []float64{1})[0].Nodes["op"]
	}
	assert.InDelta(t, 0.04, read(sim.Operator{Meter: sim.AsyncMeter}, 80).Busy, 1e-9)
	assert.InDelta(t, 1, read(sim.Operator{Meter: sim.AsyncMeter}, 120).Busy, 1e-9)
	assert.InDelta(t, 1, read(sim.Operator{Meter: sim.PollingMeter}, 10).Busy, 1e-9)
	assert.InDelta(t, 128, read(sim.Operator{Unreadable: 128}, 10).Backlog, 0)
	s := read(sim.Operator{Meter: sim.NoMeter, NoArrival: true, NoBacklog: true}, 10)
	for _, unknown := range []float64{s.Busy, s.MeanBusy, s.BackPressure, s.Arrival, s.Backlog} {
		assert.True(t, math.IsNaN(unknown))
	}
	for want, op := range map[string]sim.Operator{`Meter is "fast"`: {Rate: 1, Meter: "fast"}, "has a Window": {Rate: 1, Window: time.Minute}} {
		_, err := sim.NewDataflow(single(t, op, 0, 1))
		assert.ErrorContains(t, err, want)
	}
}

func TestLagIsTheAgeOfTheOldestRecordOfABurst(t *testing.T) {
	cfg := single(t, sim.Operator{Rate: 100}, 0, 0)
	cfg.Load, cfg.Start = sim.Bursts(0, 1000, time.Hour, time.Minute), time.Date(2026, 1, 5, 8, 0, 0, 0, time.UTC)
	job := contract.Must(sim.NewDataflow(cfg))
	for m := 1; m < 10; m++ { // each minute it reads 6 s of the burst
		s := minutes(t, job, []float64{1})[0]
		assert.InDelta(t, 54*m, job.Lag().Seconds(), 1e-3)
		assert.Equal(t, cfg.Start.Add(time.Duration(m)*time.Minute), s.Time)
	}
}

func TestTheLagOfALongBacklogStaysRight(t *testing.T) {
	cfg := single(t, sim.Operator{Rate: 100}, 0, 400)
	cfg.Span = time.Hour
	job := contract.Must(sim.NewDataflow(cfg))
	for range 400 {
		minutes(t, job, []float64{1})
	}
	assert.InDelta(t, 300, job.Lag().Hours(), 1e-3)
}
