// Package load follows the records that arrive at a source, and forecasts them.
//
// Rates are in records a second, and times in seconds. Only the Observe, Skip and Set methods
// change anything.
package load

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

// Bounds on the figures. Snapshots rely on them, so neither may shrink.
const (
	// MaxRate bounds a rate or a backlog.
	MaxRate = 1e18
	// MaxSeconds bounds a time: about 30,000 years.
	MaxSeconds = 1e12
)

// MinRate is as good as none. It keeps ratios finite.
const MinRate = 1e-9

// Config says what a [Model] is for.
type Config struct {
	// MaxWait is the time for which a record may wait.
	MaxWait float64
	// Cycle is the longest period of bursts that are to be ridden out, not followed. Zero
	// looks for none.
	Cycle float64
	// TrendTime is the time over which a trend is taken to fade. Zero follows none.
	TrendTime float64
	// Days is the number of earlier days that the pattern keeps, up to [MaxDays].
	Days int
}

// A Model is what is known of the arrivals at one source. The zero value has seen nothing.
type Model struct {
	filter   filter
	history  history
	pattern  pattern
	expected []Period
}

// Resume returns a model that starts from a level and a trend that were estimated elsewhere,
// from so many samples of a relative variance.
func Resume(level, trend, variance float64, samples int) Model {
	return Model{filter: filter{level: level, trend: trend, variance: variance, samples: samples}}
}

// Observe takes the mean rate of the seconds that have just passed.
func (m *Model) Observe(rate, seconds float64, cfg Config) {
	rate = min(rate, MaxRate)
	m.filter.add(rate, seconds)
	m.history.add(rate, seconds, cfg)
	if b, ok := m.history.bursts(cfg); ok {
		rate = b.need
	}
	m.pattern.add(rate, seconds, cfg.Days)
	m.expected = Age(m.expected, seconds)
}

// Skip lets seconds pass in which the rate was not seen.
func (m *Model) Skip(seconds float64, cfg Config) {
	m.pattern.add(math.NaN(), seconds, cfg.Days)
	m.expected = Age(m.expected, seconds)
}

// SetExpected replaces the rates that the caller expects.
func (m *Model) SetExpected(periods []Period) { m.expected = periods }

// Expected returns the rates that the caller expects. They must not be changed.
func (m *Model) Expected() []Period { return m.expected }

// Known reports whether any rate has been observed.
func (m *Model) Known() bool { return m.filter.samples > 0 }

// Lag returns the age of the oldest of so many waiting records.
func (m *Model) Lag(backlog float64) float64 { return m.history.age(backlog, m.filter.level) }

// An Outlook is a model's view of the present and the future. It is valid until the model changes.
type Outlook struct {
	// Level is the mean rate now: over the last few samples or, if the load comes in bursts,
	// over their cycle.
	Level float64
	// Burst is the least capacity that would have kept the recent bursts within MaxWait, and
	// Recurring that for those which came again and again. Both are 0 if none recur.
	Burst, Recurring float64
	// Deviation is the relative uncertainty of the level or, if there are bursts, of their need.
	Deviation float64

	growth, trendTime float64
	model             *Model
}

// Outlook returns the view from now, given the time between samples.
func (m *Model) Outlook(span float64, cfg Config) Outlook {
	if b, ok := m.history.bursts(cfg); ok {
		// The need is that of the largest burst in a few cycles. How much chance there is in it shows
		// only once all of those have passed.
		_, deviation := m.pattern.predict(b.need, recurrences*cfg.Cycle)
		return Outlook{Level: min(b.mean, MaxRate), Burst: min(b.need, MaxRate), Recurring: b.recurring, Deviation: min(1, deviation/b.need), model: m}
	}
	return Outlook{Level: m.filter.level, Deviation: m.filter.deviation(), growth: m.filter.growth(span), trendTime: cfg.TrendTime, model: m}
}

// Forecast returns the capacity that the load will need some seconds ahead, and the typical
// error of that. For a load without bursts it is the rate.
func (o Outlook) Forecast(ahead float64) (need, deviation float64) {
	now := max(o.Level, o.Burst)
	need, deviation = o.model.pattern.predict(now, ahead)
	if o.trendTime > 0 { // the pattern holds the trend, as far as it is leaned on
		need += (1 - o.Predictability()) * now * o.growth * o.trendTime * -math.Expm1(-ahead/o.trendTime)
	}
	return min(max(need, 0), MaxRate), max(deviation, o.Deviation*now)
}

// Peak returns the highest forecast between two times, with a margin of so many typical errors.
func (o Outlook) Peak(from, to, margin float64) (peak float64) {
	for at := from; ; at += binSeconds {
		need, deviation := o.Forecast(min(at, to))
		peak = max(peak, need+margin*deviation)
		if at >= min(to, from+dayBins*binSeconds) {
			return peak
		}
	}
}

// Predictability returns how far the forecast leans on earlier days, from 0 to 1.
func (o Outlook) Predictability() float64 { return o.model.pattern.weight() }

// Expected returns the highest rate that the caller expects between two times, or 0.
func (o Outlook) Expected(from, to float64) (rate float64) {
	for _, p := range o.model.expected {
		if p.From <= to && p.To > from {
			rate = max(rate, p.Rate)
		}
	}
	return rate
}

// Fields moves the model to or from a snapshot.
func (m *Model) Fields(c *state.Codec) {
	m.filter.fields(c)
	m.history.fields(c)
	m.pattern.fields(c)
	PeriodFields(c, &m.expected)
}

// MaxPeriods bounds a list of periods. Snapshots rely on it.
const MaxPeriods = 1000

// A Period is a stretch of time to come, with a rate where one applies.
type Period struct{ From, To, Rate float64 }

// Age returns the periods that are left after some seconds.
func Age(periods []Period, seconds float64) []Period {
	periods = slices.Clone(periods)
	for i := range periods {
		periods[i].From, periods[i].To = max(0, periods[i].From-seconds), periods[i].To-seconds
	}
	return slices.DeleteFunc(periods, func(p Period) bool { return p.To <= 0 })
}

// PeriodFields moves periods to or from a snapshot.
func PeriodFields(c *state.Codec, periods *[]Period) {
	state.Slice(c, periods, MaxPeriods, func(p *Period) {
		c.Range(&p.From, 0, MaxSeconds)
		c.Range(&p.To, 0, MaxSeconds)
		c.Range(&p.Rate, 0, MaxRate)
	})
}
