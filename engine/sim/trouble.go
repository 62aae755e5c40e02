package sim

import (
	"math"
	"time"
)

// A Meter is a way in which an operator's busy time misleads.
type Meter string

// The meters. The zero value shows the time at work.
const (
	// NoMeter reports no busy time and no back pressure, like a Kafka consumer group.
	NoMeter Meter = "none"
	// AsyncMeter reads nearly idle until the operator is full, as its calls run in the background.
	AsyncMeter Meter = "async"
	// PollingMeter counts waiting for records as work.
	PollingMeter Meter = "polling"
)

// asyncShare is the share of an asynchronous call that keeps its task busy.
const asyncShare = 0.05

// shown returns the busy share that m shows for a step, given the true one and that under back pressure.
func (m Meter) shown(busy, blocked float64) float64 {
	switch {
	case m == NoMeter:
		return math.NaN()
	case m == PollingMeter:
		return 1 - blocked
	case m == AsyncMeter && busy < 1-tolerance:
		return asyncShare * busy
	}
	return busy
}

// Bursts returns a load that has one rate for some length of time at the start of every period, as
// from a cron job, and another for the rest. Without a positive period there is no burst.
func Bursts(base, burst float64, period, length time.Duration) Load {
	return func(t time.Duration) float64 {
		if period > 0 && t%period < length {
			return burst
		}
		return base
	}
}

// Checkpoints returns a speed that is zero for some length of time at the start of every period.
// The operator looks busy meanwhile.
func Checkpoints(period, length time.Duration) Speed {
	speed := Bursts(1, 0, period, length)
	return func(t time.Duration, _ []float64) float64 { return speed(t) }
}

// Warming returns a speed for [Operator.Cold] that rises evenly from some share to 1.
func Warming(from float64, over time.Duration) Speed {
	speed := Ramp(from, 1, over)
	return func(t time.Duration, _ []float64) float64 { return speed(t) }
}
