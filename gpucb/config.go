package gpucb

import "github.com/streamopt/streamopt"

// Config holds the settings of [New] and [NewLive]. The zero value needs no tuning.
type Config struct {
	_ [0]func()

	// Seed fixes every random choice.
	Seed uint64
	// Start is the configuration to measure while there are no readings. It must be one that may be
	// proposed. Nil is the middle of the space.
	Start []float64
	// Rules are relations between parameters. What they forbid is never proposed.
	Rules []streamopt.Rule
	// Candidates, if not nil, are the only configurations that may be proposed: up to 1,048,576 legal
	// ones, with 16,777,216 values in all.
	Candidates [][]float64
	// Beta, if set, makes the search the textbook GP-UCB: after the first, proposal t is where
	// μ − √β(t)·σ is lowest. The schedules of [Srinivas] carry a guarantee. Nil suits budgets of tens
	// of measurements: it explores less, begins with a spread of points and repeats doubtful readings.
	Beta Schedule
	// ChangeCost is the charge for leaving the running configuration, in units of the cost: the
	// optimizer moves only if it can hope to gain more, once it has seen three configurations.
	// Zero means that changes are free.
	ChangeCost float64
	// HalfLife is the number of measurements, at least 1, over which a reading loses half its weight.
	// Set it for a system that drifts. Zero keeps readings until a sudden change is seen.
	HalfLife float64
	// Memory is the number of configurations remembered, from 16 to 2,000. A step takes time in
	// proportion to between its square and its cube. Zero means 128.
	Memory int

	// Limits are the constraints on measured values, at most 32. They need NewLive.
	Limits []Limit
	// Risk, if positive, makes exploration safe: the search spreads from Start, which must be known
	// to keep the Limits, and aims to break one in at most this share of measurements, such as 0.05.
	// It is at most 0.5. Zero explores freely, and holds only Best to the Limits.
	Risk float64
	// Objectives are further measured values, at most 7, to trade against the cost. The search then
	// maps the whole trade-off, which [Live.Front] returns. They need NewLive.
	Objectives []Objective
	// Context lists the conditions that affect a measurement but cannot be chosen, such as load,
	// with their usual ranges. It needs NewLive.
	Context streamopt.Space
}

// A Limit is a constraint on a measured value. [AtMost] and [AtLeast] make one.
type Limit struct {
	_     [0]func()
	name  string
	bound float64
	sign  float64 // of value − bound, where the limit is broken
}

// AtMost requires the named value to stay at or below bound.
func AtMost(name string, bound float64) Limit { return Limit{name: name, bound: bound, sign: 1} }

// AtLeast requires the named value to stay at or above bound.
func AtLeast(name string, bound float64) Limit { return Limit{name: name, bound: bound, sign: -1} }

// Holds reports whether value keeps the limit.
func (l Limit) Holds(value float64) bool { return l.sign*(value-l.bound) <= 0 }

// An Objective is a measured value to trade against the cost. [Minimize] and [Maximize] make one.
type Objective struct {
	_    [0]func()
	name string
	sign float64 // turns the value into one to minimise
}

// Minimize asks for a low value.
func Minimize(name string) Objective { return Objective{name: name, sign: 1} }

// Maximize asks for a high value.
func Maximize(name string) Objective { return Objective{name: name, sign: -1} }
