package published

import (
	"errors"
	"slices"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/saddle"
)

// targetRange bounds a target, over the demand. The Lagrangian never falls as capacity grows, so
// without a bound it has no maximum.
const targetRange = 1.2

// targets is level 1. Its solver's point holds the target capacity of each operator.
type targets struct {
	solver *saddle.Solver
	units  []float64 // of that point: each operator's highest demand so far, in records emitted a second
}

func newTargets(n int, primal saddle.Primal, memory method.Joint) (targets, error) {
	solver, err := saddle.New(
		saddle.Region{Lower: make([]float64, n), Upper: slices.Repeat([]float64{load.MaxRate}, n)},
		saddle.Config{Constraints: n, Start: make([]float64, n), Primal: primal})
	if err != nil || memory.Units == nil {
		return targets{solver, slices.Repeat([]float64{load.MinRate}, n)}, err
	}
	return targets{solver, memory.Units}, solver.UnmarshalBinary(memory.Solver)
}

// step takes one primal-dual step on L = throughput − Σ λ·(demand − capacity),
// of which the solver minimises the negative.
func (t *targets) step(g *dag.Graph, arrival []float64, full *dag.Flow) error {
	n := len(t.units)
	region := saddle.Region{Lower: make([]float64, n), Upper: make([]float64, n)}
	for i, demand := range full.Demand {
		t.units[i] = min(max(demand, t.units[i]), load.MaxRate)
		region.Upper[i] = targetRange * min(1, demand/t.units[i])
	}
	if err := t.solver.SetRegion(region); err != nil {
		return err
	}
	var failed error
	flow := func(y []float64) *dag.Flow {
		capacity := make([]float64, n)
		for i := range capacity {
			capacity[i] = max(0, y[i]) * t.units[i]
		}
		f, err := g.Flow(arrival, capacity)
		if err != nil {
			failed, f = err, full
		}
		return f
	}
	throughput := max(full.Throughput, load.MinRate)
	return errors.Join(t.solver.Update(saddle.Problem{
		Evaluate: func(y []float64) saddle.Measurement {
			f := flow(y)
			m := saddle.Measurement{Cost: -f.Throughput / throughput, Constraints: make([]float64, n)}
			for i, demand := range f.Demand {
				m.Constraints[i] = demand/t.units[i] - y[i]
			}
			return m
		},
		Gradient: func(y, multipliers []float64) []float64 {
			prices := make([]float64, n)
			for i, lambda := range multipliers {
				prices[i] = lambda * throughput / t.units[i]
			}
			gradient, _ := flow(y).Gradient(prices) // one price for each node
			for i, lambda := range multipliers {
				gradient[i] = -gradient[i]*t.units[i]/throughput - lambda
			}
			return gradient
		},
	}), failed)
}
