package gpucb

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

// Limits on input. Snapshots rely on them, so none may shrink.
const (
	defaultMemory, minMemory, maxMemory = 128, 16, 2000
	maxLimits, maxObjectives            = 32, 7
	maxCandidates, maxCandidateValues   = 1 << 20, 1 << 24
	// maxParams bounds parameters and context together. A GP learns little beyond a few dozen.
	maxParams = 200
	// maxPending bounds the trials that run at once.
	maxPending = 256
)

// A problem is a checked Config with its defaults filled in, and what follows from it. It never changes.
type problem struct {
	Config // its Rules and Candidates have gone into the domain

	grid   grid
	domain domain
	goals  []goal // the cost, then each of the Objectives
}

// A goal is a figure of the readings that is to be low once multiplied by sign.
type goal struct {
	figure int
	sign   float64
}

func newProblem(space streamopt.Space, c Config) (*problem, error) {
	c.Limits, c.Objectives, c.Context = slices.Clone(c.Limits), slices.Clone(c.Objectives), slices.Clone(c.Context)
	c.Memory = cmp.Or(c.Memory, defaultMemory)
	if err := errors.Join(
		within("Config.ChangeCost", 0, math.MaxFloat64, c.ChangeCost),
		within("Config.HalfLife", 1, huge, cmp.Or(c.HalfLife, 1)),
		within("Config.Memory", minMemory, maxMemory, float64(c.Memory)),
		within("Config.Risk", 0, 0.5, c.Risk),
	); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkSpaces(space), c.checkLimits(), c.checkObjectives()); err != nil {
		return nil, fmt.Errorf("gpucb: %w", err)
	}
	p := &problem{Config: c, grid: newGrid(slices.Clone(space), c.Context), goals: []goal{{0, 1}}}
	for i, o := range c.Objectives {
		p.goals = append(p.goals, goal{1 + len(c.Limits) + i, o.sign})
	}
	if err := p.setDomain(); err != nil {
		return nil, fmt.Errorf("gpucb: %w", err)
	}
	return p, nil
}

// setDomain builds the domain, and makes Start a member of it.
func (p *problem) setDomain() error {
	space := p.grid.space
	r, err := rules.New(space, p.Rules)
	if err != nil {
		return err
	}
	if p.Start = space.Canonical(p.Start); p.Start != nil {
		if !space.Contains(p.Start) {
			return fmt.Errorf("Config.Start %v is not a legal configuration", p.Start)
		}
		if name := r.Broken(p.Start); name != "" {
			return fmt.Errorf("Config.Start %v breaks the rule %q", p.Start, name)
		}
	}
	if p.domain, err = newDomain(p.grid, r, p.Candidates, p.Start); err != nil {
		return err
	}
	if p.Start != nil && !p.domain.contains(p.Start) {
		return fmt.Errorf("Config.Start %v is not one of Config.Candidates", p.Start)
	}
	p.Rules, p.Candidates = nil, nil
	return nil
}

func (c *Config) checkSpaces(space streamopt.Space) error {
	if n := len(space) + len(c.Context); n > maxParams {
		return fmt.Errorf("the space and Config.Context have %d parameters; the limit is %d", n, maxParams)
	}
	if err := space.Validate(); err != nil {
		return err
	}
	if err := c.Context.Validate(); err != nil && len(c.Context) > 0 {
		return fmt.Errorf("Config.Context: %w", err)
	}
	if i := slices.IndexFunc(c.Context, streamopt.Param.Conditional); i >= 0 {
		return fmt.Errorf("Config.Context: %q is conditional, which only a tuned parameter may be", c.Context[i].Name())
	}
	return nil
}

func (c *Config) checkLimits() error {
	if len(c.Limits) > maxLimits {
		return fmt.Errorf("Config.Limits has %d entries; the limit is %d", len(c.Limits), maxLimits)
	}
	if c.Risk > 0 && (len(c.Limits) == 0 || c.Start == nil) {
		return fmt.Errorf("Config.Risk is %v, which needs Limits and a Start that keeps them", c.Risk)
	}
	for i, l := range c.Limits {
		if l.name == "" || !finite(l.bound) {
			return fmt.Errorf("Config.Limits[%d] has the name %q and the bound %v; it needs a name and a finite bound", i, l.name, l.bound)
		}
	}
	return nil
}

func (c *Config) checkObjectives() error {
	if len(c.Objectives) > maxObjectives {
		return fmt.Errorf("Config.Objectives has %d entries; the limit is %d", len(c.Objectives), maxObjectives)
	}
	if len(c.Objectives) > 0 && c.ChangeCost > 0 {
		return errors.New("Config.ChangeCost cannot go with Objectives: a gain along a trade-off has no price in units of the cost")
	}
	if i := slices.IndexFunc(c.Objectives, func(o Objective) bool { return o.name == "" }); i >= 0 {
		return fmt.Errorf("Config.Objectives[%d] has no name; make it with Minimize or Maximize", i)
	}
	return nil
}

// figures returns the number of values in a reading.
func (p *problem) figures() int { return 1 + len(p.Limits) + len(p.Objectives) }

// measurement sorts the values of a reading into their fields.
func (p *problem) measurement(values, context []float64) Measurement {
	copyOf := func(part []float64) []float64 { return append([]float64(nil), part...) }
	split := 1 + len(p.Limits)
	return Measurement{Cost: values[0], Values: copyOf(values[1:split]), Objectives: copyOf(values[split:]), Context: copyOf(context)}
}

func (p *problem) checkMeasurement(m Measurement) error {
	if len(m.Values) != len(p.Limits) {
		return fmt.Errorf("the measurement has %d Values, but there are %d limits", len(m.Values), len(p.Limits))
	}
	if len(m.Objectives) != len(p.Objectives) {
		return fmt.Errorf("the measurement has %d Objectives, but the Config has %d", len(m.Objectives), len(p.Objectives))
	}
	if err := p.checkContext(m.Context); err != nil {
		return err
	}
	if !finite(m.Cost) {
		return fmt.Errorf("the cost is %v: %w", m.Cost, streamopt.ErrNoData)
	}
	for i, v := range m.Values {
		if !finite(v) {
			return fmt.Errorf("the value of %q is %v: %w", p.Limits[i].name, v, streamopt.ErrNoData)
		}
	}
	for i, v := range m.Objectives {
		if !finite(v) {
			return fmt.Errorf("the objective %q is %v: %w", p.Objectives[i].name, v, streamopt.ErrNoData)
		}
	}
	return nil
}

func (p *problem) checkContext(context []float64) error {
	if len(context) != len(p.Context) {
		return fmt.Errorf("the context has %d values, but Config.Context has %d parameters", len(context), len(p.Context))
	}
	for i, v := range context {
		if !finite(v) {
			return fmt.Errorf("the context %q is %v: %w", p.Context[i].Name(), v, streamopt.ErrNoData)
		}
	}
	return nil
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
