package gpucb

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// maxOpening bounds the configurations that are spread over the space before the model chooses.
	// Up to that, there is one more than there are parameters: the fewest that show a trend along each.
	maxOpening = 10
	// spreadDraws is the number of random configurations of which the farthest from all others is taken.
	spreadDraws = 16
	// checkEvery is the number of measurements after which the incumbent is measured again, to
	// expose a fluke, the size of the noise, or a change of the system.
	checkEvery = 16
)

// A planner chooses the next configuration. It changes nothing but its generator.
type planner struct {
	problem *problem
	history *history
	ledger  *ledger
	account account
	context []float64
	model   *model // nil while nothing is measured
	rng     *rand.Rand
}

// next returns the next configuration and the reason for it, or nil if all are rejected.
func (p planner) next() ([]float64, reason) {
	if p.model == nil {
		return p.first(), reasonStart
	}
	if theta := p.opening(); theta != nil {
		return theta, reasonStart
	}
	if theta := p.doubtful(); theta != nil {
		return theta, reasonVerify
	}
	choice, why, a := p.choose()
	if running := p.history.running; p.problem.ChangeCost > 0 && p.open(running) && !slices.Equal(choice.theta, running) {
		return p.charge(choice, why, a)
	}
	return choice.theta, why
}

// open reports whether theta may be proposed.
func (p planner) open(theta []float64) bool {
	return p.problem.domain.contains(theta) && !p.history.rejected.Has(theta) && !p.ledger.avoids(theta)
}

// idle reports whether theta may be proposed, and is not being measured already.
func (p planner) idle(theta []float64) bool { return p.open(theta) && !p.ledger.isPending(theta) }

// first returns what to measure while there is no model, or nil if all is rejected.
func (p planner) first() []float64 {
	from := p.problem.Start
	if from == nil {
		from = p.problem.domain.nearest(p.problem.grid.centre(p.rng))
	}
	if p.problem.Risk == 0 {
		untouched := len(p.history.sites)+len(p.ledger.pending)+len(p.ledger.dropped) == 0
		if p.idle(from) && (p.problem.Start != nil || untouched) {
			return from
		}
		if theta := p.spread(); theta != nil {
			return theta
		}
	}
	return p.unrejectedNear(from)
}

// unrejectedNear returns the member from if it is not rejected, and else one close to it that is
// not. It returns nil if it finds none.
func (p planner) unrejectedNear(from []float64) []float64 {
	g, domain, rejected := p.problem.grid, p.problem.domain, &p.history.rejected
	next, ok := rejected.Nearby(g.space, from)
	if !ok {
		return nil
	}
	if next = domain.nearest(next); !rejected.Has(next) {
		return next
	}
	// The rules or the candidates are in the way of single steps, so walk the domain itself.
	origin := g.locate(from, nil)
	away := func(theta []float64) float64 { return distance(origin, g.locate(theta, nil), math.Inf(1)) }
	around := slices.Clone(domain.all(ruleChecks))
	for steps := 0; steps <= rejected.Len(); steps++ {
		around = append(around, domain.neighbours(p.rng, next, brood)...)
		if len(around) > 0 {
			next = around[p.rng.IntN(len(around))]
		}
		if around = slices.DeleteFunc(around, rejected.Has); len(around) > 0 {
			return slices.MinFunc(around, func(a, b []float64) int { return cmp.Compare(away(a), away(b)) })
		}
	}
	return nil
}

// opening returns what to measure while the model is too young to consult, and else nil.
// Random configurations are no way to begin where changes are dear or unsafe, or where most fail.
func (p planner) opening() []float64 {
	c, m := p.problem, p.model
	if c.Risk > 0 {
		if !m.feasible(m.incumbent) && p.idle(c.Start) && find(p.history.sites, c.grid.locate(c.Start, p.context)) < 0 {
			return c.Start
		}
		return nil
	}
	failed, size := len(p.history.sites)-len(m.measured), min(len(c.grid.space)+1, maxOpening)
	if c.Beta != nil || c.ChangeCost > 0 || failed > len(m.measured) || len(m.measured)+len(p.ledger.pending) >= size {
		return nil
	}
	return p.spread()
}

// spread returns a random configuration far from all that were tried, or nil if it finds no new one.
func (p planner) spread() (choice []float64) {
	var taken [][]float64
	for _, at := range p.history.sites {
		taken = append(taken, at.x)
	}
	for _, trial := range p.ledger.pending {
		taken = append(taken, p.problem.grid.locate(trial.theta, nil))
	}
	widest := 0.0
	for range spreadDraws {
		theta := p.problem.domain.draw(p.rng)
		x, room := p.problem.grid.locate(theta, nil), math.Inf(1)
		for _, other := range taken {
			room = min(room, distance(x[:len(theta)], other, room))
		}
		if room > widest && p.open(theta) {
			choice, widest = theta, room
		}
	}
	return choice
}

// doubtful returns a configuration whose readings call for another, if there is one: the last, if
// it may show a change of the system or disagrees with itself, and now and then the incumbent.
func (p planner) doubtful() []float64 {
	if p.problem.Beta != nil {
		return nil
	}
	m, last := p.model, p.history.sites[len(p.history.sites)-1]
	sameContext := slices.Equal(last.x, p.problem.grid.locate(last.theta, p.context))
	if sameContext && p.idle(last.theta) && (last.suspect() || disputed(last, m.cost().warp)) {
		return last.theta
	}
	best, told := m.incumbent, p.history.told
	due := told%checkEvery == 0 && best.site != nil && told-best.site.visited > checkEvery/2
	free := p.problem.ChangeCost == 0 || slices.Equal(best.theta, p.history.running)
	if due && free && m.feasible(best) && p.idle(best.theta) {
		return best.theta
	}
	return nil
}

// disputed reports whether a site has two costs that differ as much as whole sites do. A third will decide.
func disputed(at *site, w warp) bool {
	return len(at.readings) == 2 && math.Abs(w.score(at.readings[0].values[0])-w.score(at.readings[1].values[0])) > 1
}

// choose returns the candidate most worth measuring, were changes free, and what scored it.
// It expects pending trials to read as predicted, and replaced ones as what ran in their place.
func (p planner) choose() (candidate, reason, acquisition) {
	var asked [][]float64
	for _, trial := range p.ledger.pending {
		asked = append(asked, trial.theta)
	}
	run, safe := slices.Clone(asked), p.account.guard(p.model, p.model.assess(asked))
	for _, d := range p.ledger.replaced() {
		asked, run = append(asked, d.theta), append(run, d.instead)
	}
	m := p.model.expecting(asked, run)
	a := newAcquisition(p.rng, m, p.ledger.rounds+len(p.ledger.pending)+1)
	choice := climb(p.rng, m, func(c *candidate) float64 {
		if p.ledger.avoids(c.theta) || p.ledger.isPending(c.theta) || !safe(c) {
			return math.Inf(-1)
		}
		return a.score(c)
	})
	switch {
	case choice.site == nil:
		return choice, reasonExplore, a
	case slices.Equal(choice.theta, m.incumbent.theta):
		return choice, reasonExploit, a
	}
	return choice, reasonVerify, a
}

// charge weighs a move against Config.ChangeCost. If the choice cannot hope to repay it, the
// incumbent may be expected to; otherwise the running configuration stays.
func (p planner) charge(choice candidate, why reason, a acquisition) ([]float64, reason) {
	const fewestToJudge = 3 // with fewer sites the warp has no scale, and so gains have none
	m := p.model
	here, best := m.assess([][]float64{p.history.running})[0], m.incumbent
	if !m.feasible(&here) || len(m.measured) < fewestToJudge && choice.site == nil {
		return choice.theta, why
	}
	pays := func(from, to float64) bool { return m.cost().value(from)-m.cost().value(to) > p.problem.ChangeCost }
	switch {
	case pays(min(here.cost().Mean, best.cost().Mean), a.bound(&choice, 0)):
		return choice.theta, why
	case pays(here.cost().Mean, best.cost().Mean) && p.open(best.theta):
		return best.theta, reasonExploit
	}
	return here.theta, reasonHold
}
