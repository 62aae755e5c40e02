package gpucb

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/streamopt/streamopt"
)

// A Trial is a configuration and what came of it.
type Trial struct {
	// Theta is the configuration, with inactive parameters at their lower bounds.
	Theta []float64 `json:"theta"`
	// Measurement holds its figures. Of a rejected one it holds only the context.
	Measurement
	// Rejected says that it could not run.
	Rejected bool `json:"rejected,omitempty"`
}

// Trials returns the measurements and rejections that are still remembered, oldest first: up to 16
// at each of Config.Memory configurations. For a complete record, keep a [streamopt.Journal].
func (s *search) Trials() []Trial {
	type dated struct {
		Trial
		at float64
	}
	var all []dated
	for _, at := range s.history.sites {
		for _, r := range at.readings {
			all = append(all, dated{Trial{Theta: slices.Clone(at.theta), Measurement: s.problem.measurement(r.values, at.context)}, float64(r.at)})
		}
		if !at.measured() { // it came just before the next measurement
			rejected := Trial{Theta: slices.Clone(at.theta), Measurement: Measurement{Context: slices.Clone(at.context)}, Rejected: true}
			all = append(all, dated{rejected, float64(at.visited) - 0.5})
		}
	}
	slices.SortStableFunc(all, func(a, b dated) int { return cmp.Compare(a.at, b.at) })
	trials := make([]Trial, len(all))
	for i, d := range all {
		trials[i] = d.Trial
	}
	return trials
}

// Lowest returns the lowest single cost that is still remembered, and where it was measured,
// whatever the limits and the context. Unlike Best, it may be a fluke.
func (s *search) Lowest() (theta []float64, cost float64, ok bool) {
	for _, t := range s.Trials() {
		if !t.Rejected && (!ok || t.Cost < cost) {
			theta, cost, ok = t.Theta, t.Cost, true
		}
	}
	return theta, cost, ok
}

// tradeOffs returns the known configurations that keep the limits and are beaten by none of those.
func tradeOffs(m *model) (best []Trial) {
	var trials []Trial
	var points [][]float64
	for _, c := range m.known {
		if !m.feasible(&c) {
			continue
		}
		values := typical(m, &c)
		point := make([]float64, len(m.problem.goals))
		for k, g := range m.problem.goals {
			point[k] = g.sign * values[g.figure]
		}
		trials = append(trials, Trial{Theta: slices.Clone(c.theta), Measurement: m.problem.measurement(values, m.context)})
		points = append(points, point)
	}
	for _, i := range nondominated(points) {
		best = append(best, trials[i])
	}
	slices.SortStableFunc(best, func(a, b Trial) int { return cmp.Compare(a.Cost, b.Cost) })
	return best
}

// typical returns each figure of a candidate: the median of its readings, or else the estimate.
func typical(m *model, c *candidate) []float64 {
	if c.site == nil {
		e, _ := estimate(m, c.theta)
		return slices.Concat([]float64{e.Cost}, e.Values, e.Objectives)
	}
	values := make([]float64, m.problem.figures())
	for figure := range values {
		values[figure] = c.site.median(figure)
	}
	return values
}

// importanceDraws is the number of random pairs of configurations behind Importance.
// It leaves a sampling error of a few hundredths.
const importanceDraws = 512

// Importance returns how much each parameter of the space matters to the cost, as shares that sum
// to 1, or zeros if no difference has been seen. A share is the parameter's total effect: the mean
// squared change of the modelled cost when it alone is drawn anew, with very high costs compressed.
// Before any measurement the error wraps [streamopt.ErrNoData].
func (s *search) Importance() ([]float64, error) {
	m := s.model()
	if m == nil {
		return nil, errUnmeasured
	}
	g, rng := s.problem.grid, rand.New(rand.NewPCG(0, 0))
	draw := func() []float64 { // with a value for each inactive parameter, in case it is switched on
		theta := slices.Clone(s.problem.domain.draw(rng))
		for d, active := range g.space.Active(theta) {
			if !active {
				theta[d] = drawValue(rng, g.space[d])
			}
		}
		return theta
	}
	shares, xs := make([]float64, len(g.space)), make([][]float64, len(g.space)+1)
	for range importanceDraws {
		theta, other := draw(), draw()
		for d := range shares {
			changed := slices.Clone(theta)
			changed[d] = other[d]
			xs[d] = g.locate(changed, m.context)
		}
		xs[len(shares)] = g.locate(theta, m.context)
		costs := m.cost().predict(xs, slices.Repeat([]int{-1}, len(xs)))
		for d := range shares {
			shares[d] += math.Pow(costs[d].Mean-costs[len(shares)].Mean, 2)
		}
	}
	sum := floats.Sum(shares)
	if sum < negligible {
		return make([]float64, len(shares)), nil
	}
	floats.Scale(1/sum, shares)
	return shares, nil
}

// ExpectedGain returns by how much the most promising configuration can be expected to lower the cost
// of Best, in units of the cost: its expected improvement, times its chance to run and keep the limits.
// It takes no account of Config.Objectives. It is +Inf while nothing keeps the limits, and while too
// little is known to tell: until 10 configurations and 2 more for each parameter have been measured,
// or half of Config.Memory, or all that there are.
func (s *search) ExpectedGain() float64 {
	m := s.model()
	if m == nil || !m.feasible(m.incumbent) {
		return math.Inf(1)
	}
	const fewest, perParameter = 10, 2
	if len(m.measured) < min(fewest+perParameter*len(s.problem.grid.space), s.problem.Memory/2) && !s.history.exhausted(s.context) {
		return math.Inf(1)
	}
	best, safe := m.incumbent, s.account.guard(m, nil)
	gain := func(c *candidate) float64 {
		if !safe(c) || slices.Equal(c.theta, best.theta) {
			return 0
		}
		return expectedImprovement(c.cost(), best.cost().Mean) * math.Exp(c.keeps+c.runs)
	}
	choice := climb(rand.New(rand.NewPCG(0, 0)), m, gain)
	return m.cost().value(best.cost().Mean) - m.cost().value(best.cost().Mean-gain(&choice))
}

// expectedImprovement returns the mean of how far a value lies below level, counting 0 if it is above.
func expectedImprovement(p Prediction, level float64) float64 {
	z := (level - p.Mean) / max(p.Deviation, tiny)
	return max((level-p.Mean)*distuv.UnitNormal.CDF(z)+p.Deviation*distuv.UnitNormal.Prob(z), 0)
}

// StopBelow returns a rule for [streamopt.Settings].Stop. It ends a run once ExpectedGain has been
// below gain for five measurements in a row, since a model is at times too sure for a step or two.
func (s *search) StopBelow(gain float64) func(streamopt.Step) bool {
	const patience = 5
	calm := 0
	return func(step streamopt.Step) bool {
		if !(s.ExpectedGain() < gain) {
			calm = 0
		} else if step.Err == nil {
			calm++
		}
		return calm >= patience
	}
}
