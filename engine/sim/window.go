package sim

import (
	"slices"
	"time"
)

// fire releases what the windows hold whose time has come by the start of a step.
func (o *observation) fire(start time.Duration) {
	for i := range o.nodes {
		window, t := o.nodes[i].Window, &o.tallies[i]
		if window == 0 || start/window == t.fired {
			continue
		}
		t.fired = start / window
		for _, e := range o.net.outputs[i] {
			o.released[e], o.held[e] = o.released[e]+o.held[e], 0
		}
	}
}

// flush passes on what the windows have released, for at most some seconds, and returns the seconds
// that it took. No source reads meanwhile.
func (o *observation) flush(most float64) (seconds float64, err error) {
	if !slices.ContainsFunc(o.released, func(records float64) bool { return records > 0 }) {
		return 0, nil
	}
	defer clear(o.net.emitted)
	clear(o.want)
	flow := func(seconds float64) error {
		for e, records := range o.released {
			o.net.emitted[e] = records / seconds
		}
		return o.net.propagate(o.want, o.net.in)
	}
	if err := flow(most); err != nil {
		return 0, err
	}
	slowest, needed := 0, 0.0 // in steps
	for i, in := range o.net.in {
		if in > needed*o.capacity[i] {
			slowest, needed = i, in/o.capacity[i]
		}
	}
	if needed == 0 { // too little to count
		clear(o.released)
		return 0, nil
	}
	if err := flow(needed * most); err != nil {
		return 0, err
	}
	clear(o.net.blocked)
	o.net.block(slowest)
	for e := range o.released {
		o.released[e] *= max(0, 1-1/needed)
	}
	seconds = min(needed, 1) * most
	o.account(seconds)
	return seconds, nil
}
