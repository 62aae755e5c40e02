package dragster_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/saddle"
)

func TestPublishedMethodsLearnToCarryTheLoad(t *testing.T) {
	for _, method := range []string{"saddle", "gradient"} {
		for name, job := range applications() {
			t.Run(method+"/"+name, func(t *testing.T) {
				job.Span = 10 * time.Minute
				l := newLoop(t, job, dragster.Config{Method: methods[method], MaxTasks: 10}).run(24 * time.Hour)
				fewest, _ := l.job.Fewest(0, 10)
				total := l.job.Totals()
				assert.Greater(t, total.Processed, 0.97*total.Offered)
				assert.Less(t, total.TaskHours, 1.5*24*floats.Sum(fewest))
				best, _ := l.Best()
				assert.LessOrEqual(t, slices.Max(l.job.Utilization(0, best)), 1.0)
			})
		}
	}
}

func TestPublishedMethodsKeepToTheBudget(t *testing.T) {
	for _, method := range []dragster.Method{dragster.SaddlePoint, dragster.GradientDescent} {
		job := sim.Yahoo()
		job.Span = 10 * time.Minute
		l := newLoop(t, job, dragster.Config{Method: method, MaxTasks: 10, Budget: 18}).run(12 * time.Hour)
		assert.NotEmpty(t, l.changes)
		for _, theta := range l.changes {
			assert.LessOrEqual(t, floats.Sum(theta), 18.0)
		}
	}
}

// exact is a job of two operators whose tasks carry 10 records a second each, under a load of 1,000.
func exact(t *testing.T, method dragster.Method) *loop {
	job := pipeline(sim.Constant(1000), sim.Operator{Rate: 10}, sim.Operator{Rate: 10})
	job.Span, job.Noise, job.RestartTime = 10*time.Minute, 0, 0
	return newLoop(t, job, dragster.Config{Method: method, Start: []float64{100, 100}})
}

// The targets, in units of the demand, must be those of a solver that is given the paper's problem directly.
func TestPublishedTargetsAreTheSolvers(t *testing.T) {
	for method, primal := range map[dragster.Method]saddle.Primal{dragster.SaddlePoint: saddle.Minimize, dragster.GradientDescent: saddle.GradientStep} {
		solver := contract.Must(saddle.New(
			saddle.Region{Lower: []float64{0}, Upper: []float64{1.2}}, saddle.Config{Constraints: 1, Start: []float64{0}, Primal: primal}))
		c := contract.Must(dragster.New(chain("a"), dragster.Config{Method: method}))
		for slot := range 12 {
			require.NoError(t, solver.Update(saddle.Problem{
				Evaluate: func(y []float64) saddle.Measurement {
					return saddle.Measurement{Cost: -min(y[0], 1), Constraints: []float64{1 - y[0]}}
				},
				Gradient: func(y, lambda []float64) []float64 {
					if y[0] < 1 {
						return []float64{-1 - lambda[0]}
					}
					return []float64{-lambda[0]}
				},
			}))
			require.NoError(t, c.Tell([]float64{20}, minute(dag.Stats{In: 1000, Busy: 0.5, Arrival: 1000})))
			require.InDelta(t, 1000*solver.Point()[0], part(t, c.Decision(), "a").Predicted["target"], 1e-6, "slot %d", slot)
		}
	}
}

// When the load comes back after a lull, the gradient's target takes some slots to reach its bound of 1.2 times the demand.
func TestPublishedMethodsTrackTheirTargets(t *testing.T) {
	c := contract.Must(dragster.New(chain("a"), dragster.Config{Method: dragster.GradientDescent}))
	tell := func(tasks, rate float64) {
		require.NoError(t, c.Tell([]float64{tasks}, minute(dag.Stats{In: min(rate, 10*tasks), Busy: min(1, rate/10/tasks), Arrival: rate})))
	}
	tell(68, 1000)
	for round := range 20 { // every size is well known, so nothing is left to explore
		tell(float64(8+round%5*30), 200)
	}
	least := math.Inf(1)
	for range 10 {
		tell(68, 1000)
		p := part(t, c.Decision(), "a").Predicted
		require.InEpsilon(t, p["target"], 10*p["tasks"], 0.05)
		least = min(least, p["target"])
	}
	assert.Less(t, least, 1100.0)
}

func TestPublishedBestHasNoHeadroom(t *testing.T) {
	best, _ := exact(t, dragster.SaddlePoint).run(24 * time.Hour).Best()
	assert.InDeltaSlice(t, []float64{101, 101}, best, 1.5)
}
