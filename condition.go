package streamopt

import (
	"fmt"
	"slices"
)

// A condition holds while the named Choice is active and has one of the labels.
type condition struct {
	choice string
	labels []string
}

// When returns a copy of p that is active only while the named Choice is active and has one of the
// labels. That Choice must come before p in the space. After several calls, all must hold.
//
// An inactive parameter has no effect on the system. It is proposed at its lower bound, and
// configurations that differ in nothing else are the same one.
func (p Param) When(choice string, labels ...string) Param {
	var d detail
	if p.detail != nil {
		d = *p.detail
	}
	d.conditions = append(slices.Clip(d.conditions), condition{choice, slices.Clone(labels)})
	p.detail = &d
	return p
}

// Conditional reports whether p was made by [Param.When], and so may be inactive.
func (p Param) Conditional() bool { return p.detail != nil && len(p.conditions) > 0 }

// Active reports for each parameter whether it matters in theta; see [Param.When].
// It returns nil if theta has the wrong length.
func (s Space) Active(theta []float64) []bool {
	if len(theta) != len(s) {
		return nil
	}
	active := slices.Repeat([]bool{true}, len(s))
	if !slices.ContainsFunc(s, Param.Conditional) {
		return active
	}
	chosen := map[string]string{} // the label of each active Choice so far
	unmet := func(c condition) bool {
		label, ok := chosen[c.choice]
		return !ok || !slices.Contains(c.labels, label)
	}
	for i, p := range s {
		active[i] = !p.Conditional() || !slices.ContainsFunc(p.conditions, unmet)
		if active[i] && p.kind == KindChoice {
			chosen[p.name] = p.Format(theta[i])
		}
	}
	return active
}

// Canonical returns a copy of theta with every inactive parameter at its lower bound. Two
// configurations are the same to the system if their canonical forms are equal. A theta of the
// wrong length is copied as it is.
func (s Space) Canonical(theta []float64) []float64 {
	theta = slices.Clone(theta)
	if slices.ContainsFunc(s, Param.Conditional) {
		for i, active := range s.Active(theta) {
			if !active {
				theta[i] = s[i].lo
			}
		}
	}
	return theta
}

// validateConditions checks a sound parameter's conditions against the parameters before it.
func (p Param) validateConditions(earlier map[string]Param) error {
	for _, c := range p.conditions {
		choice := earlier[c.choice]
		if choice.kind != KindChoice {
			return fmt.Errorf("it depends on %q, which must be a Choice that comes before it", c.choice)
		}
		if len(c.labels) == 0 {
			return fmt.Errorf("it depends on %q, but names none of its labels", c.choice)
		}
		for _, label := range c.labels {
			if !slices.Contains(choice.labels, label) {
				return fmt.Errorf("it depends on %q being %q, which is not one of its labels %q", c.choice, label, choice.labels)
			}
		}
	}
	return nil
}
