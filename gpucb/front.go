package gpucb

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// rays is the number of directions along which a hypervolume is estimated.
	rays = 128
	// nadirMargin is how far, in scores, the reference point lies beyond the worst ends of the front.
	// Without one, nothing would be gained by extending an end.
	nadirMargin = 0.5
)

// covers reports whether a is as low as b in every figure.
func covers(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(u, v float64) bool { return u <= v })
}

// nondominated returns the indices of the points that no other beats. Of equals it keeps the first.
func nondominated(points [][]float64) (indices []int) {
	for i := range points {
		if beatenBy(points, i) == 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// beatenBy counts the points that dominate point i, and the earlier ones that equal it.
func beatenBy(points [][]float64, i int) (n int) {
	for j, other := range points {
		if covers(other, points[i]) && (j < i || !covers(points[i], other)) {
			n++
		}
	}
	return n
}

// A front is the best trade-offs so far, in scores, as seen from a reference point that all of them
// beat. With m goals, the hypervolume between the two is proportional to the mean m-th power of how
// far the front reaches along a random ray (Golovin and Zhang, 2020).
type front struct {
	reference  []float64
	directions [][]float64
	reach      []float64 // along each direction
}

// newFront returns the front of the model's known configurations, of which one must keep the limits.
func newFront(rng *rand.Rand, m *model) *front {
	var points [][]float64
	for _, c := range m.known {
		if m.feasible(&c) {
			means := make([]float64, len(c.goals))
			for k, p := range c.goals {
				means[k] = p.Mean
			}
			points = append(points, means)
		}
	}
	return frontOf(rng, points)
}

func frontOf(rng *rand.Rand, points [][]float64) *front {
	best := nondominated(points)
	f := &front{reference: slices.Repeat([]float64{math.Inf(-1)}, len(points[0]))}
	for _, i := range best {
		for k, v := range points[i] {
			f.reference[k] = max(f.reference[k], v+nadirMargin)
		}
	}
	for range rays {
		direction := make([]float64, len(f.reference))
		for k := range direction {
			direction[k] = math.Abs(rng.NormFloat64()) + tiny
		}
		floats.Scale(1/floats.Norm(direction, 2), direction)
		reach := 0.0
		for _, i := range best {
			reach = max(reach, f.along(direction, points[i]))
		}
		f.directions, f.reach = append(f.directions, direction), append(f.reach, reach)
	}
	return f
}

// along returns how far a ray from the reference point stays within what point dominates.
func (f *front) along(direction, point []float64) float64 {
	length := math.Inf(1)
	for k, v := range point {
		length = min(length, (f.reference[k]-v)/direction[k])
	}
	return length
}

// gain returns the m-th root of the hypervolume that point would add, in a unit that makes it the
// plain improvement for m = 1. If it adds none, the gain is negative: how far it falls short at best.
func (f *front) gain(point []float64) float64 {
	m, added, closest := float64(len(point)), 0.0, math.Inf(-1)
	for i, direction := range f.directions {
		length := f.along(direction, point)
		if closest = max(closest, length-f.reach[i]); length > f.reach[i] {
			added += (math.Pow(length, m) - math.Pow(f.reach[i], m)) / rays
		}
	}
	if added > 0 {
		return math.Pow(added, 1/m)
	}
	return closest
}
