package streamopt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/exp/constraints"
)

// maxWhole is the largest magnitude up to which a float64 holds every whole number and every
// difference of two of them.
const maxWhole = 1 << 52

// A Kind says which function made a [Param].
type Kind int

// The kinds of parameter.
const (
	KindFloat Kind = iota + 1
	KindLogFloat
	KindInt
	KindLevels
	KindChoice
	KindLogInt
	KindDuration
	KindBytes
)

// A Param is one knob and the values it may take. It never changes once made.
// A faulty one is reported by [Space.Validate], which every optimizer's New calls.
type Param struct {
	_ [0]func()

	kind   Kind
	lo, hi float64
	*detail
}

// detail is behind a pointer so that a Param travels in registers: a search converts thousands a step.
type detail struct {
	name       string
	levels     []float64 // ascending
	labels     []string
	step       float64 // every value of a LogInt, Duration or Bytes is a multiple of it
	conditions []condition
}

// Float is a real number from lo to hi, both included. Equal bounds pin it.
func Float(name string, lo, hi float64) Param {
	return Param{kind: KindFloat, lo: lo, hi: hi, detail: &detail{name: name}}
}

// LogFloat is a positive real number from lo to hi that is searched by ratios, not by differences.
func LogFloat(name string, lo, hi float64) Param {
	return Param{kind: KindLogFloat, lo: lo, hi: hi, detail: &detail{name: name}}
}

// Int is a whole number from lo to hi, both included.
func Int(name string, lo, hi int) Param {
	return Param{kind: KindInt, lo: float64(lo), hi: float64(hi), detail: &detail{name: name}}
}

// LogInt is a whole number from lo to hi that is searched by ratios, not by differences.
// Lo may be 0; the ratios are then those of the value plus one.
func LogInt(name string, lo, hi int) Param {
	return multiples(KindLogInt, name, int64(lo), int64(hi), 1)
}

// Duration is a multiple of step from lo to hi, searched by ratios as a [LogInt] is. Step is the
// finest that the system takes, such as a millisecond. Theta holds nanoseconds, so that
// time.Duration(theta[i]) is the value. It prints as 5ms.
func Duration(name string, lo, hi, step time.Duration) Param {
	return multiples(KindDuration, name, int64(lo), int64(hi), int64(step))
}

// Bytes is a size that is a multiple of step from lo to hi, searched by ratios as a [LogInt] is.
// Theta holds bytes. It prints as 4 MiB.
func Bytes(name string, lo, hi, step int64) Param { return multiples(KindBytes, name, lo, hi, step) }

func multiples(kind Kind, name string, lo, hi, step int64) Param {
	return Param{kind: kind, lo: float64(lo), hi: float64(hi), detail: &detail{name: name, step: float64(step)}}
}

// stepped reports whether the values are multiples of a step, searched by ratios.
func (p Param) stepped() bool {
	return p.kind == KindLogInt || p.kind == KindDuration || p.kind == KindBytes
}

// logRange returns the ends of a logarithmic scale, on which v lies at log(v + shift).
func (p Param) logRange() (from, to, shift float64) {
	if p.lo == 0 {
		shift = p.step
	}
	return math.Log(p.lo + shift), math.Log(p.hi + shift), shift
}

// Levels is one of the given numbers. They are searched in ascending order and as if evenly spaced,
// so 1, 10, 100, 1000 is as easy as 1, 2, 3, 4. Theta holds the number itself.
func Levels[T constraints.Integer | constraints.Float](name string, values ...T) Param {
	p := Param{kind: KindLevels, detail: &detail{name: name}}
	for _, v := range values {
		p.levels = append(p.levels, float64(v))
	}
	slices.Sort(p.levels)
	if p.levels = slices.Compact(p.levels); len(p.levels) > 0 {
		p.lo, p.hi = p.levels[0], p.levels[len(p.levels)-1]
	}
	return p
}

// Choice is one of the given labels, which have no order. Theta holds the label's index.
func Choice(name string, labels ...string) Param {
	return Param{kind: KindChoice, hi: float64(max(len(labels)-1, 0)), detail: &detail{name: name, labels: slices.Clone(labels)}}
}

// Name returns the parameter's name.
func (p Param) Name() string {
	if p.detail == nil {
		return ""
	}
	return p.name
}

// Kind returns the parameter's kind.
func (p Param) Kind() Kind { return p.kind }

// Bounds returns the least and the greatest legal value.
func (p Param) Bounds() (lo, hi float64) { return p.lo, p.hi }

// Len returns the number of legal values: 1 if the parameter is pinned, and 0 if it is continuous.
// Value i is Neighbor(lo, i). For an Int, Levels or Choice of n values it is also FromUnit(i / (n-1)).
func (p Param) Len() int {
	switch {
	case p.kind == KindLevels:
		return len(p.levels)
	case p.kind == KindChoice:
		return len(p.labels)
	case p.kind == KindInt:
		return int(min(p.hi-p.lo, math.MaxInt>>1)) + 1
	case p.stepped() && p.step > 0:
		return int(min((p.hi-p.lo)/p.step, math.MaxInt>>1)) + 1
	case p.lo == p.hi:
		return 1
	}
	return 0
}

// Nearest returns the legal value nearest to v. NaN gives the lower bound.
func (p Param) Nearest(v float64) float64 {
	switch v = clamp(v, p.lo, p.hi); p.kind {
	case KindInt, KindChoice:
		if v = math.Round(v); v == 0 {
			return 0 // never -0, which prints as such
		}
	case KindLevels:
		return p.FromUnit(p.ToUnit(v))
	case KindLogInt, KindDuration, KindBytes:
		return clamp(math.Round(v/p.step)*p.step, p.lo, p.hi)
	}
	return v
}

// Neighbor returns the legal value n places above Nearest(v), or below it if n is negative, and
// stops at the bounds. A continuous parameter has no neighbors, and gives Nearest(v).
func (p Param) Neighbor(v float64, n int) float64 {
	switch v = p.Nearest(v); {
	case p.kind == KindInt || p.kind == KindChoice:
		return p.Nearest(v + float64(n))
	case p.kind == KindLevels:
		return p.FromUnit(p.ToUnit(v) + float64(n)/float64(len(p.levels)-1))
	case p.stepped():
		return p.Nearest(v + float64(n)*p.step)
	}
	return v
}

// ToUnit maps v to its place between the bounds, from 0 to 1: linearly for a Float, Int or Choice,
// by index for Levels, and else by logarithm. A value beyond a bound maps to that bound.
func (p Param) ToUnit(v float64) float64 {
	switch v = clamp(v, p.lo, p.hi); {
	case !(v > p.lo):
		return 0
	case v == p.hi:
		return 1
	case p.kind == KindLogFloat || p.stepped():
		from, to, shift := p.logRange()
		return clamp((math.Log(v+shift)-from)/(to-from), 0, 1)
	case p.kind == KindLevels:
		i, _ := slices.BinarySearch(p.levels, v)
		below, above := p.levels[i-1], p.levels[i]
		return (float64(i-1) + (v-below)/(above-below)) / float64(len(p.levels)-1)
	}
	return (v - p.lo) / (p.hi - p.lo)
}

// FromUnit is the inverse of ToUnit. It returns a legal value whatever u is.
func (p Param) FromUnit(u float64) float64 {
	switch {
	case !(u > 0) || p.lo == p.hi:
		return p.lo
	case u >= 1:
		return p.hi
	case p.kind == KindFloat:
		return clamp(p.lo+u*(p.hi-p.lo), p.lo, p.hi)
	case p.kind == KindLogFloat || p.stepped():
		from, to, shift := p.logRange()
		return p.Nearest(math.Exp(from+u*(to-from)) - shift)
	case p.kind == KindLevels:
		return p.levels[int(math.Round(u*float64(len(p.levels)-1)))]
	}
	return p.Nearest(p.lo + u*(p.hi-p.lo))
}

func (p Param) validate() error {
	switch {
	case p.Name() == "":
		return errors.New("it has no name")
	case (p.kind == KindLevels || p.kind == KindChoice) && p.Len() == 0:
		return errors.New("it has no values")
	case !finite(p.hi - p.lo):
		return fmt.Errorf("its range from %v to %v is not finite", p.lo, p.hi)
	case p.lo > p.hi:
		return fmt.Errorf("its lower bound %v is above its upper bound %v", p.lo, p.hi)
	case p.kind == KindLogFloat && p.lo <= 0:
		return fmt.Errorf("its lower bound is %v, but a logarithmic scale needs one above 0", p.lo)
	case (p.kind == KindInt || p.stepped()) && max(-p.lo, p.hi) > maxWhole:
		return fmt.Errorf("its range from %s to %s goes beyond ±2^52", p.Format(p.lo), p.Format(p.hi))
	case p.stepped() && p.lo < 0:
		return fmt.Errorf("its lower bound is %s; it must not be negative", p.Format(p.lo))
	case p.stepped() && p.step <= 0:
		return fmt.Errorf("its step is %s; it must be positive", p.Format(p.step))
	case p.stepped() && (math.Mod(p.lo, p.step) != 0 || math.Mod(p.hi, p.step) != 0):
		return fmt.Errorf("its bounds %s and %s must be multiples of its step, %s", p.Format(p.lo), p.Format(p.hi), p.Format(p.step))
	}
	seen := make(map[string]bool, len(p.labels))
	for _, label := range p.labels {
		if seen[label] {
			return fmt.Errorf("it has the label %q twice", label)
		}
		seen[label] = true
	}
	return nil
}

// clamp keeps v within [lo, hi], and turns NaN into lo.
func clamp(v, lo, hi float64) float64 {
	switch {
	case !(v > lo):
		return lo
	case v > hi:
		return hi
	}
	return v
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
