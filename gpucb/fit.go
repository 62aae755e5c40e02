package gpucb

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
)

// FitConfig holds the settings of [GP.Fit].
type FitConfig struct {
	_ [0]func()

	// Spread, if positive, trusts the present values: the logarithm of each gets a normal prior of
	// this deviation about where it stands. Use about 1 when observations are few. Zero maximises
	// the likelihood alone.
	Spread float64
	// Iterations limits the steps of the search, each O(n³). Zero means 100.
	Iterations int
}

const (
	defaultIterations = 100
	// fitRange bounds how far one fit moves a logarithm: a factor of 1e5 either way.
	fitRange = 5 * math.Ln10
)

// Fit climbs from the present values to a local maximum of the marginal likelihood. It adjusts the
// kernel's Variance and Scales, and the prior's Noise unless that is zero, each by at most a factor of 1e5.
func (g *GP) Fit(c FitConfig) error {
	if err := errors.Join(
		within("FitConfig.Spread", 0, huge, c.Spread),
		within("FitConfig.Iterations", 0, huge, float64(c.Iterations)),
	); err != nil {
		return err
	}
	var beliefs []belief
	for _, v := range g.logParameters() {
		beliefs = append(beliefs, belief{
			centre: v, spread: cmp.Or(c.Spread, math.Inf(1)),
			lo: max(v-fitRange, math.Log(2*tiny)), hi: min(v+fitRange, math.Log(huge/2)),
		})
	}
	new(fitter).fit(g, g.logParameters(), beliefs, cmp.Or(c.Iterations, defaultIterations))
	return nil
}

// logParameters returns the logarithms of what is fitted: the scales, the variance, any noise,
// and any additive term, which comes only with noise.
func (g *GP) logParameters() []float64 {
	var p []float64
	for _, s := range g.prior.Kernel.Scales {
		p = append(p, math.Log(s))
	}
	p = append(p, math.Log(g.prior.Kernel.Variance))
	if g.prior.Noise > 0 {
		p = append(p, math.Log(g.prior.Noise))
	}
	if g.prior.Kernel.additive > 0 {
		p = append(p, math.Log(g.prior.Kernel.additive))
	}
	return p
}

// setLogParameters is the inverse of logParameters. It leaves the factor stale.
func (g *GP) setLogParameters(p []float64) {
	k := &g.prior.Kernel
	dim := len(k.Scales)
	for d := range dim {
		k.Scales[d] = math.Exp(p[d])
	}
	k.Variance = math.Exp(p[dim])
	if len(p) > dim+1 {
		g.prior.Noise = math.Exp(p[dim+1])
	}
	if len(p) > dim+2 {
		k.additive = math.Exp(p[dim+2])
	}
}

// A belief is a normal prior on the logarithm of a parameter, cut off at lo and hi.
type belief struct{ centre, spread, lo, hi float64 }

// A fitter holds the buffers of a fit.
type fitter struct {
	inverse []float64 // L⁻ᵀ, square
	vectors []float64
}

// fit moves g's log parameters from p towards their most probable values, and leaves those in p.
func (f *fitter) fit(g *GP, p []float64, beliefs []belief, iterations int) {
	var factored []float64
	loss := func(p, grad []float64) float64 {
		factored = append(factored[:0], p...)
		g.setLogParameters(p)
		g.refactor()
		f.gradient(g, grad)
		v := -g.LogLikelihood()
		for i, b := range beliefs {
			z := (p[i] - b.centre) / b.spread
			v += z * z / 2
			grad[i] = z/b.spread - grad[i]
		}
		return v
	}
	if descend(loss, p, beliefs, iterations); !slices.Equal(p, factored) {
		g.setLogParameters(p)
		g.refactor()
	}
}

// gradient sets grad to the derivatives of the log likelihood by the log parameters, which are
// ½·Σ W[i][j]·∂K[i][j] with W = α·αᵀ − K⁻¹ and α = K⁻¹·residual.
func (f *fitter) gradient(g *GP, grad []float64) {
	k, n, dim := &g.prior.Kernel, g.Len(), len(g.columns)
	inv, buf := resize(&f.inverse, n*n), resize(&f.vectors, 4*n+dim)
	alpha, w, s, cov, x := buf[:n], buf[n:2*n], buf[2*n:3*n], buf[3*n:4*n], buf[4*n:]
	g.chol.invert(inv)
	clear(grad)
	for i := range n {
		own := inv[i*n+i : (i+1)*n]
		alpha[i] = floats.Dot(own, g.white[i:])
		floats.ScaleTo(w[:i+1], alpha[i], alpha[:i+1])
		gonum.Implementation{}.Dgemv(blas.NoTrans, i+1, n-i, -1, inv[i:], n, own, 1, 1, w, 1)

		k.distances(s[:i], g.point(x, i), g.columns)
		k.Family.exponents(s[:i])
		copy(cov, s[:i])
		k.Family.correlate(cov[:i], k.Variance, 0)
		grad[dim] += floats.Dot(w[:i], cov[:i]) + w[i]*k.Variance/2
		if len(grad) > dim+1 {
			grad[dim+1] += w[i] * g.prior.Noise / 2
		}
		if k.additive > 0 {
			for d, column := range g.columns {
				effect := (weightedWendland(w[:i], column, x[d]) + w[i]/2) * k.additive / (k.Scales[d] * k.Scales[d])
				grad[dim+2] += effect
				grad[d] -= 2 * effect
			}
		}
		for j := range i {
			w[j] *= cov[j] * k.Family.fall(s[j])
		}
		for d, column := range g.columns {
			grad[d] += weightedSquares(w[:i], column, x[d], k.unordered(d)) / (k.Scales[d] * k.Scales[d])
		}
	}
}

// weightedSquares returns Σ w[j]·(column[j] − at)², where unordered values are 0 or 1 apart.
func weightedSquares(w, column []float64, at float64, unordered bool) (sum float64) {
	for j, c := range column[:len(w)] {
		if !unordered {
			sum += w[j] * (c - at) * (c - at)
		} else if c != at {
			sum += w[j]
		}
	}
	return sum
}

// weightedWendland returns Σ w[j]·wendland(column[j] − at).
func weightedWendland(w, column []float64, at float64) (sum float64) {
	for j, c := range column[:len(w)] {
		sum += w[j] * wendland(c-at)
	}
	return sum
}
