package published

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/saddle"
)

// project moves the task counts of a to the nearest within the budget.
func project(l *layout.Layout, a layout.Allocation, budget float64) (layout.Allocation, error) {
	a = l.Bounded(a)
	region, tasks, least := saddle.Region{Budget: budget}, l.Theta(a)[:len(a)], slices.Clone(a)
	for i, s := range a {
		if !l.Ops[i].Pinned {
			least[i].Tasks = l.Ops[i].MinTasks
		}
		region.Lower, region.Upper = append(region.Lower, float64(least[i].Tasks)), append(region.Upper, tasks[i])
		region.Prices = append(region.Prices, l.Ops[i].Cost(s)/tasks[i])
	}
	if l.Slots(a) != nil || budget == 0 || l.Cost(least) > budget { // the paper knows no such cost or case
		return l.Legal(a, budget), nil
	}
	tasks, err := region.Project(tasks)
	if err != nil {
		return nil, err
	}
	// Round down, then up again while the budget lasts, the largest remainders first.
	remainders, order := make([]float64, len(a)), make([]int, len(a))
	for i, n := range tasks {
		a[i].Tasks, remainders[i] = int(n), math.Floor(n)-n
	}
	floats.ArgsortStable(remainders, order)
	left := budget*layout.Slack - l.Cost(a)
	for k, i := range order {
		if remainders[k] < 0 && region.Prices[i] <= left {
			a[i].Tasks, left = a[i].Tasks+1, left-region.Prices[i]
		}
	}
	return a, nil
}
