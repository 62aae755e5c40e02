package saddle

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/parallel"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/internal/wrap"
)

const (
	optimizerKind    = "saddle.Optimizer"
	optimizerVersion = 1

	// Costs and constraints are measured in their own spreads over this many recent values:
	// enough for a steady quartile, few enough to follow the search as it narrows.
	spreadWindow = 32
	// farOut is the violation, in spreads, past which the penalty grows only linearly and the
	// multiplier no faster, so that one wild reading does little harm.
	farOut = 2
	// defaultRate moves a multiplier slowly beside the search that has to follow it.
	defaultRate = 0.5
	// defaultHorizon keeps the multipliers' step at a tenth of the first one, at least.
	defaultHorizon = 100
	// defaultMaxMultiplier lets a constraint outweigh the cost twenty times, and no more.
	defaultMaxMultiplier = 20
)

// Optimizer gives long-term constraints to an optimizer that minimises. It tells that optimizer
// the augmented Lagrangian of each measurement, with the cost and every constraint measured in
// their own recent spreads, so that no unit matters.
//
// The constraints hold on average over the probes. Single probes break them, and Best comes to
// lie on either side of a boundary, close to it: leave a margin where that matters.
type Optimizer struct {
	inner  streamopt.Optimizer[float64]
	space  streamopt.Space
	dual   *Dual
	recent [][]float64 // the cost's last values, then each constraint's
}

// Constrain wraps inner, which must from then on be used through the wrapper alone, with the given
// number of constraints. Here a zero Rate means 0.5, a zero Horizon 100 and a zero MaxMultiplier 20.
func Constrain(inner streamopt.Optimizer[float64], constraints int, cfg DualConfig) (*Optimizer, error) {
	if inner == nil {
		return nil, errors.New("saddle: the optimizer to constrain is nil")
	}
	cfg.Rate, cfg.Horizon = cmp.Or(cfg.Rate, defaultRate), cmp.Or(cfg.Horizon, defaultHorizon)
	cfg.MaxMultiplier = cmp.Or(cfg.MaxMultiplier, defaultMaxMultiplier)
	dual, err := NewDual(constraints, cfg)
	if err != nil {
		return nil, err
	}
	return &Optimizer{inner: inner, space: wrap.Space(inner), dual: dual, recent: make([][]float64, 1+constraints)}, nil
}

// Ask returns the wrapped optimizer's proposal.
func (o *Optimizer) Ask() ([]float64, error) { return o.inner.Ask() }

// AskN returns the n configurations that the wrapped optimizer wants running. If that has no AskN
// and n is above 1, the error matches [errors.ErrUnsupported].
func (o *Optimizer) AskN(n int) ([][]float64, error) { return parallel.AskN(o.inner, n) }

// Reject passes the rejection on.
func (o *Optimizer) Reject(theta []float64) error { return o.inner.Reject(theta) }

// Best returns the wrapped optimizer's Best.
func (o *Optimizer) Best() ([]float64, bool) { return o.inner.Best() }

// Space returns the wrapped optimizer's parameters, or nil if it does not state them.
func (o *Optimizer) Space() streamopt.Space { return slices.Clone(o.space) }

// Tell passes on the measurement's augmented Lagrangian, and moves the multipliers.
// A value that is not finite gives [streamopt.ErrNoData].
func (o *Optimizer) Tell(theta []float64, m Measurement) error {
	if err := cmp.Or(wrap.Check(o.space, theta), m.check(len(o.dual.multipliers))); err != nil {
		return fmt.Errorf("saddle: %w", err)
	}
	recent := [][]float64{pushed(o.recent[0], m.Cost)}
	steps, penalty := make([]float64, len(m.Constraints)), 0.0
	for i, g := range m.Constraints {
		recent = append(recent, pushed(o.recent[1+i], g))
		g /= spread(recent[1+i])
		penalty += augmented(g, o.dual.multipliers[i])
		steps[i] = min(max(g, -farOut), farOut)
	}
	if err := o.inner.Tell(theta, m.Cost+spread(recent[0])*penalty); err != nil {
		return err
	}
	o.recent = recent
	return o.dual.Update(steps)
}

// augmented is Rockafellar's term for the inequality g ≤ 0, (max(0, λ+g)² − λ²)/2, continued
// along its tangent past farOut. Its slope at the boundary is λ, and it is flat well inside.
func augmented(g, lambda float64) float64 {
	near := min(max(g, -lambda), farOut)
	return lambda*near + near*near/2 + (lambda+farOut)*max(0, g-farOut)
}

// pushed returns a new window that ends in v.
func pushed(window []float64, v float64) []float64 {
	return slices.Concat(window[max(0, len(window)+1-spreadWindow):], []float64{v})
}

// spread is the interquartile range or, where that is zero, the next best positive scale.
func spread(window []float64) float64 {
	s, n := slices.Sorted(slices.Values(window)), len(window)
	return min(cmp.Or(s[n-1-n/4]-s[n/4], s[n-1]-s[0], math.Abs(s[0]), 1), math.MaxFloat64)
}

// Decision returns the wrapped optimizer's decision, with the figure "multiplier N" for each
// constraint N. Unless it names a limit already, the constraint with the largest multiplier is the limit.
func (o *Optimizer) Decision() streamopt.Decision {
	d := wrap.Decision(o.inner)
	for i, lambda := range o.dual.multipliers {
		d.Predicted[fmt.Sprint("multiplier ", i)] = lambda
		if d.Limit == "" && lambda > 0 && lambda == slices.Max(o.dual.multipliers) {
			d.Limit = fmt.Sprint("constraint ", i)
		}
	}
	return d
}

// MarshalBinary returns a snapshot that includes the wrapped optimizer's.
func (o *Optimizer) MarshalBinary() ([]byte, error) {
	return wrap.Marshal(o.inner, optimizerKind, optimizerVersion, o.fields)
}

// UnmarshalBinary restores the wrapper and the wrapped optimizer.
func (o *Optimizer) UnmarshalBinary(data []byte) error {
	restored := Optimizer{inner: o.inner, space: o.space, dual: o.dual.clone(), recent: make([][]float64, len(o.recent))}
	if err := wrap.Unmarshal(o.inner, data, optimizerKind, optimizerVersion, restored.fields); err != nil {
		return err
	}
	*o = restored
	return nil
}

func (o *Optimizer) fields(c *state.Codec) {
	o.dual.fields(c)
	for i := range o.recent {
		state.Slice(c, &o.recent[i], spreadWindow, c.Finite)
	}
}
