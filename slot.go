package streamopt

import (
	"context"
	"slices"
)

type slotKey struct{}

// Slot returns which of Settings.Parallel copies of the system a [Measure] should use, from 0,
// given the context that [Run] passed it. A slot has one measurement at a time, and a
// configuration that is measured again stays in its slot. For any other context it returns 0.
func Slot(ctx context.Context) int {
	slot, _ := ctx.Value(slotKey{}).(int)
	return slot
}

// A slot is one copy of the system under a run.
type slot struct {
	busy     bool
	theta    []float64 // the configuration being measured, or else the last one
	measured []float64 // the last configuration whose measurement has ended, in canonical form
	misses   int       // in a row
}

type slots []slot

func (s slots) busy() (n int) {
	for _, at := range s {
		if at.busy {
			n++
		}
	}
	return n
}

// assign returns for each trial the idle slot to start it in, or −1 if it is under way already or
// there is no room. It assigns at most limit trials, and changes as few slots' configurations as it can.
func (s slots) assign(trials [][]float64, limit int) []int {
	taken := make([]bool, len(s))
	take := func(suits func(slot) bool) int {
		for i, at := range s {
			if !taken[i] && suits(at) {
				taken[i] = true
				return i
			}
		}
		return -1
	}
	places := slices.Repeat([]int{-1}, len(trials))
	var waiting []int
	for k, theta := range trials {
		underWay := take(func(at slot) bool { return at.busy && slices.Equal(at.theta, theta) }) >= 0
		if !underWay && len(waiting) < limit {
			waiting = append(waiting, k)
		}
	}
	for _, k := range waiting {
		places[k] = take(func(at slot) bool { return !at.busy && slices.Equal(at.theta, trials[k]) })
	}
	for _, k := range waiting {
		if places[k] < 0 {
			places[k] = take(func(at slot) bool { return !at.busy })
		}
	}
	return places
}
