package gpucb

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/streamopt/streamopt"
)

// textbookBounds returns μ − √β·σ at each of xs, from one row for every reading and an explicit
// inverse. Of the optimizer it takes only the prior and the warp.
func textbookBounds(t *testing.T, s *surface, seen [][]float64, costs []float64, xs [][]float64, beta float64) (bounds []float64) {
	kernel := func(a, b []float64) float64 {
		if slices.Equal(a, b) {
			return covariance(s.gp.prior.Kernel, a, b) + s.nugget
		}
		return covariance(s.gp.prior.Kernel, a, b)
	}
	n := len(seen)
	cov, y := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i, a := range seen {
		for j, b := range seen {
			cov.Set(i, j, kernel(a, b))
		}
		cov.Set(i, i, cov.At(i, i)+s.error)
		y.SetVec(i, s.warp.score(costs[i]))
	}
	var inverse mat.Dense
	require.NoError(t, inverse.Inverse(cov))
	for _, x := range xs {
		k := mat.NewVecDense(n, nil)
		for i, a := range seen {
			k.SetVec(i, kernel(x, a))
		}
		bounds = append(bounds, mat.Inner(k, &inverse, y)-math.Sqrt(beta*(kernel(x, x)-mat.Inner(k, &inverse, k))))
	}
	return bounds
}

func TestPublishedBetaGivesTheTextbookAlgorithm(t *testing.T) {
	const side, rounds = 7, 30
	space := streamopt.Space{streamopt.Int("a", 1, side), streamopt.Int("b", 1, side)}
	beta, err := Srinivas(side*side, 0.9)
	require.NoError(t, err)
	opt, err := New(space, Config{Beta: beta})
	require.NoError(t, err)
	place := func(theta []float64) []float64 {
		return []float64{(theta[0]-1)/(side-1) - 0.5, (theta[1]-1)/(side-1) - 0.5}
	}
	var xs, seen [][]float64
	for i := range side * side {
		xs = append(xs, place([]float64{float64(1 + i%side), float64(1 + i/side)}))
	}

	var costs []float64
	visits := map[string]float64{}
	for round := 1; round <= rounds; round++ {
		theta, err := opt.Ask()
		require.NoError(t, err)
		if round > 1 {
			bounds := textbookBounds(t, opt.model().cost(), seen, costs, append(xs, place(theta)), beta(round))
			require.InDelta(t, slices.Min(bounds), bounds[len(xs)], 1e-6, "round %d", round)
		}
		visits[fmt.Sprint(theta)]++
		noise := 0.2 * math.Mod(math.Phi*visits[fmt.Sprint(theta)], 1) // evenly spread, so that none is an outlier
		cost := math.Sin(theta[0]/2) + math.Cos(theta[1]/2) + noise
		require.NoError(t, opt.Tell(theta, cost))
		seen, costs = append(seen, place(theta)), append(costs, cost)
	}
	assert.Less(t, len(visits), rounds-5, "repeats are covered")
}
