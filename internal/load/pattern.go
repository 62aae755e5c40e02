package load

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

// The pattern keeps the mean load of every ten minutes. Snapshots rely on both figures.
const (
	binSeconds = 600
	// MaxDays bounds the days that a pattern keeps.
	MaxDays = 60
)

const (
	dayBins = 24 * 3600 / binSeconds
	week    = 7 // days
	// Horizon is how far ahead forecasts are checked: far enough to see from one peak of a day
	// to the rise of the next.
	Horizon = 16 * 3600
	// likenessBins is the recent past by which earlier days are compared with today: six hours.
	likenessBins = 36
	// closeEnough is the relative distance within which days count as equally alike.
	closeEnough = 0.03
	// unseen marks a bin in which the load was not observed.
	unseen = -1
)

// leads are the numbers of bins ahead for which forecasts are checked. Others are interpolated.
var leads = [...]int{1, 3, 6, 12, 24, 48, Horizon / binSeconds}

// A pattern forecasts a load from earlier days that were like today. How far to lean on them,
// and not on the present level, it learns for each lead from the errors it would have made.
type pattern struct {
	bins []float32 // oldest first
	// The bin that is being filled: the seconds gone, those observed, and the records in those.
	elapsed, observed, records float64
	blends                     [len(leads)]blend

	// Derived from the bins.
	today analogue
}

// add lets some seconds pass at a rate, which is NaN if it was not seen.
func (p *pattern) add(rate, seconds float64, days int) {
	if limit := float64(days+1) * dayBins * binSeconds; seconds > limit { // all is outdated
		seconds = limit + math.Mod(seconds, binSeconds)
	}
	for seconds > 0 {
		part := min(seconds, binSeconds-p.elapsed)
		p.elapsed, seconds = p.elapsed+part, seconds-part
		if !math.IsNaN(rate) {
			p.observed, p.records = p.observed+part, p.records+rate*part
		}
		if p.elapsed >= binSeconds {
			p.closeBin(days)
		}
	}
}

func (p *pattern) closeBin(days int) {
	mean := float32(unseen)
	if p.observed > 0 {
		mean = float32(p.records / p.observed)
	}
	p.bins = append(p.bins, mean)
	p.bins = p.bins[max(0, len(p.bins)-days*dayBins-likenessBins):]
	p.elapsed, p.observed, p.records = 0, 0, 0
	for i, lead := range leads {
		if then := len(p.bins) - lead; then > 0 && mean != unseen && p.bins[then-1] != unseen {
			past := newAnalogue(p.bins[:then])
			p.blends[i].learn(past.hints(float64(p.bins[then-1]), 0, float64(lead)), float64(mean))
		}
	}
	p.today = newAnalogue(p.bins)
}

// predict returns the load some seconds ahead and its typical error, given the load now.
func (p *pattern) predict(now, ahead float64) (load, deviation float64) {
	// The last bin stands for its middle.
	offset := 0.5 + p.elapsed/binSeconds
	h := p.today.hints(now, offset, offset+math.Mod(ahead/binSeconds, week*dayBins))

	lead := min(ahead, Horizon) / binSeconds
	i, _ := slices.BinarySearch(leads[:], int(math.Ceil(lead)))
	before, from := blend{}, 0.0 // no time ahead, the present is right
	if i > 0 {
		before, from = p.blends[i-1], float64(leads[i-1])
	}
	share := (lead - from) / (float64(leads[i]) - from)
	load = (1-share)*before.predict(h) + share*p.blends[i].predict(h)
	return load, h.scale * ((1-share)*before.deviation + share*p.blends[i].deviation)
}

// weight returns how much of the change that earlier days foretell for the next two hours is believed.
func (p *pattern) weight() float64 { return p.blends[len(leads)/2].weights[0] }

func (p *pattern) fields(c *state.Codec) {
	state.Slice(c, &p.bins, (MaxDays+1)*dayBins, func(mean *float32) {
		c.Float32(mean, unseen, 2*MaxRate)
		if *mean < 0 && *mean != unseen {
			c.Failf("a load is %v", *mean)
		}
	})
	c.Range(&p.elapsed, 0, binSeconds)
	c.Range(&p.observed, 0, 2*binSeconds)
	c.Range(&p.records, 0, 2*MaxRate*p.observed)
	if c.Reading() && c.OK() {
		p.today = newAnalogue(p.bins)
	}
	for i := range p.blends {
		p.blends[i].fields(c)
	}
}

// An analogue is a weighted mean of the days before the end of some bins.
type analogue struct {
	bins    []float32
	weights []float64 // of yesterday, the day before, and so on
	mean    float64   // of the last likenessBins, or NaN
}

// newAnalogue weighs each earlier day by how like the last hours it was.
func newAnalogue(bins []float32) analogue {
	a := analogue{bins: bins}
	recent := bins[max(0, len(bins)-likenessBins):]
	var sum, count float64
	for _, mean := range recent {
		if mean != unseen {
			sum, count = sum+float64(mean), count+1
		}
	}
	a.mean = sum / count
	for days := 1; days*dayBins < len(bins)+leads[len(leads)-1]; days++ {
		var apart, total float64
		for i, mean := range recent {
			if at := len(bins) - len(recent) + i - days*dayBins; at >= 0 && mean != unseen && bins[at] != unseen {
				apart, total = apart+math.Abs(float64(mean-bins[at])), total+float64(mean+bins[at])/2
			}
		}
		distance := closeEnough + (apart+MinRate)/(total+MinRate)
		a.weights = append(a.weights, 1/(distance*distance))
	}
	return a
}

// at returns the load so many bins after the last on the days that lie a multiple of some period
// back, or NaN if none was seen.
func (a analogue) at(ahead float64, period int) float64 {
	whole, part := math.Modf(ahead)
	var sum, total float64
	for days := period; days <= len(a.weights); days += period {
		weight := a.weights[days-1]
		if i := len(a.bins) - 1 + int(whole) - days*dayBins; i >= 0 && i+1 < len(a.bins) && a.bins[i] != unseen && a.bins[i+1] != unseen {
			sum, total = sum+weight*((1-part)*float64(a.bins[i])+part*float64(a.bins[i+1])), total+weight
		}
	}
	return sum / total
}

// hints returns what foretells the load at one time from the load at another, both in bins after the last.
func (a analogue) hints(now, from, to float64) hints {
	h := hints{now: now, scale: max(now, MinRate)}
	if usual, later := a.at(from, 1), a.at(to, 1); !math.IsNaN(usual + later) {
		h.shifts[0], h.shifts[1], h.scale = later-usual, usual-now, max(h.scale, later)
	}
	if weekly := a.at(to, week) - a.at(from, week); !math.IsNaN(weekly) {
		h.shifts[3] = weekly - h.shifts[0]
	}
	if a.mean > 0 {
		h.shifts[2] = a.mean - now
	}
	return h
}
