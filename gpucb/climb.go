package gpucb

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A score is maximised over some hundreds of candidates, however large the domain.
const (
	// samples is the number of random candidates to begin with.
	samples = 96
	// Each generation tries a brood of neighbours of the best few candidates so far.
	parents, brood = 4, 48
	// There is one generation for every parameter and a few more, as each moves only one or two.
	extraGenerations, maxGenerations = 4, 32
)

// A climber looks for the candidate with the highest score. A score of −∞ rules a candidate out.
type climber struct {
	model *model
	score func(*candidate) float64
	elite []candidate // the best so far, in descending order
	tried map[uint64]bool
}

// climb returns the candidate with the highest score that it finds, or else the incumbent.
func climb(rng *rand.Rand, m *model, score func(*candidate) float64) candidate {
	c, domain := climber{model: m, score: score, tried: map[uint64]bool{}}, m.problem.domain
	c.admit(slices.Clone(m.known))
	if all := domain.all(listable); all != nil {
		c.admit(m.assess(all))
		return c.leaders()[0]
	}
	var starts [][]float64
	if m.problem.Risk > 0 || m.runs != nil { // what is acceptable may lie only next to what is known
		for range samples / parents {
			starts = append(starts, domain.neighbours(rng, m.known[rng.IntN(len(m.known))].theta, parents)...)
		}
	}
	for i := 0; i < samples && m.problem.Risk == 0; i++ {
		starts = append(starts, domain.draw(rng))
	}
	c.try(starts)
	for range min(len(m.problem.grid.space)+extraGenerations, maxGenerations) {
		var children [][]float64
		leaders := c.leaders()
		for _, parent := range leaders {
			children = append(children, domain.neighbours(rng, parent.theta, brood/len(leaders))...)
		}
		if c.try(children) == 0 {
			break
		}
	}
	return c.leaders()[0]
}

// leaders returns the elite, and after them the incumbent.
func (c *climber) leaders() []candidate { return append(slices.Clip(c.elite), *c.model.incumbent) }

// try scores those of thetas that are new, and returns their number.
func (c *climber) try(thetas [][]float64) int {
	thetas = slices.DeleteFunc(thetas, func(theta []float64) bool {
		key := fingerprint(theta)
		seen := c.tried[key]
		c.tried[key] = true
		return seen
	})
	c.admit(c.model.assess(thetas))
	return len(thetas)
}

func (c *climber) admit(all []candidate) {
	for i := range all {
		next := &all[i]
		next.score = c.score(next)
		at, _ := slices.BinarySearchFunc(c.elite, next.score, func(e candidate, v float64) int { return cmp.Or(cmp.Compare(v, e.score), -1) })
		same := func(e candidate) bool { return slices.Equal(e.theta, next.theta) }
		if at < parents && !math.IsInf(next.score, -1) && !slices.ContainsFunc(c.elite, same) {
			c.elite = slices.Insert(c.elite, at, *next)
			c.elite = c.elite[:min(len(c.elite), parents)]
		}
	}
}

// fingerprint hashes a configuration. A collision only skips a candidate.
func fingerprint(theta []float64) (h uint64) {
	for _, v := range theta {
		h = (h ^ math.Float64bits(v) + 1) * 0x9e3779b97f4a7c15
		h ^= h >> 32
	}
	return h
}
