package spsa

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/internal/reject"
)

// A domain is the configurations that may be proposed: those that the rules allow, less the rejected.
type domain struct {
	region
	rejected reject.Set // in canonical form
	inside   []float64  // the last centre of a pair, if there are rules
}

// has reports whether theta may be proposed.
func (d *domain) has(theta []float64) bool {
	return d.space.Contains(theta) && d.rules.Allows(theta) && !d.rejected.Has(d.space.Canonical(theta))
}

// nearest returns a configuration that may be proposed near the legal one theta, or false if it
// finds none. That is theta itself if possible. Distances count as in [region.project].
func (d *domain) nearest(theta, metric []float64) ([]float64, bool) {
	if !d.rules.Allows(theta) {
		u, ok := d.project(d.space.ToUnit(theta), metric, d.inside)
		if !ok {
			return nil, false
		}
		theta = d.space.FromUnit(u)
	}
	if d.rejected.Len() == 0 || d.has(theta) {
		return theta, true
	}
	if near, ok := d.rejected.NearbyFunc(d.space, d.space.Canonical(theta), d.rules.Allows); ok || d.rules.Len() == 0 {
		return near, ok
	}
	u := d.find(d.has) // the rules may leave several islands
	return d.space.FromUnit(u), u != nil
}

// nearestApart is nearest for one probe of a pair. The least repair of a coarse parameter is to take
// its step back, and then it would never be probed. So where a repair leaves a parameter the same as
// in the other probe, the rest are asked to give way instead.
func (d *domain) nearestApart(probe, other, metric []float64) ([]float64, bool) {
	near, ok := d.nearest(probe, metric)
	if !ok || d.rules.Allows(probe) {
		return near, ok
	}
	var undone []int
	held := slices.Clone(metric)
	for i, v := range near {
		if v == other[i] && v != probe[i] {
			undone, held[i] = append(undone, i), 0
		}
	}
	if len(undone) == 0 {
		return near, true
	}
	if apart, ok := d.nearest(probe, held); ok && slices.ContainsFunc(undone, func(i int) bool { return apart[i] != other[i] }) {
		return apart, true
	}
	return near, true
}

// confine brings the point x back to within margin(i), in each parameter i, of the bounds and rules.
func (d *domain) confine(x, metric []float64, margin func(i int) float64) {
	for i := range x {
		m := margin(i)
		x[i] = clamp(x[i], -m, 1+m)
	}
	if d.allows(x) {
		return
	}
	centre, ok := d.project(x, metric, d.inside)
	if !ok {
		return
	}
	out, kept := difference(inCube(x), centre), 1.0
	for i, v := range out {
		if v != 0 {
			kept = min(kept, margin(i)/math.Abs(v))
		}
	}
	floats.AddScaled(x, kept-1, out)
}

// locate returns the point of theta. Inactive parameters say nothing, and are placed as in otherwise.
func (d *domain) locate(theta, otherwise []float64) []float64 {
	return d.fill(d.space.ToUnit(theta), theta, otherwise)
}

// fill returns a copy of values in which the parameters that are inactive in theta are taken from otherwise.
func (d *domain) fill(values, theta, otherwise []float64) []float64 {
	values = slices.Clone(values)
	for i, active := range d.space.Active(theta) {
		if !active {
			values[i] = otherwise[i]
		}
	}
	return values
}
