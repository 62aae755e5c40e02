package spsa

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

const (
	// bisections find a boundary to a thousandth of the distance searched.
	bisections = 10
	// projectionRounds bounds the turns that several rules take, each moving a point onto its own boundary.
	projectionRounds = 4
	// maxDraws bounds the search for any allowed point at all.
	maxDraws = 20_000
)

// A region is the part of the unit cube that the rules allow. A rule only answers yes or no, so its
// boundary is found by asking it at many points, which costs no measurement.
type region struct {
	space streamopt.Space
	rules rules.Set
}

func (r region) allows(u []float64) bool {
	return r.rules.Len() == 0 || r.rules.Allows(r.space.FromUnit(u))
}

// project returns an allowed point near u, or false if it finds none. Distances in parameter i
// count in units of metric[i]. Inside is a point that was allowed, or nil.
//
// It matters that the point be the nearest, not just any: only then does a search that is pushed
// against a boundary slide along it to the least cost.
func (r region) project(u, metric, inside []float64) ([]float64, bool) {
	u = inCube(u)
	if r.allows(u) {
		return u, true
	}
	if inside == nil || !r.allows(inside) {
		if inside = r.find(r.rules.Allows); inside == nil {
			return nil, false
		}
	}
	for range projectionRounds {
		for rule := range r.rules.Each() {
			if one := (region{r.space, rule}); !one.allows(u) {
				u = one.cross(u, metric, inside)
			}
		}
	}
	return r.toward(u, inside), true
}

// cross moves the forbidden point u to the boundary along its normal, or leaves it if that leads nowhere.
func (r region) cross(u, metric, inside []float64) []float64 {
	// Take the normal close enough to the boundary that one parameter alone can reach it.
	edge := r.toward(u, inside)
	near := along(edge, difference(u, edge), 1/math.Sqrt(float64(len(u))))
	if r.allows(near) {
		near = u
	}
	normal := r.normal(near, metric)
	longest := floats.Norm(normal, math.Inf(1))
	if longest == 0 {
		return u
	}
	if t, ok := firstAllowed(func(t float64) bool { return r.allows(along(u, normal, t/longest)) }); ok {
		return along(u, normal, t/longest)
	}
	return u
}

// normal returns the direction from the forbidden point u to the nearest allowed one. A plane that
// cuts axis i at the distance t[i] has the normal 1/t.
func (r region) normal(u, metric []float64) []float64 {
	normal, theta := make([]float64, len(u)), r.space.FromUnit(u)
	for i, p := range r.space {
		for _, sign := range [...]float64{1, -1} {
			t, ok := firstAllowed(func(t float64) bool {
				theta[i] = p.FromUnit(u[i] + sign*t)
				return r.rules.Allows(theta)
			})
			if v := metric[i] * metric[i] / t; ok && v > math.Abs(normal[i]) {
				normal[i] = sign * v
			}
		}
		theta[i] = p.FromUnit(u[i])
	}
	return normal
}

// toward returns u if it is allowed, and else a point at the boundary on the way to inside.
func (r region) toward(u, inside []float64) []float64 {
	if r.allows(u) {
		return u
	}
	out := difference(u, inside)
	return along(inside, out, bisect(0, 1, func(t float64) bool { return r.allows(along(inside, out, t)) }))
}

// find returns any point whose configuration suits, or nil. It always tries the same points.
func (r region) find(suits func(theta []float64) bool) []float64 {
	rng, u := rand.New(rand.NewPCG(0, stream)), make([]float64, len(r.space))
	for range maxDraws {
		if scatter(u, rng); suits(r.space.FromUnit(u)) {
			return u
		}
	}
	return nil
}

// scatter sets u to a random point. Some are spread evenly, and the others lie towards the lower
// bounds, towards the upper ones or at a corner, which is where a tight limit leaves room.
func scatter(u []float64, rng *rand.Rand) {
	kind, reach := rng.IntN(4), math.Pow(minProbe, rng.Float64())
	for i := range u {
		v := rng.Float64()
		u[i] = [...]float64{v, reach * v, 1 - reach*v, math.Round(v)}[kind]
	}
}

// firstAllowed returns about the least t up to 1 that is allowed, given that 0 is not.
func firstAllowed(allowed func(t float64) bool) (float64, bool) {
	for outside, t := 0.0, 1.0/(1<<bisections); t <= 1; outside, t = t, 2*t {
		if allowed(t) {
			return bisect(t, outside, allowed), true
		}
	}
	return 0, false
}

// bisect returns an allowed value near the boundary between one that is allowed and one that is not.
func bisect(inside, outside float64, allowed func(t float64) bool) float64 {
	for range bisections {
		if middle := (inside + outside) / 2; allowed(middle) {
			inside = middle
		} else {
			outside = middle
		}
	}
	return inside
}

// along returns u + t·direction, kept within the unit cube.
func along(u, direction []float64, t float64) []float64 {
	v := make([]float64, len(u))
	for i := range v {
		v[i] = clamp(u[i]+t*direction[i], 0, 1)
	}
	return v
}

// inCube returns the nearest point of the unit cube.
func inCube(u []float64) []float64 { return along(u, u, 0) }

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
