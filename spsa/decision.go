package spsa

import (
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/streamopt/streamopt"
)

// Decision explains the current proposal. Its Reason is one of
//
//   - "start": nothing has been asked yet;
//   - "probe": an ordinary probe;
//   - "blocked": the last step raised the cost and was taken back;
//   - "retreat": a probe was rejected, and these keep away from it.
//
// Its figures are "iteration"; "probe", the mean distance from the estimate as a share of the range; and
// "step", the usual move as a share of the range or, with Config.Gains, the gain a. Its Limit
// names a rule that the estimate rests against, or else a parameter whose estimate rests on a bound.
func (o *Optimizer) Decision() streamopt.Decision {
	s, space := &o.search, o.domain.space
	step := s.stride.size() * min(stat.Mean(s.widths.ratios, nil), maxRatio)
	if o.cfg.Gains != nil {
		if step, _ = o.cfg.Gains.At(s.steps); !positive(step) {
			step = 0
		}
	}
	d := streamopt.Decision{
		Reason:    "probe",
		Detail:    fmt.Sprintf("probe %d of 2 in iteration %d", o.pair.pending()+1, s.steps+1),
		Predicted: map[string]float64{"iteration": float64(s.steps + 1), "probe": o.pair.size, "step": step},
	}
	switch {
	case !o.asked:
		d.Reason, d.Detail = "start", "nothing has been asked yet"
	case s.stranded > 0:
		d.Reason = "retreat"
	case s.blocked:
		d.Reason = "blocked"
	}
	for i, x := range s.x {
		if (x <= 0 || x >= 1) && space[i].Len() != 1 {
			d.Limit = "bound of " + space[i].Name()
			break
		}
	}
	if rule := o.domain.rules.Broken(space.FromUnit(s.x)); rule != "" {
		d.Limit = rule
	}
	return d
}
