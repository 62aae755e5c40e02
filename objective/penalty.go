package objective

import (
	"cmp"
	"fmt"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
	"github.com/streamopt/streamopt/internal/wrap"
)

const (
	penalizedKind    = "objective.Penalized"
	penalizedVersion = 1
	// roundLength is the measurements in a round. SPSA compares two, which must share their weight.
	roundLength = 2
)

// A Ramp is the weight ρ of a penalty, rising round by round. It starts low so that the first,
// long steps of a search are not thrown by a steep penalty, and is capped so that the cost still counts.
type Ramp struct {
	_ [0]func()

	Start, Step, Max float64
}

// NoStopRamp returns the ramp of the NoStop paper: from 1 to 2 in steps of 0.1.
func NoStopRamp() Ramp { return Ramp{Start: 1, Step: 0.1, Max: 2} }

// Weight returns ρ in a round, counted from 0.
func (r Ramp) Weight(round int) float64 { return min(r.Start+r.Step*float64(round), r.Max) }

// Cost returns m.Cost + ρ·max(0, m.Excess) in a round.
func (r Ramp) Cost(round int, m Overrun) float64 { return m.Cost + r.Weight(round)*max(0, m.Excess) }

// An Overrun is a cost, and by how much a limit was exceeded, in the same unit. In NoStop the
// cost is the batch interval and the excess is the processing time less the interval.
type Overrun struct {
	_ [0]func()

	Cost   float64 `json:"cost"`
	Excess float64 `json:"excess"`
}

// Penalized is an optimizer that is told a cost plus a ramped penalty.
type Penalized struct {
	wrapper[float64]
	ramp Ramp
	told int
}

// Penalize wraps inner so that it is told [Ramp.Cost], with two measurements to a round.
// The zero Ramp means [NoStopRamp].
func Penalize(inner streamopt.Optimizer[float64], ramp Ramp) (*Penalized, error) {
	w, err := newWrapper(inner)
	if err != nil {
		return nil, err
	}
	if ramp.Start == 0 && ramp.Step == 0 && ramp.Max == 0 {
		ramp = NoStopRamp()
	}
	if !(ramp.Start >= 0 && ramp.Step >= 0 && ramp.Max >= ramp.Start && finite(ramp.Step+ramp.Max)) {
		return nil, fmt.Errorf("objective: the ramp has Start %v, Step %v and Max %v; they must be finite and not negative, and Max at least Start",
			ramp.Start, ramp.Step, ramp.Max)
	}
	return &Penalized{wrapper: w, ramp: ramp}, nil
}

// Tell passes on the penalized cost. A value that is not finite gives [streamopt.ErrNoData].
func (o *Penalized) Tell(theta []float64, m Overrun) error {
	if err := cmp.Or(o.checkTheta(theta), checkMeasured("Cost", m.Cost), checkMeasured("Excess", m.Excess)); err != nil {
		return err
	}
	if err := o.inner.Tell(theta, o.ramp.Cost(o.told/roundLength, m)); err != nil {
		return err
	}
	o.told = min(o.told+1, state.MaxCount)
	return nil
}

// Decision returns the wrapped optimizer's decision, with ρ as the figure "penalty weight".
func (o *Penalized) Decision() streamopt.Decision {
	d := o.wrapper.Decision()
	d.Predicted["penalty weight"] = o.ramp.Weight(o.told / roundLength)
	return d
}

// MarshalBinary returns a snapshot that includes the wrapped optimizer's.
func (o *Penalized) MarshalBinary() ([]byte, error) {
	return wrap.Marshal(o.inner, penalizedKind, penalizedVersion, func(c *state.Codec) { c.Count(&o.told) })
}

// UnmarshalBinary restores the wrapper and the wrapped optimizer.
func (o *Penalized) UnmarshalBinary(data []byte) error {
	var told int
	err := wrap.Unmarshal(o.inner, data, penalizedKind, penalizedVersion, func(c *state.Codec) { c.Count(&told) })
	if err == nil {
		o.told = told
	}
	return err
}
