package spsa

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

// In the metric m, the projection of u onto a·x ≤ b is u − m²a (a·u − b) / Σ m²a².
func TestProjectionOntoAHalfSpaceMatchesItsClosedForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		dim := 2 + rng.IntN(8)
		var space streamopt.Space
		var a, u, metric, weighted, inside []float64
		for i := range dim {
			space = append(space, streamopt.Float(fmt.Sprint(i), 0, 1))
			a = append(a, float64(2*rng.IntN(2)-1)*(0.5+rng.Float64()))
			u, metric = append(u, 0.4+0.2*rng.Float64()), append(metric, 0.5+rng.Float64())
			weighted = append(weighted, metric[i]*metric[i]*a[i])
			inside = append(inside, u[i]-0.2*a[i]*(0.5+rng.Float64()))
		}
		const excess = 0.04
		b := floats.Dot(a, u) - excess
		set, err := rules.New(space, []streamopt.Rule{{Name: "plane", Holds: func(x []float64) bool { return floats.Dot(a, x) <= b }}})
		require.NoError(t, err)
		got, ok := region{space, set}.project(u, metric, inside)
		require.True(t, ok)
		require.LessOrEqual(t, floats.Dot(a, got), b)
		require.InDeltaSlice(t, along(u, weighted, -excess/floats.Dot(weighted, a)), got, 1e-4)
	}
}
