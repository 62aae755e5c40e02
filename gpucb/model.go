package gpucb

import (
	"math"
	"slices"
)

const (
	// caution is how many deviations are added to a cost before it may be called the best. The
	// luckiest of a hundred equals is about that far below the truth.
	caution = 2.5
	// outlierMemory is the number of measurements over which an unconfirmed absurd cost comes to be
	// doubted. It may be a faulty meter's, and the search would never go near it again to find out.
	outlierMemory = 32
	// A configuration counts as keeping the limits with a probability of likely if its own readings
	// keep them, and of sure if it has none in this context.
	likely, sure = 0.5, 0.9
)

// A model is what a history says about every configuration in one context. It is a pure function of
// the saved state, and never changes.
type model struct {
	problem *problem
	history *history
	context []float64
	hyper   hyperparameters

	measured []*site
	figures  []*surface // one for each value of a reading
	runs     *surface   // whether a configuration can run; nil until one cannot

	known     []candidate // the members of the domain nearest to the measured sites
	incumbent *candidate  // the best of them
}

// A candidate is a member of the domain and what is expected of it.
type candidate struct {
	theta, x []float64
	site     *site        // where it was measured in this context, if it was
	goals    []Prediction // the score of the cost, then of each objective
	keeps    float64      // the log probability that it keeps every limit
	runs     float64      // the log probability that it can run
	score    float64
}

func (c *candidate) cost() Prediction { return c.goals[0] }

// newModel returns nil if nothing has been measured but what is now rejected.
func newModel(h *history, hyper hyperparameters, context []float64) *model {
	m := &model{problem: h.problem, history: h, context: context, hyper: hyper, measured: h.measured()}
	if len(m.measured) == 0 {
		return nil
	}
	if hyper.due(len(h.sites)) {
		m.hyper = hyper.refit(m.problem.grid, m.surfaces())
	}
	all := m.surfaces() // after a fit too, so that a restored search, which skips the fit, has the same model
	if m.figures = all[:m.problem.figures()]; len(all) > len(m.figures) {
		m.runs = all[len(m.figures)]
	}
	members := make([][]float64, len(m.measured))
	for i, at := range m.measured {
		members[i] = at.member
	}
	m.known = m.assess(members)
	for i := range m.known {
		if c := &m.known[i]; m.incumbent == nil || m.better(c, m.incumbent) {
			m.incumbent = c
		}
	}
	if m.incumbent == nil {
		return nil
	}
	return m
}

func (m *model) cost() *surface     { return m.figures[0] }
func (m *model) limits() []*surface { return m.figures[1:][:len(m.problem.Limits)] }

// surfaces returns one for each figure and, if anything failed to run, one for that.
func (m *model) surfaces() []*surface {
	all := make([]*surface, m.problem.figures())
	for _, g := range m.problem.goals {
		all[g.figure] = m.surface(g.figure, newCostWarp(m.measured, g))
		all[g.figure].doubtSpikes() // a spike in a limit's value is never explained away
	}
	for i, limit := range m.problem.Limits {
		all[1+i] = m.surface(1+i, newMarginWarp(m.measured, 1+i, limit))
	}
	if len(m.measured) < len(m.history.sites) {
		all = append(all, m.failureSurface())
	}
	return all
}

// surface models one figure of the readings.
func (m *model) surface(figure int, w warp) *surface {
	xs, pools := make([][]float64, len(m.measured)), make([]pool, len(m.measured))
	var scores, weights []float64
	for i, at := range m.measured {
		scores, weights = scores[:0], weights[:0]
		for _, r := range at.readings {
			scores, weights = append(scores, w.score(r.values[figure])), append(weights, m.history.weight(r))
		}
		xs[i], pools[i] = at.x, newPool(scores, weights)
		if w, ok := w.(costWarp); ok && w.unconfirmed(at.readings, figure) {
			age := m.history.age(at.readings[len(at.readings)-1]) / outlierMemory
			pools[i].extra += min(age*age, 1/noiseFloor)
		}
	}
	return newSurface(emptyGP(m.problem.grid, m.hyper.logs[figure]), w, xs, pools)
}

// failureSurface regresses on 1 where a configuration could not run and −1 where one did. It learns
// which parameters matter, so a few rejections rule out a whole region.
func (m *model) failureSurface() *surface {
	ran, failed := newPool([]float64{-1}, []float64{1}), newPool([]float64{1}, []float64{1})
	xs, pools := make([][]float64, len(m.history.sites)), make([]pool, len(m.history.sites))
	for i, at := range m.history.sites {
		if xs[i], pools[i] = at.x, failed; at.measured() {
			pools[i] = ran
		}
	}
	return newSurface(emptyGP(m.problem.grid, m.hyper.logs[m.problem.figures()]), nil, xs, pools)
}

// expecting returns the model as it would be if each configuration in asked read as predicted for
// the one in run. It is for choosing the next trial only. Limits stay as they are: safety takes real readings.
func (m *model) expecting(asked, run [][]float64) *model {
	if len(asked) == 0 {
		return m
	}
	xs, like := make([][]float64, len(asked)), make([][]float64, len(asked))
	for i := range asked {
		xs[i], like[i] = m.problem.grid.locate(asked[i], m.context), m.problem.grid.locate(run[i], m.context)
	}
	next := *m
	next.figures = slices.Clone(m.figures)
	for _, g := range m.problem.goals {
		next.figures[g.figure] = m.figures[g.figure].expecting(xs, like)
	}
	return &next
}

// assess returns the candidates for those of thetas that are not rejected.
func (m *model) assess(thetas [][]float64) []candidate {
	all, xs, pools := make([]candidate, 0, len(thetas)), make([][]float64, 0, len(thetas)), make([]int, 0, len(thetas))
	goals := len(m.problem.goals)
	predictions := make([]Prediction, goals*len(thetas))
	for i, theta := range thetas {
		if m.history.rejected.Has(theta) {
			continue
		}
		c := candidate{theta: theta, x: m.problem.grid.locate(theta, m.context), goals: predictions[i*goals:][:goals]}
		at := find(m.measured, c.x)
		if at >= 0 {
			c.site = m.measured[at]
		}
		all, xs, pools = append(all, c), append(xs, c.x), append(pools, at)
	}
	for k, g := range m.problem.goals {
		for i, p := range m.figures[g.figure].predict(xs, pools) {
			all[i].goals[k] = p
		}
	}
	for _, limit := range m.limits() {
		for i, p := range limit.predict(xs, pools) {
			if m.problem.Risk > 0 { // safety is about each reading, not just the typical one
				p.Deviation = math.Sqrt(p.Deviation*p.Deviation + limit.error)
			}
			all[i].keeps += logBelowZero(p)
		}
	}
	if m.runs != nil {
		for i, p := range m.runs.predict(xs, slices.Repeat([]int{-1}, len(xs))) {
			if all[i].site == nil {
				all[i].runs = logBelowZero(p)
			}
		}
	}
	return all
}

// logBelowZero returns the log probability of a value below zero.
func logBelowZero(p Prediction) float64 {
	const farTail = 30 // deviations at which Erfc nears underflow
	z := p.Mean / max(p.Deviation, tiny)
	if z > farTail {
		return -z*z/2 - math.Log(z*math.Sqrt(2*math.Pi))
	}
	return math.Log(math.Erfc(z/math.Sqrt2) / 2)
}

// better ranks known configurations: by a cautious estimate of cost among those that keep the
// limits, and the others by how close they come.
func (m *model) better(a, b *candidate) bool {
	switch feasible := m.feasible(a); {
	case feasible != m.feasible(b):
		return feasible
	case !feasible:
		return a.keeps > b.keeps
	}
	return m.cautious(a) < m.cautious(b)
}

// cautious returns a score that the candidate's cost hardly exceeds. A reading that the model
// doubts may yet be right, and the model wrong.
func (m *model) cautious(c *candidate) float64 {
	bound := c.cost().Mean + caution*c.cost().Deviation
	if i := slices.Index(m.measured, c.site); i >= 0 && m.cost().pools[i].doubted {
		return max(bound, m.cost().pools[i].mean)
	}
	return bound
}

// feasible reports whether a candidate can be relied on to keep the limits: by its own readings
// and the model together, or else by the model alone with more to spare.
func (m *model) feasible(c *candidate) bool {
	if m.problem.Risk > 0 && c.keeps < math.Log1p(-m.problem.Risk) {
		return false
	}
	if c.site == nil {
		return c.keeps >= math.Log(sure)
	}
	for i, limit := range m.problem.Limits {
		if !limit.Holds(c.site.median(1 + i)) {
			return false
		}
	}
	return c.keeps >= math.Log(likely)
}
