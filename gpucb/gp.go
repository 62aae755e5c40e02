package gpucb

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Prior is what a GP assumes before it has any observation.
type Prior struct {
	_ [0]func()

	// Kernel is the covariance of the function.
	Kernel Kernel
	// Mean is the expected value of the function. It must not keep or change x. Nil means 0.
	Mean func(x []float64) float64
	// Noise is the variance of the error common to all observations, on top of each one's own.
	Noise float64
}

// A GP is a Gaussian-process regression. With n observations it holds O(n²) numbers, and adding,
// removing or predicting one takes O(n²) time. A GP is for one goroutine at a time.
//
// No input makes it fail on an ill-conditioned matrix: noise is never taken to be less than 1e-10
// of the prior variance, which keeps the covariance positive definite in floating point.
type GP struct {
	prior    Prior
	columns  [][]float64 // columns[d][i] is coordinate d of observation i
	residual []float64   // the observed values less the prior mean
	noise    []float64   // each observation's own variance
	chol     factor      // L, where L·Lᵀ is the covariance of the observations
	white    []float64   // L⁻¹·residual
	scratch  []float64
}

const (
	// noiseFloor is the least noise as a share of the prior variance. Rounding disturbs a Cholesky
	// factor by about n·2⁻⁵³, a hundredth of this at maxObservations.
	noiseFloor = 1e-10
	// maxObservations keeps the factor within 400 MB.
	maxObservations = 10_000
)

// NewGP returns a GP without observations.
func NewGP(p Prior) (*GP, error) {
	p.Kernel = p.Kernel.clone()
	if p.Kernel.Variance == 0 {
		p.Kernel.Variance = 1
	}
	if err := errors.Join(p.Kernel.validate(), within("Prior.Noise", 0, huge, p.Noise)); err != nil {
		return nil, err
	}
	return newGP(p), nil
}

// newGP takes ownership of a valid prior.
func newGP(p Prior) *GP {
	return &GP{prior: p, columns: make([][]float64, len(p.Kernel.Scales))}
}

// clone returns a copy that shares nothing with g.
func (g *GP) clone() *GP {
	c := &GP{prior: g.Prior(), residual: slices.Clone(g.residual), noise: slices.Clone(g.noise), white: slices.Clone(g.white)}
	c.chol = factor{g.chol.n, slices.Clone(g.chol.data)}
	for _, column := range g.columns {
		c.columns = append(c.columns, slices.Clone(column))
	}
	return c
}

// Prior returns the prior in use: the one given to NewGP, or the outcome of the last Fit.
func (g *GP) Prior() Prior {
	p := g.prior
	p.Kernel = p.Kernel.clone()
	return p
}

// Len returns the number of observations.
func (g *GP) Len() int { return len(g.residual) }

// Add records that y was observed at x, with an error of variance noise beside the prior's Noise.
// A GP takes up to 10,000 observations, and numbers up to 1e50 in size.
func (g *GP) Add(x []float64, y, noise float64) error {
	residual, err := g.residualOf(x, y, noise, 1)
	if err != nil {
		return err
	}
	g.record(x, residual, noise)
	row := resize(&g.scratch, g.Len())
	g.prior.Kernel.row(row[:g.chol.n], x, g.columns)
	g.extend(x, row, 0)
	return nil
}

// AddAll adds an observation for each of xs, or none if one is faulty. For hundreds it is
// faster than Add. Nil noises are all zero.
func (g *GP) AddAll(xs [][]float64, ys, noises []float64) (err error) {
	if noises == nil {
		noises = make([]float64, len(xs))
	}
	if len(ys) != len(xs) || len(noises) != len(xs) {
		return fmt.Errorf("gpucb: there are %d xs, %d ys and %d noises", len(xs), len(ys), len(noises))
	}
	residuals := make([]float64, len(xs))
	for i, x := range xs {
		if residuals[i], err = g.residualOf(x, ys[i], noises[i], len(xs)); err != nil {
			return fmt.Errorf("%w (point %d)", err, i)
		}
	}
	for i, x := range xs {
		g.record(x, residuals[i], noises[i])
	}
	g.catchUp()
	return nil
}

// residualOf checks one of count new observations, and returns y less the prior mean.
func (g *GP) residualOf(x []float64, y, noise float64, count int) (float64, error) {
	if g.Len()+count > maxObservations {
		return 0, fmt.Errorf("gpucb: a GP holds at most %d observations", maxObservations)
	}
	mean, err := g.priorMean(x)
	return y - mean, cmp.Or(err, within("y", -huge, huge, y), within("noise", 0, huge, noise))
}

// Remove forgets observation i, counted from the oldest that is still held.
func (g *GP) Remove(i int) error {
	if i < 0 || i >= g.Len() {
		return fmt.Errorf("gpucb: no observation %d among %d", i, g.Len())
	}
	for d, column := range g.columns {
		g.columns[d] = slices.Delete(column, i, i+1)
	}
	g.residual, g.noise = slices.Delete(g.residual, i, i+1), slices.Delete(g.noise, i, i+1)
	g.chol.remove(i)
	g.white = append(g.white[:i], g.residual[i:]...)
	g.chol.solve(g.white, i)
	return nil
}

// Reset forgets every observation. It keeps the prior and the memory, so that refilling a GP allocates nothing.
func (g *GP) Reset() {
	for d, column := range g.columns {
		g.columns[d] = column[:0]
	}
	g.residual, g.noise, g.white = g.residual[:0], g.noise[:0], g.white[:0]
	g.chol.reset()
}

// LogLikelihood returns the log marginal likelihood of the observations under the prior.
func (g *GP) LogLikelihood() float64 {
	sum := -(floats.Dot(g.white, g.white) + float64(g.Len())*math.Log(2*math.Pi)) / 2
	for i := range g.Len() {
		sum -= math.Log(g.chol.row(i)[i])
	}
	return sum
}

// priorMean checks x and returns the prior mean there.
func (g *GP) priorMean(x []float64) (float64, error) {
	if len(x) != len(g.columns) {
		return 0, fmt.Errorf("gpucb: x has %d values, want %d", len(x), len(g.columns))
	}
	if err := within("x", -huge, huge, x...); err != nil || g.prior.Mean == nil {
		return 0, err
	}
	mean := g.prior.Mean(x)
	return mean, within("Prior.Mean(x)", -huge, huge, mean)
}

// record stores an observation, which extend or catchUp must then take into the factor.
func (g *GP) record(x []float64, residual, noise float64) {
	for d, v := range x {
		g.columns[d] = append(g.columns[d], v)
	}
	g.residual, g.noise = append(g.residual, residual), append(g.noise, noise)
}

// extend takes the first observation that the factor lacks, which lies at x, into it. The row holds
// its covariances with the earlier ones, of which some are solved as for factor.append.
func (g *GP) extend(x, row []float64, solved int) {
	i, self := g.chol.n, g.prior.Kernel.self(x)
	noise := g.noiseOf(i, self)
	row[i] = self + noise
	g.chol.append(row[:i+1], solved, noise)
	g.white = append(g.white[:i], g.residual[i])
	g.chol.solve(g.white, i)
}

// refactor computes the factor afresh, for a changed prior or noise.
func (g *GP) refactor() {
	g.chol.reset()
	g.catchUp()
}

// catchUp takes every observation that the factor lacks into it, a block of rows at a time.
func (g *GP) catchUp() {
	g.chol.data = slices.Grow(g.chol.data, triangle(g.Len())-len(g.chol.data))
	x := make([]float64, len(g.columns))
	const rows = 8 // each block's own triangle is solved row by row, which is slower
	for first := g.chol.n; first < g.Len(); first += rows {
		end := min(first+rows, g.Len())
		block := resize(&g.scratch, (end-first)*end)
		for i := first; i < end; i++ {
			g.prior.Kernel.row(block[(i-first)*end:][:i], g.point(x, i), g.columns)
		}
		g.chol.solveBlock(block, end, 0)
		for i := first; i < end; i++ {
			g.extend(g.point(x, i), block[(i-first)*end:], first)
		}
	}
}

// noiseOf returns the whole noise of observation i, where the prior variance is self.
func (g *GP) noiseOf(i int, self float64) float64 {
	return max(g.prior.Noise+g.noise[i], noiseFloor*self)
}

// point copies the place of observation i to x, and returns x.
func (g *GP) point(x []float64, i int) []float64 {
	for d, column := range g.columns {
		x[d] = column[i]
	}
	return x
}

// resize gives a reused buffer the length n, and returns it. Its contents are arbitrary.
func resize[T any](buf *[]T, n int) []T {
	*buf = slices.Grow((*buf)[:0], n)[:n]
	return *buf
}
