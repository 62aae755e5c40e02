package gpucb

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Kernel is the prior covariance of a function's values at two points:
//
//	k(x, x′) = Variance·Family(r) + Offset + Σ Slopes[i]·x[i]·x′[i],   r² = Σ ((x[i] − x′[i]) / Scales[i])²
type Kernel struct {
	_ [0]func()

	// Family is the correlation. Zero is Matern52.
	Family Family
	// Variance is how far the function strays from its trend, in squared units of the function. Zero means 1.
	Variance float64
	// Scales holds a positive length scale for each dimension, and so sets their number.
	Scales []float64
	// Unordered marks the dimensions whose values are whole numbers that name categories: any two
	// that differ are 1 apart. Nil marks none.
	Unordered []bool
	// Offset is the variance of an unknown constant added to the function. Zero means none.
	Offset float64
	// Slopes holds the variance of an unknown linear trend along each dimension, pivoting on the
	// origin. Nil means none.
	Slopes []float64

	// additive, which only the optimizers set, adds a function of each dimension alone:
	// additive·Σ wendland(x[i] − x′[i]) / Scales[i]². What a parameter does in one corner of the space
	// then says something about all the others, and an idle one drops out of both terms together.
	additive float64
}

// Limits on a kernel's settings, and on the numbers given to a GP. Within them no square or sum overflows.
const (
	maxDimensions = 1000
	huge          = 1e50
	tiny          = 1 / huge
)

func (k Kernel) clone() Kernel {
	k.Scales, k.Unordered, k.Slopes = slices.Clone(k.Scales), slices.Clone(k.Unordered), slices.Clone(k.Slopes)
	return k
}

func (k *Kernel) validate() error {
	dim := len(k.Scales)
	switch {
	case k.Family < Matern52 || k.Family > SquaredExponential:
		return fmt.Errorf("gpucb: Kernel.Family %d is unknown", k.Family)
	case dim == 0 || dim > maxDimensions:
		return fmt.Errorf("gpucb: Kernel.Scales has %d values, want one for each of 1 to %d dimensions", dim, maxDimensions)
	case k.Unordered != nil && len(k.Unordered) != dim:
		return fmt.Errorf("gpucb: Kernel.Unordered has %d values, want %d", len(k.Unordered), dim)
	case k.Slopes != nil && len(k.Slopes) != dim:
		return fmt.Errorf("gpucb: Kernel.Slopes has %d values, want %d", len(k.Slopes), dim)
	}
	return errors.Join(
		within("Kernel.Variance", tiny, huge, k.Variance),
		within("Kernel.Scales", tiny, huge, k.Scales...),
		within("Kernel.Offset", 0, huge, k.Offset),
		within("Kernel.Slopes", 0, huge, k.Slopes...),
	)
}

// within names the first of values that is NaN or outside [lo, hi].
func within(field string, lo, hi float64, values ...float64) error {
	for i, v := range values {
		if v >= lo && v <= hi {
			continue
		}
		if len(values) > 1 {
			field = fmt.Sprintf("%s[%d]", field, i)
		}
		return fmt.Errorf("gpucb: %s is %v, want %g to %g", field, v, lo, hi)
	}
	return nil
}

// self returns k(x, x).
func (k *Kernel) self(x []float64) float64 {
	v := k.Variance + k.Offset
	for d, s := range k.Slopes {
		v += s * x[d] * x[d]
	}
	if k.additive > 0 {
		for _, s := range k.Scales {
			v += k.additive / (s * s)
		}
	}
	return v
}

// row sets dst[j] to k(x, point j), where columns[d][j] is coordinate d of point j.
func (k *Kernel) row(dst, x []float64, columns [][]float64) {
	k.distances(dst, x, columns)
	k.Family.exponents(dst)
	k.Family.correlate(dst, k.Variance, k.Offset)
	k.addTrend(dst, x, columns)
	if k.additive > 0 {
		k.addEffects(dst, x, columns)
	}
}

// distances sets dst[j] to the squared scaled distance from x to point j.
func (k *Kernel) distances(dst, x []float64, columns [][]float64) {
	clear(dst)
	for d := 0; d < len(x); d++ {
		u, p, us := 1/k.Scales[d], x[d], columns[d][:len(dst)]
		switch {
		case k.unordered(d):
			for j, c := range us {
				if c != p {
					dst[j] += u * u
				}
			}
		case d+2 < len(x) && !k.unordered(d+1) && !k.unordered(d+2): // three at once save two passes over dst
			v, q, vs := 1/k.Scales[d+1], x[d+1], columns[d+1][:len(dst)]
			w, r, ws := 1/k.Scales[d+2], x[d+2], columns[d+2][:len(dst)]
			for j := range dst {
				a, b, c := (us[j]-p)*u, (vs[j]-q)*v, (ws[j]-r)*w
				dst[j] += a*a + b*b + c*c
			}
			d += 2
		default:
			for j, c := range us {
				a := (c - p) * u
				dst[j] += a * a
			}
		}
	}
}

func (k *Kernel) addTrend(dst, x []float64, columns [][]float64) {
	for d, s := range k.Slopes {
		if s *= x[d]; s != 0 {
			floats.AddScaled(dst, s, columns[d][:len(dst)])
		}
	}
}

// addEffects adds the additive term.
func (k *Kernel) addEffects(dst, x []float64, columns [][]float64) {
	for d, s := range k.Scales {
		variance, at := k.additive/(s*s), x[d]
		for j, c := range columns[d][:len(dst)] {
			dst[j] += variance * wendland(c-at)
		}
	}
}

// wendland is the correlation (1 − r)³·(1 + 3r) of Wendland (1995) at the distance r = |difference|.
// It is smooth, needs no exponential, and is zero from r = 1 on, so it also suits categories.
func wendland(difference float64) float64 {
	u := 1 - math.Abs(difference)
	u = (u + math.Abs(u)) / 2 // max(u, 0), which is slower for its care about NaN
	return u * u * u * (4 - 3*u)
}

func (k *Kernel) unordered(d int) bool { return k.Unordered != nil && k.Unordered[d] }
