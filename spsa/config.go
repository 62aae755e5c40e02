package spsa

import (
	"cmp"
	"fmt"

	"github.com/streamopt/streamopt"
)

// maxRuledParams bounds a space with rules, since finding their boundary takes time in its square.
const maxRuledParams = 1000

// Config configures an [Optimizer]. The zero value needs no tuning.
// A share of the range is measured as [streamopt.Param.ToUnit] does.
type Config struct {
	_ [0]func()

	// Seed selects the perturbations.
	Seed uint64
	// Start is the first estimate, and must keep the Rules. Nil means the middle of every range, or
	// the nearest point that the Rules allow. A Tell before the first Ask overrides it.
	Start []float64
	// Rules forbid some combinations of up to 1,000 parameters. The search slides along their boundaries.
	Rules []streamopt.Rule
	// FirstStep is how far the first step moves each parameter, as a share of its range, up to 1.
	// Zero means 0.3/√(1+parameters). Lower it when Start is known to be good.
	FirstStep float64
	// Probe is how far the first probes lie from the estimate, as a share of the range, up to 0.5.
	// Later ones come as close as the noise allows, or go up to half as far again. Zero means 0.12.
	Probe float64
	// MaxStep limits any one step, as a share of the range. Zero means 0.15 or FirstStep,
	// whichever is more; with Gains it means no limit.
	MaxStep float64
	// Horizon, in pairs of probes, is for an optimum that is known to move: steps stop shrinking
	// after so many, and Best averages over fewer. With zero the search follows a move once it has seen it.
	Horizon int
	// Resample is how many pairs are averaged into one step. Zero means 1.
	Resample int
	// Block takes a step back if the pair after it costs clearly more than the pair before it.
	// It needs no further measurement.
	Block bool
	// Gains, if set, turns calibration off, and with it FirstStep, Probe, Horizon and the
	// averaging of estimates: what remains is the textbook algorithm.
	Gains Gains
}

func (c Config) validate(space streamopt.Space) error {
	if err := space.Validate(); err != nil {
		return err
	}
	if len(c.Rules) > 0 && len(space) > maxRuledParams {
		return fmt.Errorf("the space has %d parameters; with Config.Rules the limit is %d", len(space), maxRuledParams)
	}
	if c.Start != nil {
		if err := space.Check(c.Start); err != nil {
			return fmt.Errorf("Config.Start: %w", err)
		}
	}
	if c.Gains != nil {
		if _, err := probeAt(c.Gains, 0); err != nil {
			return err
		}
	}
	const maxCount = 1e9 // more than any run takes
	return cmp.Or(within("FirstStep", c.FirstStep, 1), within("Probe", c.Probe, maxProbe), within("MaxStep", c.MaxStep, 1),
		within("Horizon", c.Horizon, maxCount), within("Resample", c.Resample, maxCount))
}

func within[T int | float64](field string, v, most T) error {
	if v >= 0 && v <= most {
		return nil
	}
	return fmt.Errorf("Config.%s is %v; it must be from 0 to %v", field, v, most)
}

// probeAt returns the probe size of iteration k, once both of its gains have proved sound.
func probeAt(g Gains, k int) (float64, error) {
	a, c := g.At(k)
	if !positive(a) || !positive(c) {
		return 0, fmt.Errorf("Config.Gains gives a = %v and c = %v at iteration %d; both must be positive and finite", a, c, k)
	}
	return c, nil
}
