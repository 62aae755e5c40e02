package capacity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/capacity"
	"github.com/streamopt/streamopt/internal/load"
)

const cycle = 120 * minute

// need plays five hours in which two operators take some rates, and returns what they need for a
// load that comes evenly. A unit of either's capacity costs the same.
func need(capacities []float64, maxWait float64, rates func(minute int) (a, b float64)) capacity.Need {
	var p capacity.Pauses
	for m := range 300 {
		a, b := rates(m)
		flows := []load.Flow{{Waiting: a == 0 || a == capacities[0], Wait: minute}, {}}
		p.Observe(capacity.Observation{Span: minute, Stats: []dag.Stats{{In: a}, {In: b}}, Flows: flows}, capacities, cycle)
	}
	return p.Need(chain(2), capacity.Terms{Cycle: cycle, MaxWait: maxWait, Availability: 1, Costs: capacities, Capacities: capacities})
}

func TestAJobThatStallsAFifthOfTheTimeNeedsAQuarterMore(t *testing.T) {
	n := need([]float64{200, 200}, 5*minute, func(m int) (a, b float64) {
		rate := []float64{0, 0, 200, 200, 100, 100, 100, 100, 100, 100}[m%10]
		return rate, rate
	})
	assert.InEpsilon(t, 1.25, n.Factor, 0.001)
	assert.Nil(t, n.Bursty)
}

func TestALoneOutageNeedsNothing(t *testing.T) {
	assert.Equal(t, capacity.Need{Factor: 1}, need([]float64{200, 200}, 5*minute, func(m int) (a, b float64) {
		if m/4 == 70 {
			return 0, 0
		}
		return 100, 100
	}))
}

// The source reads for 8 minutes in 10, and the writer then takes as many records, or a 16th of them.
func TestTheStagesOfAWindowShareTheTime(t *testing.T) {
	window := func(written float64) func(int) (a, b float64) {
		return func(m int) (a, b float64) {
			if m%10 >= 8 {
				return 0, written
			}
			return 125, 0
		}
	}
	// With shares x + y = 1 of the time, the cost 1/x + r/y is least at (1 + √r)², and r is 1.
	n := need([]float64{125, 500}, 10*minute, window(500))
	assert.InEpsilon(t, 4, n.Factor+n.Bursty[1], 0.01)

	// The writer's 3,750 records must be gone within the wait.
	n = need([]float64{125, 31.25}, 15, window(31.25))
	assert.InEpsilon(t, 3750/15.0, 100*n.Bursty[1], 0.2)
	assert.GreaterOrEqual(t, 100*n.Bursty[1], 3750/15.0*0.99)
}

func TestStagesThatWorkAtOnceDoNotShareTheTime(t *testing.T) {
	n := need([]float64{110, 1000}, 1, func(m int) (a, b float64) { return 100, []float64{100, 900}[m/5%2] })
	assert.InDelta(t, 1, n.Factor, 0.15)
	assert.InEpsilon(t, 9, n.Bursty[1], 0.05)
}

// Every bin is alike, as the window is shorter than one. Only the back pressure shows it.
func TestBackPressureRevealsAShortWindow(t *testing.T) {
	for pressure, want := range map[float64]float64{0.25: 2, 0: 1} {
		var p capacity.Pauses
		capacities := []float64{400, 400}
		for range 300 {
			stats := []dag.Stats{{In: 100, BackPressure: pressure}, {In: 100}}
			p.Observe(capacity.Observation{Span: minute, Stats: stats, Flows: make([]load.Flow, 2)}, capacities, cycle)
		}
		n := p.Need(chain(2), capacity.Terms{Cycle: cycle, MaxWait: 5 * minute, Availability: 1, Costs: capacities, Capacities: capacities})
		assert.InEpsilonSlice(t, []float64{100 * want, 100 * want}, n.Apply([]float64{100, 100}, 100), 0.01)
	}
}
