package gpucb

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt"
)

// Safe exploration keeps an account. Each measurement earns Config.Risk, each broken limit costs 1,
// and a probe may be as likely to break one as the balance covers. So the share of broken limits
// answers to what really happened, even where the model is too sure of itself.
const (
	// advance is the number of measurements whose earnings are granted at the start.
	advance = 10
	// maxCredit stops a long calm from funding a burst of risky probes, and maxDebt stops an outage
	// from ending exploration for good.
	maxCredit, maxDebt = 1.0, 3.0
	// stake is the share of the balance that one probe may put at risk.
	stake = 0.3
	// idleStake is the share of Config.Risk that a probe may still take on an empty balance.
	idleStake = 0.2
	// stride is how far a probe may lie from a configuration that kept the limits, summed over the
	// parameters as shares of their ranges. One step of one parameter is always within reach.
	stride = 0.35
	// certain is the chance to keep the limits at which the stride doubles, to step over a ridge in the cost.
	certain = 0.9999
)

// An account holds the balance of safe exploration.
type account struct {
	risk   float64 // Config.Risk
	credit float64 // how many more broken limits that allows so far
}

func newAccount(risk float64) account { return account{risk, min(advance*risk, maxCredit)} }

// enter books a measurement.
func (a *account) enter(keptLimits bool) {
	if a.credit += a.risk; !keptLimits {
		a.credit--
	}
	a.credit = clamp(a.credit, -maxDebt, maxCredit)
}

// guard returns the test that a candidate must pass to be proposed. What the pending trials have
// put at stake is not there to be staked again.
func (a account) guard(m *model, pending []candidate) func(*candidate) bool {
	if a.risk == 0 {
		return func(*candidate) bool { return true }
	}
	free := a.credit
	for _, c := range pending {
		free += math.Expm1(c.keeps)
	}
	least := math.Log1p(-max(stake*free, a.risk*idleStake))
	bases := slices.DeleteFunc(slices.Clone(m.known), func(c candidate) bool { return !m.feasible(&c) })
	if len(bases) == 0 { // nowhere is safe, so any way out will do that is no worse than staying
		bases, least = m.known, min(least, m.incumbent.keeps)
	}
	return func(c *candidate) bool {
		reach := stride
		if a.credit < 0 { // the model has been wrong, so steps are kept short
			reach /= 4
		} else if c.keeps > math.Log(certain) {
			reach *= 2
		}
		return c.keeps >= least && slices.ContainsFunc(bases, func(b candidate) bool { return adjacent(m.problem.grid.space, &b, c, reach) })
	}
}

// adjacent reports whether two candidates are within reach, or a single step, of each other.
// A parameter that is inactive in either does not count.
func adjacent(space streamopt.Space, a, b *candidate, reach float64) bool {
	length, moved, last := 0.0, 0, 0
	for d, p := range space {
		if a.x[d] == b.x[d] || p.Conditional() && (!space.Active(a.theta)[d] || !space.Active(b.theta)[d]) {
			continue
		}
		length, moved, last = length+math.Abs(a.x[d]-b.x[d]), moved+1, d
		if moved > 1 && length > reach {
			return false
		}
	}
	p, from, to := space[last], a.theta[last], b.theta[last]
	return length <= reach || categorical(p) || p.Neighbor(min(from, to), 1) == max(from, to)
}
