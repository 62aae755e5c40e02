package dragster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/engine/sim"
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
