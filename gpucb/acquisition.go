package gpucb

import (
	"math"
	"math/rand/v2"
)

const (
	// betaGrowth sets the default β = betaGrowth·log t. It grows as the schedules with a guarantee
	// do, from a much lower start.
	betaGrowth = 4
	// edgeDiscount is the logarithm of the factor by which the deviation counts for less in a corner.
	// A GP is least sure at the bounds of a range, yet a reading there informs the fewest other points.
	edgeDiscount = 1
	// coarse is the number of values up to which a parameter has no such discount. Few levels are
	// mostly a list of all that is possible, and the best is often the first or the last.
	coarse = 32
	// softness is the gain, in scores, below which the promise of a candidate fades gradually.
	softness = 0.1
	// failureAversion is the power of the chance to run: a failure is worse than a measurement wasted.
	failureAversion = 3
	// A repeat is handicapped at first, as early models are too sure of themselves and would settle on
	// the first good site. The handicap halves every handicapHalfLife rounds per parameter, and ends in
	// a bonus. Without that a noisy search would for ever prefer an untried point next to a known one.
	repeatHandicap, handicapHalfLife, repeatBonus = 20, 8, 0.5
)

// An acquisition says how much a candidate is worth measuring in one round.
type acquisition struct {
	model    *model
	width    float64 // √β
	edge     float64 // edgeDiscount, or 0
	handicap float64 // of a repeat
	feasible bool    // whether anything is known to keep the limits
	front    *front  // nil for the cost alone
}

// newAcquisition returns the one for round t. Given Config.Beta it is the plain confidence bound.
func newAcquisition(rng *rand.Rand, m *model, t int) acquisition {
	a := acquisition{model: m, feasible: m.feasible(m.incumbent)}
	if beta := m.problem.Beta; beta != nil {
		a.width = math.Sqrt(clamp(beta(t), 0, huge))
	} else {
		a.width, a.edge = math.Sqrt(betaGrowth*math.Log(float64(t))), edgeDiscount
		a.handicap = repeatHandicap*math.Exp2(-float64(t-1)/float64(handicapHalfLife*len(m.problem.grid.space))) - repeatBonus
	}
	if a.feasible && len(m.problem.goals) > 1 {
		a.front = newFront(rng, m)
	}
	return a
}

// score returns the logarithm of the gain that the lower confidence bound promises, times the chance
// to run and keep the limits. Until something keeps the limits, only that chance counts.
func (a acquisition) score(c *candidate) float64 {
	score := c.keeps + failureAversion*c.runs
	if a.feasible {
		score += logSoftplus(a.gain(c) / softness)
	}
	if c.site != nil {
		score -= a.handicap
	}
	return score
}

// gain returns how far the candidate's lower bounds lie beyond the best so far.
func (a acquisition) gain(c *candidate) float64 {
	if a.front == nil {
		return a.model.incumbent.cost().Mean - a.bound(c, 0)
	}
	bounds := make([]float64, len(c.goals))
	for k := range bounds {
		bounds[k] = a.bound(c, k)
	}
	return a.front.gain(bounds)
}

// bound returns the lower confidence bound on the score of goal k.
func (a acquisition) bound(c *candidate, k int) float64 {
	outward := 0.0 // 0 at the centre, and 1 in a corner
	for d, p := range a.model.problem.grid.space {
		if n := p.Len(); n == 0 || n > coarse {
			outward += 4 * c.x[d] * c.x[d] / float64(len(c.theta))
		}
	}
	return c.goals[k].Mean - a.width*c.goals[k].Deviation*math.Exp(-a.edge*outward)
}

// logSoftplus returns log(log(1 + eᶻ)).
func logSoftplus(z float64) float64 {
	const linear = 30 // beyond this, the inner function is z or eᶻ to within rounding
	switch {
	case z > linear:
		return math.Log(z)
	case z < -linear:
		return z
	}
	return math.Log(math.Log1p(math.Exp(z)))
}
