package objective

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/internal/wrap"
)

const (
	mappedKind    = "objective.Mapped"
	mappedVersion = 1
)

// Mapped is an optimizer of measurements M that converts each for an optimizer of measurements N.
type Mapped[M, N any] struct {
	wrapper[N]
	convert func(theta []float64, m M) (N, error)
}

// Map wraps inner so that it is told what convert makes of each measurement. Convert sees theta
// too, so it can put a price on resources. It must not keep theta, and its error is Tell's.
func Map[M, N any](inner streamopt.Optimizer[N], convert func(theta []float64, m M) (N, error)) (*Mapped[M, N], error) {
	w, err := newWrapper(inner)
	if err != nil {
		return nil, err
	}
	if convert == nil {
		return nil, errors.New("objective: the function to convert with is nil")
	}
	return &Mapped[M, N]{w, convert}, nil
}

// Maximize turns an optimizer that minimises into one that maximises.
// The figures of its Decision are those of the negated measurement.
func Maximize(inner streamopt.Optimizer[float64]) (*Mapped[float64, float64], error) {
	return Map(inner, func(_ []float64, v float64) (float64, error) { return -v, checkMeasured("the measurement", v) })
}

// WeightedSum wraps inner so that it minimises Σ weights·measurement. A negative weight rewards.
func WeightedSum(inner streamopt.Optimizer[float64], weights ...float64) (*Mapped[[]float64, float64], error) {
	if len(weights) == 0 || !finite(floats.Sum(weights)) {
		return nil, fmt.Errorf("objective: the weights are %v; there must be at least one, and all finite", weights)
	}
	weights = slices.Clone(weights)
	return Map(inner, func(_, values []float64) (float64, error) {
		if len(values) != len(weights) {
			return 0, fmt.Errorf("objective: the measurement has %d values for %d weights", len(values), len(weights))
		}
		sum := floats.Dot(weights, values)
		if !finite(sum) {
			return 0, checkMeasured(fmt.Sprint("the weighted sum of ", values), sum)
		}
		return sum, nil
	})
}

// Tell converts the measurement and passes it on.
func (o *Mapped[M, N]) Tell(theta []float64, m M) error {
	if err := o.checkTheta(theta); err != nil {
		return err
	}
	converted, err := o.convert(theta, m)
	if err != nil {
		return err
	}
	return o.inner.Tell(theta, converted)
}

// MarshalBinary returns a snapshot that includes the wrapped optimizer's.
func (o *Mapped[M, N]) MarshalBinary() ([]byte, error) {
	return wrap.Marshal(o.inner, mappedKind, mappedVersion, func(*state.Codec) {})
}

// UnmarshalBinary restores the wrapped optimizer.
func (o *Mapped[M, N]) UnmarshalBinary(data []byte) error {
	return wrap.Unmarshal(o.inner, data, mappedKind, mappedVersion, func(*state.Codec) {})
}
