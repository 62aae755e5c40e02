package gpucb

import (
	"fmt"
	"math"

	"github.com/streamopt/streamopt"
)

// A reason says why a configuration was proposed. Snapshots hold its number.
type reason int

const (
	reasonStart reason = iota
	reasonExplore
	reasonExploit
	reasonVerify
	reasonHold
)

var reasons = [...]struct{ word, detail string }{
	reasonStart:   {"start", "too little is known to predict"},
	reasonExplore: {"explore", "it is untried and may beat the best so far"},
	reasonExploit: {"exploit", "no other configuration promises more than the best so far"},
	reasonVerify:  {"verify", "a repeat tells chance from a real difference"},
	reasonHold:    {"hold", "no change promises to repay its cost"},
}

// An Estimate is what the optimizer believes about one configuration, in the present context.
type Estimate struct {
	_ [0]func()

	// Cost is the typical cost, and Low and High bound it with a confidence of about 95%.
	Cost, Low, High float64
	// Values holds the typical value for each of Config.Limits.
	Values []float64
	// Objectives holds the typical value for each of Config.Objectives.
	Objectives []float64
	// Feasible is the probability that the typical values keep every limit.
	Feasible float64
	// Readings is the number of readings held for this very configuration, at most 16.
	Readings int
}

// interval is the half-width of a 95% interval, in deviations.
const interval = 1.96

// Estimate returns what is believed about theta. Before any measurement the error wraps [streamopt.ErrNoData].
func (s *search) Estimate(theta []float64) (Estimate, error) {
	theta, err := s.canonical(theta)
	if err != nil {
		return Estimate{}, err
	}
	m := s.model()
	if m == nil {
		return Estimate{}, errUnmeasured
	}
	e, _ := estimate(m, theta)
	return e, nil
}

var errUnmeasured = fmt.Errorf("gpucb: nothing has been measured: %w", streamopt.ErrNoData)

// estimate also returns the name of the limit that is most in doubt, if one is.
func estimate(m *model, theta []float64) (e Estimate, tightest string) {
	x := m.problem.grid.locate(theta, m.context)
	at := find(m.measured, x)
	predict := func(s *surface) Prediction { return s.predict([][]float64{x}, []int{at})[0] }
	if at >= 0 {
		e.Readings = len(m.measured[at].readings)
	}
	cost := m.cost()
	p := predict(cost)
	e.Cost, e.Low, e.High = cost.value(p.Mean), cost.value(p.Mean-interval*p.Deviation), cost.value(p.Mean+interval*p.Deviation)
	for _, g := range m.problem.goals[1:] {
		objective := m.figures[g.figure]
		e.Objectives = append(e.Objectives, objective.value(predict(objective).Mean))
	}
	e.Feasible = 1
	least := 0.99 // a limit kept more surely than this does not bind
	for i, limit := range m.limits() {
		p := predict(limit)
		chance := math.Exp(logBelowZero(p))
		e.Values, e.Feasible = append(e.Values, limit.value(p.Mean)), e.Feasible*chance
		if chance < least {
			least, tightest = chance, m.problem.Limits[i].name
		}
	}
	return e, tightest
}

// Decision explains the configuration that Ask last returned, by what is known now. Its Reason is
//
//   - "start": too little is known to predict;
//   - "explore": it is untried and may beat the best so far;
//   - "exploit": it is the best so far, and no other promises more;
//   - "exhausted": every configuration has been measured or rejected, so it is a repeat;
//   - "verify": it is repeated to tell chance from a real difference, or from a change of the system;
//   - "hold": it is running, and no change promises to repay Config.ChangeCost.
//
// Predicted has "cost", "low" and "high" as in [Estimate] and, under Limits, "feasible" and a part
// for each limit with its "value" and "bound". Limit names the one most likely to break, or "ChangeCost".
// Each of Config.Objectives has a part with its "value". After AskN, all this is about the first trial.
func (s *search) Decision() streamopt.Decision {
	p, m := s.ledger.shown, s.model()
	d := streamopt.Decision{Reason: reasons[p.reason].word, Detail: reasons[p.reason].detail}
	if p.theta == nil || m == nil {
		return d
	}
	var e Estimate
	e, d.Limit = estimate(m, p.theta)
	d.Predicted = map[string]float64{"cost": e.Cost, "low": e.Low, "high": e.High}
	for i, limit := range s.problem.Limits {
		part := streamopt.Decision{Subject: limit.name, Reason: "kept", Predicted: map[string]float64{"value": e.Values[i], "bound": limit.bound}}
		if !limit.Holds(e.Values[i]) {
			part.Reason = "broken"
		}
		d.Parts, d.Predicted["feasible"] = append(d.Parts, part), e.Feasible
	}
	for i, o := range s.problem.Objectives {
		d.Parts = append(d.Parts, streamopt.Decision{Subject: o.name, Reason: "objective", Predicted: map[string]float64{"value": e.Objectives[i]}})
	}
	if p.reason == reasonHold {
		d.Limit = "ChangeCost"
	} else if p.reason != reasonExplore && p.reason != reasonStart && s.history.exhausted(s.context) {
		d.Reason, d.Detail = "exhausted", "every configuration has been measured or rejected"
	}
	return d
}
