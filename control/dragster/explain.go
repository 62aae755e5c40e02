package dragster

import (
	"fmt"
	"maps"
	"math"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
)

var reasons = [...]struct{ word, detail string }{
	method.Start:     {"start", "no snapshot has been seen yet"},
	method.Steady:    {"steady", "the job keeps up, and no change would pay for its restart"},
	method.Watch:     {"watch", "a backlog is growing, but the lag leaves time to see whether that lasts"},
	method.WarmUp:    {"warm-up", "the job has restarted, and its figures have not settled"},
	method.CatchUp:   {"catch-up", "the backlog should drain in time, and a restart would add to it"},
	method.Waiting:   {"waiting", "a change would pay, but cannot be made now"},
	method.Limited:   {"limited", "the job cannot keep up"},
	method.Stuck:     {"stuck", "records wait at a source, and no operator is seen to process any; more tasks will not help"},
	method.Void:      {"void", "the last snapshot cannot be used"},
	method.ScaleUp:   {"scale-up", "the lag would pass its limit, or not drain in time"},
	method.ScaleDown: {"scale-down", "a cheaper configuration is expected to suffice for long enough to pay for a restart"},
	method.Forced:    {"forced", "what runs is outside the bounds or the budget, or was rejected"},
	method.Track:     {"track", "each operator tracks its target capacity"},
	method.Unknown:   {"unknown", "cannot tell whether the job keeps up: a source reports no arrivals or backlog, and no usable busy time makes up for that"},
}

var limits = [...]struct{ word, detail string }{
	method.ByBudget:     {"budget", "the budget does not cover the target"},
	method.ByCeiling:    {"ceiling", "more tasks will not help: the last ones added no capacity"},
	method.ByPartitions: {"partitions", "more tasks will not help: every partition has its own"},
	method.ByMaxTasks:   {"max-tasks", "an operator is at its most tasks"},
	method.ByPin:        {"pinned", "a pinned operator is too small"},
	method.ByPrice:      {"restart-price", "a cheaper configuration would do at present"},
	method.ByFreeze:     {"freeze", "a freeze window is open"},
	method.ByChanges:    {"max-changes", "the limit on changes is reached"},
	method.ByIgnored:    {"ignored", "the last proposal was not carried out"},
	method.ByRejection:  {"rejected", "the configuration wanted was rejected"},
	method.ByFunc:       {"func", "a throughput function gave no usable rate"},
	method.ByUnreadable: {"unreadable", "a reported backlog does not move although the job has time to spare, and is ignored"},
}

// Decision explains the advice.
//
// The Reason for holding still is "start", "steady", "watch", "warm-up", "catch-up",
// "waiting", "limited", "stuck", "unknown" or "void". That for a change is "scale-up",
// "scale-down", "forced" or, from a published method, "track". The Limit is "budget",
// "ceiling", "partitions", "max-tasks", "pinned", "restart-price", "freeze",
// "max-changes", "ignored", "rejected", "func" or "unreadable".
//
// Predicted holds the advice's "cost", the "restart" time and the longest "lag" in
// seconds, the "utilization" of the busiest operator under the advice, and the
// "shortfall" of a budget that is too small. The corrected method adds the "price" of a
// restart in seconds, the "forecast" of all sources' load an hour ahead and, if it plans
// a later change, the seconds until that "next-change" and the "next-cost" after it.
//
// There is a part for each operator, whose Reason is "grow", "shrink", "keep", "idle",
// "pinned" or "unmeasured". It predicts, as far as known, the advised "tasks" and those
// "running"; the "demand", "target" and "capacity" in records a second of input, with
// the capacity's relative "deviation"; the "utilization"; the "skew" of the busiest task
// over the mean; the "lag" of its queue; and a source's "forecast", with the typical
// "forecast-error" in records a second.
func (c *Controller) Decision() streamopt.Decision {
	p := c.proposal
	r, l := reasons[p.verdict.Reason], limits[p.verdict.Limit]
	d := streamopt.Decision{Reason: r.word, Detail: r.detail, Limit: l.word}
	if l.detail != "" {
		d.Detail += "; " + l.detail
	}
	if !c.clock.started() || p.advice == nil {
		return d
	}
	x := c.method.Explain(c.situation(), p.advice)
	d.Predicted = finite(x.Figures)
	d.Predicted["cost"], d.Predicted["lag"] = c.layout.Cost(p.advice), 0
	for i, px := range x.Parts {
		part := explainPart(&c.layout.Ops[i], c.running[i], p.advice[i], px)
		for _, name := range [...]string{"lag", "utilization"} {
			d.Predicted[name] = max(d.Predicted[name], part.Predicted[name])
		}
		d.Parts = append(d.Parts, part)
		if px.Bottleneck {
			d.Detail += fmt.Sprintf("; %q is saturated", part.Subject)
		}
	}
	return d
}

// explainPart returns the part of a decision that is about one operator.
func explainPart(o *layout.Operator, from, to layout.Setting, x method.Part) streamopt.Decision {
	figures := finite(x.Figures)
	figures["tasks"], figures["running"] = float64(to.Tasks), float64(from.Tasks)
	if figures["skew"] == 0 {
		delete(figures, "skew")
	}
	demand, capacity := figures["demand"], figures["capacity"]
	d := streamopt.Decision{
		Subject: o.Name, Reason: "keep", Limit: limits[x.Limit].word,
		Detail: fmt.Sprintf("%d tasks for %.4g records/s", to.Tasks, demand), Predicted: figures,
	}
	switch {
	case from != to:
		d.Reason = "grow"
		if o.Cost(to) < o.Cost(from) {
			d.Reason = "shrink"
		}
		d.Detail = fmt.Sprintf("from %d to %s", from.Tasks, d.Detail)
	case o.Pinned:
		d.Reason = "pinned"
	case demand < load.MinRate:
		d.Reason = "idle"
	case capacity < load.MinRate:
		d.Reason = "unmeasured"
	}
	if capacity >= load.MinRate {
		figures["utilization"] = min(demand/capacity, math.MaxFloat64)
		d.Detail += fmt.Sprintf(", about %.0f%% busy", 100*demand/capacity)
	}
	return d
}

// finite drops the figures that are unknown.
func finite(figures map[string]float64) map[string]float64 {
	maps.DeleteFunc(figures, func(_ string, x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	return figures
}
