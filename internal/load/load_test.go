package load_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/state"
)

const minute, hour, day = 60.0, 3600.0, 86400.0

var cfg = load.Config{MaxWait: 5 * minute, Cycle: 2 * hour, TrendTime: hour, Days: 15}

// follow tells a model the rate in the middle of every step between two times.
func follow(m *load.Model, rate func(t float64) float64, from, to, step float64) {
	for t := from; t < to; t += step {
		m.Observe(rate(t+step/2), step, cfg)
	}
}

func forecast(m *load.Model, ahead float64) float64 {
	need, _ := m.Outlook(minute, cfg).Forecast(ahead)
	return need
}

func daily(t float64) float64 { return 1000 + 700*math.Sin(2*math.Pi*t/day) }

func TestLearnsADailyPattern(t *testing.T) {
	var m load.Model
	follow(&m, daily, 0, 4*day, 5*minute)
	for _, ahead := range []float64{hour, 5 * hour, 15 * hour} {
		assert.InEpsilon(t, daily(ahead), forecast(&m, ahead), 0.05, "%v s ahead", ahead)
	}
	assert.Greater(t, m.Outlook(minute, cfg).Predictability(), 0.9)
}

func TestKnowsAWeekendAtMidnight(t *testing.T) {
	rate := func(t float64) float64 {
		peak := 1000 * math.Pow(math.Sin(math.Pi*t/day), 8)
		if int(t/day)%7 >= 5 {
			peak /= 4
		}
		return 200 + peak
	}
	var m load.Model
	follow(&m, rate, 0, 18*day+9*hour, 10*minute)
	assert.InEpsilon(t, 1200, forecast(&m, 3*hour), 0.1, "a Friday morning")
	follow(&m, rate, 18*day+9*hour, 19*day, 10*minute)
	assert.InEpsilon(t, 450, forecast(&m, 12*hour), 0.25, "nothing but the weekday foretells this Saturday")
	follow(&m, rate, 19*day, 19*day+9*hour, 10*minute)
	assert.InEpsilon(t, 450, forecast(&m, 3*hour), 0.15, "a Saturday morning")
}

func TestDoesNotLeanOnDaysThatForetellNothing(t *testing.T) {
	rng, level := rand.New(rand.NewPCG(1, 1)), 1000.0
	var m load.Model
	follow(&m, func(float64) float64 { level *= math.Exp(0.02 * rng.NormFloat64()); return level }, 0, 14*day, 10*minute)
	o := m.Outlook(10*minute, cfg)
	assert.Less(t, o.Predictability(), 0.2)
	// A random walk is off by 0.02·√n·√(2/π) on average after n steps.
	_, deviation := o.Forecast(4 * hour)
	assert.InEpsilon(t, 0.02*math.Sqrt(24*2/math.Pi), deviation/o.Level, 0.35)
}

func TestThePatternKeepsItsPlaceThroughUnseenHours(t *testing.T) {
	var m load.Model
	follow(&m, daily, 0, 4*day, 5*minute)
	m.Skip(7*hour, cfg)
	follow(&m, daily, 4*day+7*hour, 4*day+8*hour, 5*minute)
	assert.InEpsilon(t, daily(14*hour), forecast(&m, 6*hour), 0.1)
}

// longestWait serves a load at some capacity, second by second, and returns the longest wait.
func longestWait(rate func(t float64) float64, capacity float64) (longest float64) {
	backlog := 0.0
	for t := 0.5; t < 6*hour; t++ {
		backlog = max(0, backlog+rate(t)-capacity)
		longest = max(longest, backlog/capacity)
	}
	return longest
}

func TestABurstNeedsTheLeastCapacityThatReadsItInTime(t *testing.T) {
	for _, c := range []struct{ base, burst, period, length float64 }{
		{0, 9000, 15 * minute, minute}, {500, 3000, hour, 5 * minute}, {100, 1000, 100 * minute, 20 * minute},
	} {
		rate := func(t float64) float64 {
			if math.Mod(t, c.period) < c.length {
				return c.burst
			}
			return c.base
		}
		var m load.Model
		follow(&m, rate, 0, 8*hour, minute)
		for at := 8 * hour; at < 10*hour; at += 7 * minute {
			follow(&m, rate, at, at+7*minute, minute)
			require.InEpsilon(t, cfg.MaxWait, longestWait(rate, m.Outlook(minute, cfg).Burst), 0.01, "%+v at %v", c, at)
		}
	}
}

func TestStepsRampsAndALoneBurstAreNoBursts(t *testing.T) {
	for name, rate := range map[string]func(float64) float64{
		"steps":  func(t float64) float64 { return 100 + 900*float64(int(t/(3*hour))%2) },
		"a ramp": func(t float64) float64 { return t },
		"a lone burst": func(t float64) float64 {
			if int(t/(5*minute)) == 90 {
				return 5000
			}
			return 100
		},
	} {
		var m load.Model
		for at := 0.0; at < 12*hour; at += minute {
			follow(&m, rate, at, at+minute, minute)
			require.Zero(t, m.Outlook(minute, cfg).Burst, name)
		}
	}
}

func TestLagIsTheAgeOfTheOldestRecord(t *testing.T) {
	var m load.Model
	for _, rate := range []float64{100, 1000, 10, 0} {
		m.Observe(rate, minute, cfg)
	}
	assert.Zero(t, m.Lag(0))
	assert.InDelta(t, 90, m.Lag(300), 1e-6)
	assert.InDelta(t, 150, m.Lag(600+30_000), 1e-6)
}

func TestARestoredModelForecastsTheSame(t *testing.T) {
	var m, restored load.Model
	follow(&m, daily, 0, 2.3*day, 4*minute)
	data, err := state.Marshal("load", 1, m.Fields)
	require.NoError(t, err)
	require.NoError(t, state.Unmarshal(data, "load", 1, restored.Fields))
	assert.InDelta(t, forecast(&m, 3*hour), forecast(&restored, 3*hour), 0)
}
