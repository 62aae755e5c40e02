package gpucb

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

var families = []Family{Matern52, Matern32, Matern12, SquaredExponential}

type observation struct {
	x        []float64
	y, noise float64
}

// fullPrior uses every feature of a prior at once.
func fullPrior(f Family) Prior {
	return Prior{
		Kernel: Kernel{
			Family: f, Variance: 1.7, Scales: []float64{0.4, 1.3, 2}, Unordered: []bool{false, false, true},
			Offset: 0.3, Slopes: []float64{0.5, 0.1, 0}, additive: 0.2,
		},
		Mean:  func(x []float64) float64 { return 2 - x[1] },
		Noise: 0.01,
	}
}

func observations(seed uint64, n int) []observation {
	rng := rand.New(rand.NewPCG(seed, 0))
	obs := make([]observation, n)
	for i := range obs {
		x := []float64{rng.Float64(), rng.Float64(), float64(rng.IntN(4))}
		obs[i] = observation{x, math.Sin(5*x[0]) + x[1]*x[2] + 0.1*rng.NormFloat64(), 0.02 * rng.Float64()}
	}
	return obs
}

func filled(t testing.TB, p Prior, obs []observation) *GP {
	g, err := NewGP(p)
	require.NoError(t, err)
	for _, o := range obs {
		require.NoError(t, g.Add(o.x, o.y, o.noise))
	}
	return g
}

// covariance is the kernel written straight from its formula.
func covariance(k Kernel, a, b []float64) float64 {
	r, sum := 0.0, k.Offset
	for d := range a {
		gap := a[d] - b[d]
		if k.Unordered[d] && gap != 0 {
			gap = 1
		}
		r = math.Hypot(r, gap/k.Scales[d])
		sum += k.Slopes[d] * a[d] * b[d]
		if gap = math.Abs(gap); gap < 1 {
			sum += k.additive * (1 - gap) * (1 - gap) * (1 - gap) * (1 + 3*gap) / (k.Scales[d] * k.Scales[d])
		}
	}
	return sum + k.Variance*map[Family]float64{
		Matern52:           (1 + math.Sqrt(5)*r + 5*r*r/3) * math.Exp(-math.Sqrt(5)*r),
		Matern32:           (1 + math.Sqrt(3)*r) * math.Exp(-math.Sqrt(3)*r),
		Matern12:           math.Exp(-r),
		SquaredExponential: math.Exp(-r * r / 2),
	}[k.Family]
}

// assertTextbook compares g with the textbook equations, solved by an explicit inverse.
func assertTextbook(t *testing.T, g *GP, obs []observation) {
	t.Helper()
	p, n := g.Prior(), len(obs)
	cov, residual := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i, a := range obs {
		for j, b := range obs {
			cov.SetSym(i, j, covariance(p.Kernel, a.x, b.x))
		}
		cov.SetSym(i, i, cov.At(i, i)+p.Noise+a.noise)
		residual.SetVec(i, a.y-p.Mean(a.x))
	}
	normal, ok := distmv.NewNormal(make([]float64, n), cov, nil)
	require.True(t, ok)
	assert.InDelta(t, normal.LogProb(residual.RawVector().Data), g.LogLikelihood(), 1e-8)

	var inverse mat.Dense
	require.NoError(t, inverse.Inverse(cov))
	var xs [][]float64
	for _, o := range observations(99, 11) {
		xs = append(xs, o.x)
	}
	all, err := g.PredictAll(nil, xs)
	require.NoError(t, err)
	for q, x := range xs {
		k := mat.NewVecDense(n, nil)
		for i, o := range obs {
			k.SetVec(i, covariance(p.Kernel, x, o.x))
		}
		one, err := g.Predict(x)
		require.NoError(t, err)
		for _, got := range []Prediction{one, all[q]} {
			assert.InDelta(t, p.Mean(x)+mat.Inner(k, &inverse, residual), got.Mean, 1e-9)
			assert.InDelta(t, math.Sqrt(covariance(p.Kernel, x, x)-mat.Inner(k, &inverse, k)), got.Deviation, 1e-9)
		}
	}
}

func TestGPMatchesTheTextbookEquations(t *testing.T) {
	for _, f := range families {
		for _, n := range []int{1, 2, 7, 45} {
			obs := observations(1, n)
			assertTextbook(t, filled(t, fullPrior(f), obs), obs)
		}
	}
}

func TestAddAllEqualsAddingOneByOne(t *testing.T) {
	obs := observations(7, 40)
	g := filled(t, fullPrior(Matern52), obs[:3])
	var xs [][]float64
	var ys, noises []float64
	for _, o := range obs[3:] {
		xs, ys, noises = append(xs, o.x), append(ys, o.y), append(noises, o.noise)
	}
	assert.ErrorContains(t, g.AddAll(xs, ys[1:], nil), "36 ys")
	assert.ErrorContains(t, g.AddAll(xs[:2], []float64{0, math.NaN()}, nil), "point 1")
	assert.ErrorContains(t, g.AddAll(slices.Repeat(xs, 300), slices.Repeat(ys, 300), nil), "at most 10000")
	require.NoError(t, g.AddAll(xs, ys, noises))
	assertTextbook(t, g, obs)
}

func TestPredictionsDoNotDependOnTheNumberOfGoroutines(t *testing.T) {
	g := filled(t, fullPrior(Matern52), observations(8, 150))
	var xs [][]float64
	for _, o := range observations(9, 1201) {
		xs = append(xs, o.x)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one, err := g.PredictAll(nil, xs)
	require.NoError(t, err)
	runtime.GOMAXPROCS(3)
	three, err := g.PredictAll(nil, xs)
	require.NoError(t, err)
	assert.Equal(t, one, three)
}

func TestDecayMatchesExp(t *testing.T) {
	for s := 0.0; s <= farthest; s += 0.0137 {
		power, rest := splitDecay(s)
		require.InEpsilon(t, math.Exp(-s), power*smallDecay(rest), 4e-16*(1+s))
	}
}

func TestRemoveEqualsNeverHavingAdded(t *testing.T) {
	obs := observations(2, 20)
	g := filled(t, fullPrior(Matern52), obs)
	for _, i := range []int{19, 0, 7, 15} {
		require.NoError(t, g.Remove(i))
		obs = slices.Delete(obs, i, i+1)
		assertTextbook(t, g, obs)
	}
}

func TestEmptyGPPredictsItsPrior(t *testing.T) {
	g := filled(t, fullPrior(Matern52), observations(1, 3))
	g.Reset()
	require.NoError(t, g.Fit(FitConfig{}))
	got, err := g.PredictAll(nil, [][]float64{{0, 0, 1}})
	require.NoError(t, err)
	assert.Equal(t, 2.0, got[0].Mean)
	assert.InDelta(t, math.Sqrt(2+0.2*(1/0.16+1/1.69+1.0/4)), got[0].Deviation, 1e-12)
}

func TestRefillingASmallGPAllocatesNothing(t *testing.T) {
	obs := observations(1, 8)
	g := filled(t, fullPrior(Matern52), obs)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		g.Reset()
		for _, o := range obs {
			_ = g.Add(o.x, o.y, o.noise)
			_, _ = g.Predict(o.x)
		}
	}))
}

func TestGPSurvivesCoincidentPointsWithoutNoise(t *testing.T) {
	for _, f := range families {
		g := filled(t, Prior{Kernel: Kernel{Family: f, Scales: []float64{1}}}, nil)
		for i := range 500 {
			require.NoError(t, g.Add([]float64{0.5 + 2e-12*float64(i)}, 3, 0))
		}
		p, err := g.Predict([]float64{0.5})
		require.NoError(t, err)
		assert.InDelta(t, 3, p.Mean, 1e-6)
		assert.InDelta(t, 0, p.Deviation, 1e-4)
	}
}

func TestLikelihoodGradientMatchesFiniteDifferences(t *testing.T) {
	for _, f := range families {
		g := filled(t, fullPrior(f), observations(3, 23))
		at := g.logParameters()
		got := make([]float64, len(at))
		new(fitter).gradient(g, got)
		want := fd.Gradient(nil, func(p []float64) float64 {
			g.setLogParameters(p)
			g.refactor()
			return g.LogLikelihood()
		}, at, &fd.Settings{Formula: fd.Central})
		assert.InDeltaSlice(t, want, got, 1e-5)
	}
}

func TestFitFindsTheNoiseAndTheIdleDimension(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	g := filled(t, Prior{Kernel: Kernel{Scales: []float64{1, 1}}, Noise: 1}, nil)
	for range 120 {
		x := []float64{rng.Float64(), rng.Float64()}
		require.NoError(t, g.Add(x, math.Sin(8*x[0])+0.1*rng.NormFloat64(), 0))
	}
	require.NoError(t, g.Fit(FitConfig{}))
	p := g.Prior()
	assert.InEpsilon(t, 0.1, math.Sqrt(p.Noise), 0.2)
	assert.Greater(t, p.Kernel.Scales[1], 20*p.Kernel.Scales[0])
}

func TestFitWithANarrowSpreadStaysNear(t *testing.T) {
	obs := observations(5, 30)
	g := filled(t, fullPrior(Matern32), obs)
	before, likelihood := g.logParameters(), g.LogLikelihood()
	require.NoError(t, g.Fit(FitConfig{Spread: 0.05}))
	assert.InDeltaSlice(t, before, g.logParameters(), 0.1)
	assert.Greater(t, g.LogLikelihood(), likelihood)
	assertTextbook(t, g, obs)
}

func TestGPNamesBadInputAndKeepsItsState(t *testing.T) {
	one := []float64{1}
	for want, p := range map[string]Prior{
		"Kernel.Scales has 0":    {},
		"Kernel.Scales[1] is -2": {Kernel: Kernel{Scales: []float64{1, -2}}},
		"Kernel.Family 9":        {Kernel: Kernel{Scales: one, Family: 9}},
		"Kernel.Variance is NaN": {Kernel: Kernel{Scales: one, Variance: math.NaN()}},
		"Kernel.Slopes has 2":    {Kernel: Kernel{Scales: one, Slopes: []float64{1, 1}}},
		"Kernel.Unordered has 0": {Kernel: Kernel{Scales: one, Unordered: []bool{}}},
		"Prior.Noise is -1":      {Kernel: Kernel{Scales: one}, Noise: -1},
	} {
		_, err := NewGP(p)
		assert.ErrorContains(t, err, want)
	}
	obs := observations(6, 5)
	g, x := filled(t, fullPrior(Matern52), obs), obs[0].x
	assert.ErrorContains(t, g.Add(one, 0, 0), "x has 1 values, want 3")
	assert.ErrorContains(t, g.Add([]float64{0, math.Inf(1), 0}, 0, 0), "x[1] is +Inf")
	assert.ErrorContains(t, g.Add(x, math.NaN(), 0), "y is NaN")
	assert.ErrorContains(t, g.Add(x, 0, -1), "noise is -1")
	assert.ErrorContains(t, g.Remove(5), "no observation 5")
	assert.ErrorContains(t, g.Fit(FitConfig{Spread: -1}), "Spread is -1")
	_, err := g.PredictAll(nil, [][]float64{x, one})
	assert.ErrorContains(t, err, "point 1")
	assertTextbook(t, g, obs)
}
