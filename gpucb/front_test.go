package gpucb

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNondominatedKeepsOneOfEquals(t *testing.T) {
	assert.Equal(t, []int{0, 1, 4}, nondominated([][]float64{{1, 5}, {2, 2}, {2, 2}, {2, 3}, {4, 1}, {5, 5}}))
}

func TestGainIsTheRootOfTheAddedHypervolume(t *testing.T) {
	const fronts = 200
	points := [][]float64{{0, 2}, {2, 0}, {2.2, 2.2}}
	for area, point := range map[float64][]float64{1: {1, 1}, 3: {0.5, 0}, 0.5 * nadirMargin: {-0.5, 2}} {
		mean := 0.0
		for seed := range uint64(fronts) {
			mean += math.Pow(max(frontOf(rand.New(rand.NewPCG(seed, 0)), points).gain(point), 0), 2) / fronts
		}
		assert.InEpsilon(t, area, mean*math.Pi/4, 0.07, "the rays span a quarter of a circle")
	}
	f := frontOf(rand.New(rand.NewPCG(1, 0)), points)
	assert.Negative(t, f.gain([]float64{2.1, 2.1}))
	assert.Less(t, f.gain([]float64{2.4, 2.4}), f.gain([]float64{2.1, 2.1}))
	assert.InDelta(t, 0.3, frontOf(rand.New(rand.NewPCG(1, 0)), [][]float64{{1}, {2}}).gain([]float64{0.7}), 1e-12)
}

func TestExpectedImprovementMatchesItsIntegral(t *testing.T) {
	const dz = 1e-3
	for _, level := range []float64{-1, 2, 5} {
		want := 0.0
		for z := -8.0; z < 8; z += dz {
			want += max(level-(2+1.5*z), 0) * math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) * dz
		}
		assert.InDelta(t, want, expectedImprovement(Prediction{Mean: 2, Deviation: 1.5}, level), 1e-6)
	}
}
