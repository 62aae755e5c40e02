package dragster

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/streamopt/streamopt/internal/layout"
)

// Limits on what the caller may schedule.
const (
	maxFreezes   = 1000
	maxForecasts = 1000 // for one source
)

// A period is a stretch of time in seconds from the end of the last snapshot. That of
// a forecast has a rate.
type period struct{ from, to, rate float64 }

// age returns the periods that are left after dt seconds.
func age(periods []period, dt float64) []period {
	for i := range periods {
		periods[i].from, periods[i].to = max(0, periods[i].from-dt), periods[i].to-dt
	}
	return slices.DeleteFunc(periods, func(p period) bool { return p.to <= 0 })
}

// A Window is a stretch of time to come, counted from the end of the last snapshot.
type Window struct {
	_ [0]func()

	From, To time.Duration
}

func (w Window) period() (period, error) {
	if w.From < 0 || w.To <= w.From {
		return period{}, fmt.Errorf("has From %v and To %v, want 0 ≤ From < To", w.From, w.To)
	}
	return period{from: w.From.Seconds(), to: w.To.Seconds()}, nil
}

// A Forecast is the load that a source will be offered during a window.
type Forecast struct {
	Window
	// Rate is in records a second.
	Rate float64
}

// SetBudget replaces the budget, as when the cluster grows or shrinks. Zero is no
// limit. A proposal that no longer fits changes at once. The new budget is saved in
// snapshots, and lasts until Config.Budget is edited.
func (c *Controller) SetBudget(budget float64) error {
	if err := checkBudget(c.Layout, budget); err != nil {
		return fmt.Errorf("dragster: the budget %w", err)
	}
	c.budget = budget
	c.reconsider()
	return nil
}

func checkBudget(l *layout.Layout, budget float64) error {
	if least := l.Cheapest(); !(budget >= 0) || math.IsInf(budget, 0) || !l.Fits(least, budget) {
		return fmt.Errorf("is %v, want 0 or a finite number from %v, the cost of the cheapest configuration", budget, l.Cost(least))
	}
	return nil
}

// reconsider replaces advice that new bounds or a new budget have made illegal.
func (c *Controller) reconsider() {
	switch {
	case c.advice == nil || c.span == 0:
		c.hold(c.verdict)
	case c.isLegal(c.advice):
	case c.isLegal(c.running): // the next snapshot decides anew
		c.hold(verdict{reason: waiting, limit: byBudget})
	default:
		c.resize(c.learner.Graph())
	}
}

// SetFreezes replaces the windows in which nothing may change, up to 1,000. Only a
// bound, the budget or a rejection overrides them. A window that is open withdraws the
// proposal at once.
func (c *Controller) SetFreezes(windows ...Window) error {
	if len(windows) > maxFreezes {
		return fmt.Errorf("dragster: %d freeze windows exceed the limit of %d", len(windows), maxFreezes)
	}
	freezes := make([]period, len(windows))
	for i, w := range windows {
		var err error
		if freezes[i], err = w.period(); err != nil {
			return fmt.Errorf("dragster: freeze window %d %w", i, err)
		}
	}
	if c.timers.freezes = freezes; c.timers.frozen() && c.verdict.reason.moves() && c.verdict.reason != forced {
		c.hold(verdict{reason: waiting, limit: byFreeze})
	}
	return nil
}

// SetForecast replaces the forecast for a source, of up to 1,000 loads. From the next
// Tell on, the job grows just before a load that it could not carry, and does not
// shrink shortly before one. A forecast below the measured load has no effect.
func (c *Controller) SetForecast(source string, loads ...Forecast) error {
	at := slices.Index(c.Sources, c.graph.Index(source))
	if at < 0 {
		return fmt.Errorf("dragster: the forecast is for %q, which is not a source of the graph", source)
	}
	if len(loads) > maxForecasts {
		return fmt.Errorf("dragster: a forecast of %d loads exceeds the limit of %d", len(loads), maxForecasts)
	}
	forecast := make([]period, len(loads))
	for i, l := range loads {
		var err error
		if forecast[i], err = l.period(); err != nil {
			return fmt.Errorf("dragster: load %d of the forecast %w", i, err)
		}
		if !(l.Rate >= 0 && l.Rate <= maxRate) {
			return fmt.Errorf("dragster: load %d of the forecast has Rate %v, want 0 to %v", i, l.Rate, maxRate)
		}
		forecast[i].rate = l.Rate
	}
	c.loads[at].forecast = forecast
	return nil
}

// foreseen returns the highest rate forecast for the next so many seconds, or 0.
func (l *load) foreseen(seconds float64) (rate float64) {
	for _, p := range l.forecast {
		if p.from <= seconds {
			rate = max(rate, p.rate)
		}
	}
	return rate
}
