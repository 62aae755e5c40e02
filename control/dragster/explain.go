package dragster

import (
	"fmt"
	"math"
	"slices"

	"github.com/streamopt/streamopt"
)

// A verdict is what a Decision is built from.
type verdict struct {
	reason reason
	limit  limit
}

// A reason says why the advice is what it is. Snapshots hold its number.
type reason int

const (
	start reason = iota
	steady
	watch
	warmUp
	catchUp
	waiting
	limited
	stuck
	void
	scaleUp
	scaleDown
	forced
	track
)

// moves reports whether r is a reason to change.
func (r reason) moves() bool { return r >= scaleUp }

var reasons = [...]struct{ word, detail string }{
	start:     {"start", "no snapshot has been seen yet"},
	steady:    {"steady", "the job keeps up, and no change would pay for its restart"},
	watch:     {"watch", "the load exceeds the capacity, but the lag is still low enough to see whether that lasts"},
	warmUp:    {"warm-up", "the job has restarted, and its figures have not settled"},
	catchUp:   {"catch-up", "the backlog should drain in time, and a restart would add to it"},
	waiting:   {"waiting", "a change would pay, but cannot be made now"},
	limited:   {"limited", "the job cannot keep up"},
	stuck:     {"stuck", "records wait at a source, but no operator is seen to be busy with them; more tasks will not help"},
	void:      {"void", "the last snapshot cannot be used"},
	scaleUp:   {"scale-up", "the lag would pass its limit, or not drain in time"},
	scaleDown: {"scale-down", "a cheaper configuration has sufficed for long enough to pay for a restart"},
	forced:    {"forced", "what runs is outside the bounds or the budget, or was rejected"},
	track:     {"track", "each operator tracks its target capacity"},
}

// A limit is what held a decision back. Snapshots hold its number.
type limit int

const (
	byNothing limit = iota
	byBudget
	byCeiling
	byPartitions
	byMaxTasks
	byPin
	byPrice
	byFreeze
	byChanges
	byIgnored
	byRejection
	byFunc
)

var limits = [...]struct{ word, detail string }{
	byBudget:     {"budget", "the budget does not cover the target"},
	byCeiling:    {"ceiling", "more tasks will not help: the last ones added no capacity"},
	byPartitions: {"partitions", "more tasks will not help: every partition has its own"},
	byMaxTasks:   {"max-tasks", "an operator is at its most tasks"},
	byPin:        {"pinned", "a pinned operator is too small"},
	byPrice:      {"restart-price", "a cheaper configuration would do at present"},
	byFreeze:     {"freeze", "a freeze window is open"},
	byChanges:    {"max-changes", "the limit on changes is reached"},
	byIgnored:    {"ignored", "the last proposal was not carried out"},
	byRejection:  {"rejected", "the configuration wanted was rejected"},
	byFunc:       {"func", "a throughput function gave no usable rate"},
}

// Decision explains the advice.
//
// The Reason for holding still is "start", "steady", "watch", "warm-up", "catch-up",
// "waiting", "limited", "stuck" or "void". That for a change is "scale-up", "scale-down", "forced"
// or, from a published method, "track". The Limit is "budget", "ceiling", "partitions",
// "max-tasks", "pinned", "restart-price", "freeze", "max-changes", "ignored", "rejected"
// or "func". Predicted holds the advice's "cost", the "restart" time and the longest
// "lag" in seconds, the "utilization" of the busiest operator under the advice, and the
// "shortfall" of a budget that is too small.
//
// There is a part for each operator, whose Reason is "grow", "shrink", "keep", "idle",
// "pinned" or "unmeasured". It predicts, as far as known, the advised "tasks" and those
// "running"; the "demand", "target" and "capacity" in records a second of input, with
// the capacity's relative "deviation"; the "utilization"; the "skew" of the busiest task
// over the mean; and a source's "lag".
func (c *Controller) Decision() streamopt.Decision {
	r, l := reasons[c.verdict.reason], limits[c.verdict.limit]
	d := streamopt.Decision{Reason: r.word, Detail: r.detail, Limit: l.word}
	if l.detail != "" {
		d.Detail += "; " + l.detail
	}
	if c.span == 0 || c.advice == nil {
		return d
	}
	d.Predicted = map[string]float64{"cost": c.Cost(c.advice), "restart": c.restartTime(), "lag": 0}
	g := c.learner.Graph()
	demand, err := c.demand(g, c.levels())
	targets, targetErr := c.demand(g, c.targets(c.levels()))
	if err != nil || targetErr != nil {
		return d
	}
	wanted, shares := c.size(targets, 1, c.caution())
	if shortfall := c.Cost(wanted) - c.budget; c.verdict.limit == byBudget && shortfall > 0 {
		d.Predicted["shortfall"] = shortfall
	}
	for i := range c.Ops {
		part := c.explain(i, demand[i], targets[i])
		if shares[i] < 1 {
			part.Limit = limits[c.shortage(i)].word
		} else if c.verdict.limit == byBudget && c.Ops[i].Cost(wanted[i]) > c.Ops[i].Cost(c.advice[i]) {
			part.Limit = l.word
		}
		for _, name := range [...]string{"lag", "utilization"} {
			d.Predicted[name] = max(d.Predicted[name], part.Predicted[name])
		}
		d.Parts = append(d.Parts, part)
	}
	return d
}

// explain returns the part of the decision that is about operator i.
func (c *Controller) explain(i int, demand, target float64) streamopt.Decision {
	o, curve, from, to := &c.Ops[i], &c.curves[i], c.running[i], c.advice[i]
	d := streamopt.Decision{
		Subject: o.Name, Reason: "keep",
		Detail:    fmt.Sprintf("%d tasks for %.4g records/s", to.Tasks, demand),
		Predicted: map[string]float64{"tasks": float64(to.Tasks), "running": float64(from.Tasks)},
	}
	switch {
	case from != to:
		if d.Reason = "grow"; o.Cost(to) < o.Cost(from) {
			d.Reason = "shrink"
		}
		d.Detail = fmt.Sprintf("from %d to %s", from.Tasks, d.Detail)
	case o.Pinned:
		d.Reason = "pinned"
	case demand < minRate:
		d.Reason = "idle"
	case !curve.known():
		d.Reason = "unmeasured"
	}
	figure := func(name string, value float64) {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			d.Predicted[name] = value
		}
	}
	figure("demand", demand)
	if c.published == nil {
		figure("target", target)
	}
	if curve.known() {
		capacity := curve.capacity(to)
		figure("capacity", capacity)
		figure("deviation", curve.predict(to).Deviation)
		figure("utilization", demand/capacity)
		d.Detail += fmt.Sprintf(", about %.0f%% busy", 100*demand/capacity)
	}
	if skew := c.traffic[i].skew; skew > 0 {
		figure("skew", skew)
	}
	if k := slices.Index(c.Sources, i); k >= 0 {
		figure("lag", c.loads[k].lag())
	}
	return d
}
