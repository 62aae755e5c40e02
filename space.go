package streamopt

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxParams bounds a Space. It is ten times the largest that spsa is benchmarked on.
const maxParams = 100_000

// A Space lists the parameters to tune. In a configuration theta, theta[i] is the value of
// Space[i] in the user's own units.
type Space []Param

// Validate reports the first faulty parameter. A space holds 1 to 100,000 parameters with distinct names.
func (s Space) Validate() error {
	if len(s) == 0 {
		return errors.New("the space has no parameters")
	}
	if len(s) > maxParams {
		return fmt.Errorf("the space has %d parameters; the limit is %d", len(s), maxParams)
	}
	earlier := make(map[string]Param, len(s))
	for i, p := range s {
		err := p.validate()
		if err == nil {
			err = p.validateConditions(earlier)
		}
		if err != nil {
			return fmt.Errorf("parameter %d (%q): %w", i, p.Name(), err)
		}
		if _, ok := earlier[p.Name()]; ok {
			return fmt.Errorf("two parameters are named %q", p.Name())
		}
		earlier[p.Name()] = p
	}
	return nil
}

// Check reports whether theta has one finite value for each parameter, which is all that Tell and
// Reject ask of it. The values need not be legal.
func (s Space) Check(theta []float64) error {
	if len(theta) != len(s) {
		return fmt.Errorf("theta has %d values, but the space has %d parameters", len(theta), len(s))
	}
	for i, v := range theta {
		if !finite(v) {
			return fmt.Errorf("theta[%d] (%q) is %v", i, s[i].Name(), v)
		}
	}
	return nil
}

// Contains reports whether theta is legal: in bounds, whole where whole, and on a level.
func (s Space) Contains(theta []float64) bool {
	return slices.EqualFunc(s, theta, func(p Param, v float64) bool { return p.Nearest(v) == v })
}

// Nearest returns the legal configuration nearest to theta, or nil if theta has the wrong length.
func (s Space) Nearest(theta []float64) []float64 { return s.each(theta, Param.Nearest) }

// ToUnit maps theta into the unit cube by [Param.ToUnit]. It returns nil if theta has the wrong length.
func (s Space) ToUnit(theta []float64) []float64 { return s.each(theta, Param.ToUnit) }

// FromUnit returns the legal configuration at point u of the unit cube, or nil if u has the wrong length.
func (s Space) FromUnit(u []float64) []float64 { return s.each(u, Param.FromUnit) }

func (s Space) each(values []float64, f func(Param, float64) float64) []float64 {
	if len(values) != len(s) {
		return nil
	}
	out := make([]float64, len(s))
	for i, v := range values {
		out[i] = f(s[i], v)
	}
	return out
}

// Index returns the position of the named parameter, or -1 if there is none.
func (s Space) Index(name string) int {
	return slices.IndexFunc(s, func(p Param) bool { return p.Name() == name })
}

// Value returns the named parameter's value in theta, or NaN if there is none.
func (s Space) Value(theta []float64, name string) float64 {
	if i := s.Index(name); i >= 0 && i < len(theta) {
		return theta[i]
	}
	return math.NaN()
}

// Label returns the named parameter's value in theta as [Param.Format] writes it, which for a
// Choice is its label. It returns "" if there is none.
func (s Space) Label(theta []float64, name string) string {
	if i := s.Index(name); i >= 0 && i < len(theta) {
		return s[i].Format(theta[i])
	}
	return ""
}
