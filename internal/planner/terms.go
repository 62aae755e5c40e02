package planner

import (
	"cmp"

	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
)

// A Goal is what the owner of a job asks for. The fields are those of dragster.Config, and but for
// MaxLag they may be zero as there.
type Goal struct {
	MaxLag, CatchUp, Headroom, RestartPrice, ScaleDownDelay float64
}

const (
	// CatchUpLags is the default time to catch up, in lag limits. A full backlog then takes 7% more capacity.
	CatchUpLags = 15
	// defaultHeadroom covers the noise of a real engine from one snapshot to the next.
	defaultHeadroom = 0.04
)

func (g Goal) withDefaults() Goal {
	g.CatchUp, g.Headroom = cmp.Or(g.CatchUp, CatchUpLags*g.MaxLag), cmp.Or(g.Headroom, defaultHeadroom)
	return g
}

// Tuning holds the values that the planner's parts are made with. Times are in prices of a restart.
type Tuning struct {
	// Days is the number of earlier days that a forecast draws on.
	Days int
	// TrendTime is the time over which a trend fades.
	TrendTime float64
	// BurstCycle is the longest cycle of bursts that is ridden out. Following a shorter one would
	// cost more in restarts than it saves.
	BurstCycle float64
	// PauseCycle is the longest cycle of stalls and windows to look for, in lag limits.
	PauseCycle float64
	// Margin is the number of typical errors of the forecast, and Caution that of standard
	// deviations of a capacity, that a plan allows for. More is not needed, as the lag limit leaves
	// time to correct a near miss.
	Margin, Caution float64
	// Patience is the waste after which a fall of the load that no pattern foretold is believed.
	Patience float64
	// Alarm is the evidence, in outliers in a row, beyond which an operator's speed has changed.
	Alarm float64
	// WarmUp is the longest warm-up to look for, in restart times.
	WarmUp float64
	// Retry is the first wait before growth that gained nothing is tried again.
	Retry float64
	// Setback is the first time for which a scale-down that failed unexplained is remembered.
	Setback float64
	// MultiplierStep is the share by which each change raises a price that is not stated.
	MultiplierStep float64
}

// Tuned returns the values in use.
func Tuned() Tuning {
	return Tuning{
		Days:           15, // two of each weekday
		TrendTime:      6,
		BurstCycle:     15,
		PauseCycle:     100,
		Margin:         0.4,
		Caution:        0.75,
		Patience:       0.7,
		Alarm:          2.3, // a passing stall spoils two samples at the most
		WarmUp:         100,
		Retry:          20, // the two restarts of a vain try then cost a tenth of the wait
		Setback:        100,
		MultiplierStep: 0.25,
	}
}

const (
	// restartsPerPrice is the price of a restart, where none is stated, in restart times.
	restartsPerPrice = 20
	// The multiplier raises that price by up to maxMultiplier times itself, while changes come more
	// often than one in pricesPerChange prices.
	maxMultiplier, pricesPerChange = 4, 24
	// longestCycle bounds the cycles that are looked for: a little over two hours. Slower swings are
	// left to the daily pattern.
	longestCycle = 8100
	// A recurring burst or pause may use waitShare of the lag limit. A restart is timed to leave the
	// lag within safeShare of it, or if it is too slow for that, comes at leastShare.
	waitShare, safeShare, leastShare = 0.9, 0.75, 0.2
	// burstSlack is the share by which a burst may exceed the capacity that runs: about half of what
	// waitShare leaves of the limit.
	burstSlack = (1 - waitShare) / 2
	// longestStay bounds the time for which a change is put off. With more, a falling load is followed
	// in too many steps.
	longestStay = 1200
)

// terms are the goal and the tuning, and the times that follow from them and from what has been
// learned of restarts.
type terms struct {
	goal   Goal
	tuning Tuning
	// downtime is the work that a restart loses, its warm-up included.
	downtime float64
	// price is what a restart is worth, in seconds of running the job, and basePrice that without
	// the multiplier.
	price, basePrice float64
	// tolerance is the lag from which a job that is not catching up must change. Waiting until then
	// lets a spike pass and the estimates sharpen.
	tolerance float64
	// leastStay is the time for which a change that is not made now is put off.
	leastStay  float64
	pauseCycle float64
	load       load.Config
	capacity   capacity.Config
}

func (p *Planner) terms(s method.Situation) terms {
	goal, tuning := p.goal, p.tuning
	t := terms{goal: goal, tuning: tuning, downtime: s.Restart + min(p.capacities.WarmUpLoss(), goal.MaxLag), pauseCycle: min(tuning.PauseCycle*goal.MaxLag, longestCycle)}
	// Even a free restart costs a snapshot's worth of knowledge.
	t.basePrice = cmp.Or(goal.RestartPrice, max(restartsPerPrice*t.downtime, 2*s.Span))
	t.price = cmp.Or(goal.RestartPrice, t.basePrice*(1+p.multiplier.Multipliers()[0]))
	t.tolerance = min(max(safeShare*goal.MaxLag-t.downtime, leastShare*goal.MaxLag), t.basePrice/4)
	t.leastStay = min(t.price, longestStay)
	t.load = load.Config{
		MaxWait: waitShare * goal.MaxLag, Cycle: min(tuning.BurstCycle*t.basePrice, longestCycle),
		TrendTime: min(tuning.TrendTime*t.basePrice, longestCycle), Days: tuning.Days,
	}
	t.capacity = capacity.Config{Alarm: tuning.Alarm, LongestWarmUp: min(tuning.WarmUp*s.Restart, longestCycle), Retry: tuning.Retry * t.basePrice}
	return t
}
