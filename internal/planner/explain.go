package planner

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
)

// forecastAhead is the time ahead for which the forecast is given: an hour.
const forecastAhead = 3600

func (p plan) advice() method.Advice {
	switch {
	case p.faulty:
		return method.Advice{Verdict: method.Verdict{Reason: method.Void, Limit: method.ByFunc}}
	case p.change == nil:
		return method.Advice{Verdict: p.holding()}
	}
	v := method.Verdict{Reason: method.ScaleUp, Limit: p.limit}
	if !p.layout.IsLegal(p.Running, p.Budget) {
		v.Reason = method.Forced
	} else if p.lasts > 0 && p.layout.Cost(p.change) < p.layout.Cost(p.Running) {
		v.Reason = method.ScaleDown
	}
	return method.Advice{Allocation: p.change, Verdict: v}
}

// holding says why the job stays as it is.
func (p plan) holding() method.Verdict {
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
	case p.futile != method.ByNothing:
		return method.Verdict{Reason: method.Limited, Limit: p.futile}
	case short && slices.ContainsFunc(p.sources, func(src source) bool { return src.backlog > 0 }), p.stalled():
		return method.Verdict{Reason: method.Watch}
	case p.lagging():
		return method.Verdict{Reason: method.CatchUp}
	case p.blind():
		return method.Verdict{Reason: method.Unknown}
	case slices.ContainsFunc(p.sources, func(src source) bool { return src.unreadable > 0 }):
		return method.Verdict{Reason: method.Steady, Limit: method.ByUnreadable}
	case p.cheaper:
		return method.Verdict{Reason: method.Steady, Limit: method.ByPrice}
	}
	return method.Verdict{Reason: method.Steady}
}

// blind reports whether nothing would show a backlog at some source: neither a figure of its own,
// nor the meter of every operator that its records pass through.
func (e *estimate) blind() bool {
	metered := make([]float64, len(e.traffic))
	for i, t := range e.traffic {
		if !t.Unmetered {
			metered[i] = 1
		}
	}
	for k, all := range e.layout.Downstream(metered) {
		if e.traffic[e.layout.Sources[k]].Unseen || e.sources[k].blind && all == 0 {
			return true
		}
	}
	return false
}

func (p plan) explain(advised layout.Allocation) method.Explanation {
	levels, now := make([]float64, len(p.sources)), p.slots[0]
	for k, src := range p.sources {
		levels[k] = src.Level
	}
	demand, wanted := p.inputs(levels), now.Allocation
	x := method.Explanation{Figures: map[string]float64{"restart": p.downtime, "price": p.price}}
	if p.faulty {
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
			part.Figures["lag"] = t.Backlog / math.Max(t.In, demand[i])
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
