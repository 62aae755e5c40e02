// Package ablation runs Dragster's default method with one of its parts made useless, so that the
// experiments can measure what each buys.
package ablation

import (
	"math"

	"github.com/streamopt/streamopt/internal/planner"
)

// An Ablation is a tuning in which one part does nothing.
type Ablation struct {
	Part   string
	Tuning planner.Tuning
}

// All lists the ablations.
func All() []Ablation {
	without := func(part string, edit func(*planner.Tuning)) Ablation {
		a := Ablation{part, planner.Tuned()}
		edit(&a.Tuning)
		return a
	}
	return []Ablation{
		without("daily pattern", func(t *planner.Tuning) { t.Days = 0 }),
		without("trend", func(t *planner.Tuning) { t.TrendTime = 0 }),
		without("bursts", func(t *planner.Tuning) { t.BurstCycle = 0 }),
		without("pauses", func(t *planner.Tuning) { t.PauseCycle = 0 }),
		without("forecast margin", func(t *planner.Tuning) { t.Margin = 0 }),
		without("caution", func(t *planner.Tuning) { t.Caution = 0 }),
		without("patience", func(t *planner.Tuning) { t.Patience = 0 }),
		without("change detection", func(t *planner.Tuning) { t.Alarm = math.Inf(1) }),
		without("warm-up", func(t *planner.Tuning) { t.WarmUp = 0 }),
		without("ceiling", func(t *planner.Tuning) { t.Retry = 0 }),
		without("setback", func(t *planner.Tuning) { t.Setback = 0 }),
		without("multiplier", func(t *planner.Tuning) { t.MultiplierStep = 0 }),
	}
}
