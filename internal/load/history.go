package load

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

const (
	// CycleBins is the number of bins that resolve the longest cycle. A shorter sample is merged
	// with the next.
	CycleBins = 140
	// recurrences is the number of windows in a row in which bursts must show to count.
	recurrences = 3
	// swing is the share of its peak by which the load, averaged over the time that a record may
	// wait, must both rise and fall within a window for that to hold a burst.
	swing = 1.0 / 3
)

// Windows returns the lengths of time in which to look for something that recurs, the longest
// first. The shorter ones find a short cycle sooner.
func Windows(cycle float64) [4]float64 {
	return [...]float64{cycle, cycle / 2, cycle / 4, cycle / 8}
}

// A bin holds the arrivals of a stretch of time.
type bin struct {
	seconds, rate float32
	// need is the least capacity that would have read the bin's last record within MaxWait.
	need float32
	// smooth is the mean rate over the MaxWait up to the bin's end.
	smooth float32
}

// A history holds the arrivals of the last few cycles, oldest first.
type history []bin

func (h *history) add(rate, seconds float64, cfg Config) {
	if n := len(*h); n > 0 && float64((*h)[n-1].seconds) < max(cfg.Cycle, cfg.MaxWait)/CycleBins {
		last := (*h)[n-1]
		total := seconds + float64(last.seconds)
		rate, seconds = (rate*seconds+float64(last.rate)*float64(last.seconds))/total, total
		*h = (*h)[:n-1]
	} else if n > recurrences*CycleBins {
		*h = slices.Delete(*h, 0, 1)
	}
	*h = append(*h, bin{seconds: float32(min(seconds, MaxSeconds)), rate: float32(rate)})

	// A queue that is served at c reads the last record in time if, for every earlier moment,
	// what has arrived since is at most c times that time plus the wait.
	last, records, elapsed := &(*h)[len(*h)-1], 0.0, 0.0
	for _, b := range slices.Backward(*h) {
		records, elapsed = records+float64(b.rate)*float64(b.seconds), elapsed+float64(b.seconds)
		last.need = max(last.need, float32(records/(elapsed+cfg.MaxWait)))
		if elapsed-float64(b.seconds) < cfg.MaxWait {
			last.smooth = float32(records / elapsed)
		} else if elapsed > cfg.Cycle {
			break
		}
	}
}

// age returns for how long the last so many records have been arriving. Before the history
// they are taken to have come at its mean rate, and without a history at the given one.
func (h history) age(records, rate float64) float64 {
	seen, elapsed := 0.0, 0.0
	for _, b := range slices.Backward(h) {
		count := float64(b.rate) * float64(b.seconds)
		if records > 0 && seen+count >= records {
			return elapsed + (records-seen)/float64(b.rate)
		}
		seen, elapsed = seen+count, elapsed+float64(b.seconds)
	}
	if seen > 0 {
		rate = seen / elapsed
	}
	return min(records/max(rate, MinRate), MaxSeconds)
}

// A burstiness describes a load, or one window of it, that comes in bursts.
type burstiness struct {
	mean float64 // rate
	need float64 // the least capacity that keeps every record within MaxWait
	// recurring is the need that every window has had.
	recurring float64
}

// bursts describes the bursts that recur, if there are any.
func (h history) bursts(cfg Config) (burstiness, bool) {
	for _, length := range Windows(cfg.Cycle) {
		if b, ok := h.recurring(length); ok {
			// What is arriving now counts too, unless it has already ebbed.
			lasting := float32(math.MaxFloat32)
			for _, recent := range h[len(h)-recurrences:] {
				lasting = min(lasting, recent.rate)
			}
			b.recurring = max(b.recurring, b.mean, float64(min(lasting, h[len(h)-1].need)))
			b.need = max(b.need, b.recurring)
			return b, true
		}
	}
	return burstiness{}, false
}

// recurring describes the last windows of some length, with the mean of the latest. It returns
// false unless each held a burst.
func (h history) recurring(length float64) (latest burstiness, ok bool) {
	for i := range recurrences {
		var b burstiness
		b, h, ok = h.window(length)
		if !ok {
			return burstiness{}, false
		}
		if i == 0 {
			latest = burstiness{mean: b.mean, recurring: b.need}
		}
		// Bursts move with the load. A mean that differs by less than a swing may only have
		// caught one burst fewer.
		growth := latest.mean / b.mean
		latest.recurring = min(latest.recurring, b.need*max(1, growth))
		latest.need = max(latest.need, b.need*min(1, growth/(1-swing)))
	}
	return latest, true
}

// window describes the last window of some length, and returns what precedes it. It returns false
// if there is no whole window, or it holds no burst.
func (h history) window(length float64) (w burstiness, earlier history, ok bool) {
	var seconds, records float64
	var high, rise, fall float32
	low := float32(math.MaxFloat32)
	for ; len(h) > 0 && seconds < length; h = h[:len(h)-1] {
		b := h[len(h)-1]
		seconds, records = seconds+float64(b.seconds), records+float64(b.rate)*float64(b.seconds)
		w.need = max(w.need, float64(b.need))
		low, high = min(low, b.smooth), max(high, b.smooth)
		rise, fall = max(rise, high-b.smooth), max(fall, b.smooth-low)
	}
	w.mean = records / seconds
	return w, h, seconds >= length && records > 0 && min(rise, fall) > swing*high
}

func (h *history) fields(c *state.Codec) {
	const maxBins = 10_000
	state.Slice(c, (*[]bin)(h), maxBins, func(b *bin) {
		c.Float32(&b.seconds, math.SmallestNonzeroFloat32, MaxSeconds)
		for _, rate := range [...]*float32{&b.rate, &b.need, &b.smooth} {
			c.Float32(rate, 0, 2*MaxRate)
		}
	})
}
