package planner

import (
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
)

// forecastAhead is the time ahead for which the forecast is given: an hour.
const forecastAhead = 3600

// advice returns the first step of a plan, and the reason.
func advice(p plan) method.Advice {
	_, err := p.inputs(p.each(func(s *source) float64 { return s.provision(s.present(), 0, 0) }))
	switch {
	case err != nil:
		return method.Advice{Verdict: method.Verdict{Reason: method.Void, Limit: method.ByFunc}}
	case p.change == nil:
		return method.Advice{Verdict: holding(p)}
	}
	v := method.Verdict{Reason: method.ScaleUp, Limit: p.limit}
	if !p.layout.IsLegal(p.Running, p.Budget) {
		v.Reason = method.Forced
	} else if p.shrinks() {
		v.Reason = method.ScaleDown
	}
	return method.Advice{Allocation: p.change, Verdict: v}
}

// holding says why the job stays as it is.
func holding(p plan) method.Verdict {
	working := slices.ContainsFunc(p.traffic, func(t method.Traffic) bool { return t.Saturated && t.In > 0 })
	short := false
	for k, src := range p.sources {
		short = short || src.Level > p.supply[k]
	}
	switch {
	case p.warming:
		return method.Verdict{Reason: method.WarmUp}
	case p.stalled() && !working:
		return method.Verdict{Reason: method.Stuck}
	case p.limited != method.ByNothing:
		return method.Verdict{Reason: method.Limited, Limit: p.limited}
	case short && slices.ContainsFunc(p.sources, func(src source) bool { return src.backlog > 0 }), p.stalled():
		return method.Verdict{Reason: method.Watch}
	case p.lagging():
		return method.Verdict{Reason: method.CatchUp}
	case p.blind():
		return method.Verdict{Reason: method.Unknown}
	case slices.ContainsFunc(p.sources, func(src source) bool { return src.unreadable > 0 }):
		return method.Verdict{Reason: method.Steady, Limit: method.ByUnreadable}
	case p.layout.Cost(p.slots[0].Allocation) < p.layout.Cost(p.Running):
		return method.Verdict{Reason: method.Steady, Limit: method.ByPrice}
	}
	return method.Verdict{Reason: method.Steady}
}

// explain returns the figures of a plan, for the advice to run some allocation.
func explain(p plan, advised layout.Allocation) method.Explanation {
	now, wanted := p.slots[0], p.slots[0].Allocation
	demand, err := p.inputs(p.each(func(s *source) float64 { return s.Level }))
	x := method.Explanation{Figures: map[string]float64{"restart": p.downtime, "price": p.price}}
	if err != nil {
		return x
	}
	overBudget := !p.layout.Fits(wanted, p.Budget)
	if overBudget {
		x.Figures["shortfall"] = p.layout.Cost(wanted) - p.Budget
	}
	if n := slices.IndexFunc(p.changes, func(slot int) bool { return slot > 0 }); n >= 0 {
		next, _ := p.size(p.stay(n))
		x.Figures["next-change"], x.Figures["next-cost"] = p.slots[p.changes[n]].from, p.layout.Cost(next)
	}
	waiting := p.stalled() || p.lagging()
	for i, s := range advised {
		b, op := &p.beliefs[i], &p.layout.Ops[i]
		part := method.Part{
			Figures:    map[string]float64{"demand": demand[i], "target": now.Demand[i], "skew": p.traffic[i].Skew},
			Bottleneck: waiting && p.traffic[i].Saturated && p.traffic[i].In > 0,
		}
		if b.Measured() {
			part.Figures["capacity"], part.Figures["deviation"] = b.Capacity(s), b.Deviation(s)
		}
		if slices.Contains(now.Short, i) {
			part.Limit = p.shortage(i)
		} else if overBudget && op.Cost(wanted[i]) > op.Cost(s) {
			part.Limit = method.ByBudget
		}
		if t := p.traffic[i]; !op.Source && t.Backlog > 0 {
			part.Figures["lag"] = t.Backlog / max(t.In, demand[i])
		}
		x.Parts = append(x.Parts, part)
	}
	for k, src := range p.sources {
		figures := x.Parts[p.layout.Sources[k]].Figures
		forecast, deviation := src.Forecast(forecastAhead)
		forecast = max(forecast, src.Expected(forecastAhead, forecastAhead))
		figures["lag"], figures["forecast"], figures["forecast-error"] = src.lag, forecast, deviation
		x.Figures["forecast"] += forecast
	}
	return x
}
