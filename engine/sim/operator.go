package sim

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// A Speed multiplies how fast work is done, by the time since the start and the
// whole configuration in force. It models a new release, or what further knobs
// in theta buy. It must not keep or change theta. Nil is always 1.
type Speed func(t time.Duration, theta []float64) float64

func (s Speed) at(t time.Duration, theta []float64) (float64, error) {
	if s == nil {
		return 1, nil
	}
	speed := s(t, theta)
	if err := check(field{"Speed", speed, 0, maxSpeed}); err != nil {
		return 0, fmt.Errorf("sim: at %v: %w", t, err)
	}
	return speed, nil
}

// An Operator says how fast a node of the graph is. With p tasks it takes in
//
//	min(Ceiling, Rate / (slowdown × share))
//
// records a second. The slowdown, 1 + Contention·(p−1) + Crosstalk·p·(p−1), is
// Gunther's universal scalability law. The share is the busiest task's: HotKey,
// and of the other records 1/p, or what its whole partitions hold.
type Operator struct {
	_ [0]func()

	// Rate is the records a second that a lone task takes in. It must be positive.
	Rate float64 `json:"rate"`
	// Contention, from 0 to 1, makes capacity level off as tasks are added.
	Contention float64 `json:"contention,omitempty"`
	// Crosstalk, from 0 to 1, makes capacity fall again.
	Crosstalk float64 `json:"crosstalk,omitempty"`
	// HotKey is the share of the records, from 0 to 1, that all go to one task.
	HotKey float64 `json:"hotKey,omitempty"`
	// Ceiling is the records a second that a lock or an outside service allows
	// all tasks together. Zero is no limit.
	Ceiling float64 `json:"ceiling,omitempty"`
	// MeterBias, from −1 to 1, is the relative error of the busy time near idle.
	// It fades towards saturation.
	MeterBias float64 `json:"meterBias,omitempty"`
	// Speed multiplies Rate. At 0 the operator is stuck.
	Speed Speed `json:"-"`
	// Cold multiplies Rate too, but by the time since the last restart: empty
	// caches, or code that is yet to be compiled.
	Cold Speed `json:"-"`
	// Window, if set, makes the operator hold its output and emit it once in
	// this time. The job reads nothing until that has been taken.
	Window time.Duration `json:"-"`
	// Meter says how the busy time misleads, beyond MeterBias.
	Meter Meter `json:"meter,omitempty"`
	// NoArrival and NoBacklog make a source report those figures as unknown.
	NoArrival bool `json:"noArrival,omitempty"`
	NoBacklog bool `json:"noBacklog,omitempty"`
	// Unreadable is the records in a source's reported backlog that no one can
	// read, such as expired ones or commit markers.
	Unreadable float64 `json:"unreadable,omitempty"`
	// Load, for a source, replaces the load of the job.
	Load Load `json:"-"`
}

func (o *Operator) check() error {
	const minRate = 1e-9
	if !slices.Contains([]Meter{"", NoMeter, AsyncMeter, PollingMeter}, o.Meter) {
		return fmt.Errorf("Meter is %q, want %q, %q, %q or none given", o.Meter, NoMeter, AsyncMeter, PollingMeter)
	}
	return check(
		timeField("Window", o.Window),
		field{"Unreadable", o.Unreadable, 0, maxRate},
		field{"Rate", o.Rate, minRate, maxRate},
		field{"Contention", o.Contention, 0, 1},
		field{"Crosstalk", o.Crosstalk, 0, 1},
		field{"HotKey", o.HotKey, 0, 1},
		field{"Ceiling", o.Ceiling, 0, maxRate},
		field{"MeterBias", o.MeterBias, -1, 1},
	)
}

// capacity returns the input rate that saturates the busiest task, and the one
// that would saturate them all if the records were spread evenly.
func (o *Operator) capacity(tasks float64, partitions int, speed float64) (busiest, even float64) {
	perTask := speed * o.Rate / (1 + o.Contention*(tasks-1) + o.Crosstalk*tasks*(tasks-1))
	busiest = perTask / (o.HotKey + (1-o.HotKey)*largestShare(tasks, partitions))
	even = perTask * tasks
	if o.Ceiling > 0 {
		return min(busiest, o.Ceiling), min(even, o.Ceiling)
	}
	return busiest, even
}

// largestShare returns the most of the work that falls to one worker, when
// partitions are dealt out whole. Without partitions it divides freely.
func largestShare(workers float64, partitions int) float64 {
	if partitions == 0 {
		return 1 / workers
	}
	return math.Ceil(float64(partitions)/workers) / float64(partitions)
}

// lognormal turns a standard normal draw into a factor of mean 1 whose
// logarithm has the given deviation.
func lognormal(deviation, z float64) float64 {
	return math.Exp(deviation*z - deviation*deviation/2)
}
