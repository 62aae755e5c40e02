package change_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/internal/change"
)

// The CUSUM is the largest excess over the slack of any run of readings that ends now.
func TestEvidenceIsThatOfTheStrongestRun(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var d change.Detector
	var readings []float64
	for i := range 300 {
		z := 4*rng.Float64() - 2 + 2*math.Sin(float64(i)/10)
		d.Add(z)
		readings = append(readings, z)
		up, down, sum := 0.0, 0.0, 0.0
		for n := 1; n <= len(readings); n++ {
			sum += readings[len(readings)-n]
			up, down = max(up, sum-float64(n)), max(down, -sum-float64(n))
		}
		if down > up {
			up = -down
		}
		require.InDelta(t, up/3, d.Evidence(), 1e-9)
	}
}

func TestOutliersCountOnlyInARow(t *testing.T) {
	var d change.Detector
	for range 10 {
		for _, z := range []float64{0.5, -20, -20} {
			d.Add(z)
		}
		require.InDelta(t, -2, d.Evidence(), 1e-9)
	}
	d.Add(-20)
	assert.InDelta(t, -3, d.Evidence(), 1e-9)
}

func TestAWaitDoublesUpToEightTimes(t *testing.T) {
	var b change.Backoff
	for _, want := range []float64{10, 20, 40, 80, 80} {
		b.Fail(10)
		b.Pass(want - 1)
		assert.True(t, b.Waiting())
		b.Pass(1)
		assert.False(t, b.Waiting())
	}
}
