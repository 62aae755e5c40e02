package dragster

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// The relative noise of one sample at half load or more: the first guess, the
	// least to believe, and the gain with which it is learned.
	firstNoise, leastNoise, noiseGain = 0.07, 0.02, 1.0 / 30
	// Below quietBusy, noise grows as busy time shrinks: Flink shows 2% at half load
	// and 10% at a tenth.
	quietBusy = 0.5
	// meterBias is the error, per unit of idle time, that no averaging removes. Locks
	// and batching make a task's work depend on how loaded it is.
	// A change of speed is only declared beyond what worstBias would explain.
	meterBias, worstBias = 0.2, 0.7
	// Samples whose idle shares are within idleBand are biased alike, and are pooled.
	idleBand = 0.2
	// cellMemory is the most samples that a cell's mean rests on, so that it follows
	// a slow drift.
	cellMemory = 50
	// Changes are found by a two-sided CUSUM, in standard deviations. A sample counts
	// for at most outlier, so one alone never raises the alarm and two large ones do.
	outlier, changeSlack, changeAlarm = 4, 1, 5.5
	// After a change, the other cells move with the present one for trackingSamples,
	// and get a doubt of changeDoubt: a release may alter the curve's shape too.
	trackingSamples, changeDoubt = 10, 0.1
	// After a restart, a sample is believed once it is within agreement deviations of
	// the prediction or of the sample before, and at the latest after warmUpSamples.
	agreement, warmUpSamples = 2.5, 5
	// A curve is flat if growing to flatRatio times the width or more left the operator
	// saturated, and gained less than flatSlope on the log scale and flatGain in all.
	flatRatio, flatSlope, flatGain = 1.3, 0.2, 0.15
	// maxCells bounds the settings remembered for one operator.
	maxCells = 16
	// maxLogRate bounds the logarithm of a capacity either way.
	maxLogRate = 60
)

// A cell pools the capacity samples of one setting.
type cell struct {
	layout.Setting
	mean    float64 // of the logarithm of records a second
	samples float64
	idle    float64 // the mean share of time not at work
	doubted bool    // it dates from before a change
}

// A sample is one estimate of an operator's capacity.
type sample struct {
	log  float64 // the logarithm of records a second
	idle float64
}

// A meter turns the samples of one operator into a cell for each setting tried, and
// notices when the operator's speed changes.
type meter struct {
	cells    []cell  // the least recently used first
	noise    float64 // the variance of a sample at half load or more
	full     float64 // the busy time that it shows when saturated
	detector change.Detector
	flatAt   int     // the task count that was found to gain nothing, or 0
	tracking int     // samples left in which doubted cells follow the present one
	warming  int     // samples left in which the operator may still be warming up
	previous float64 // the last sample of the warm-up, or NaN
}

func newMeter() meter { return meter{noise: square(firstNoise), full: 1, previous: math.NaN()} }

// shape is the factor by which the variance of a sample grows with idle time.
func shape(idle float64) float64 { return square(max(1, quietBusy/max(1-idle, 0.01))) }

// variance is the uncertainty of a cell's mean as an estimate of capacity.
func (m *meter) variance(c cell) float64 {
	v := m.noise*shape(c.idle)/c.samples + square(meterBias*c.idle)
	if c.doubted {
		v += square(changeDoubt)
	}
	return v
}

// chance returns the relative error that noise leaves in the latest cell.
func (m *meter) chance() float64 {
	if len(m.cells) == 0 {
		return 0
	}
	return math.Sqrt(m.noise / m.cells[len(m.cells)-1].samples)
}

// restarted begins a warm-up, unless one is under way.
func (m *meter) restarted() {
	if m.warming == 0 {
		m.warming, m.previous = warmUpSamples, math.NaN()
	}
}

// settle takes a sample of the warm-up, and returns those that can now be believed.
func (m *meter) settle(x sample, predicted float64) (believed []sample) {
	switch tolerance := agreement * math.Sqrt(m.noise*shape(x.idle)); {
	case math.Abs(x.log-m.previous) < tolerance:
		believed = []sample{{log: m.previous, idle: x.idle}, x}
	case math.Abs(x.log-predicted) < tolerance, m.warming == 1:
		believed = []sample{x}
	default:
		m.warming, m.previous = m.warming-1, x.log
		return nil
	}
	m.warming = 0
	return believed
}

// add pools a sample taken at s. With detect, it also looks for a change of speed.
func (m *meter) add(s layout.Setting, x sample, detect bool) {
	c := m.use(s)
	if c.samples == 0 || c.doubted {
		*c = cell{Setting: s, mean: x.log, samples: 1, idle: x.idle}
		m.detector, m.tracking = change.Detector{}, 0
		return
	}
	miss, idler := x.log-c.mean, c.idler(x)
	unexplained := math.Copysign(max(0, math.Abs(miss)-worstBias*math.Abs(idler)), miss)
	z := unexplained / math.Sqrt(m.noise*(shape(x.idle)+shape(c.idle)/c.samples))
	switch {
	case detect && m.alarm(z):
		m.changed(c, x)
		if s.Tasks < m.flatAt && m.full == 1 {
			m.retry(s) // what looked flat may have been this very change
		}
	case detect && math.Abs(z) > outlier, idler > idleBand:
		// The cell knows better.
	case idler < -idleBand && math.Abs(m.detector.Evidence()) < changeSlack/(outlier-1.0):
		c.samples, c.idle = 1, x.idle
		m.move(c, miss)
	case idler >= -idleBand:
		m.noise += noiseGain * (min(square(miss)/shape(x.idle)/(1+1/c.samples), 1) - m.noise)
		m.noise = max(m.noise, square(leastNoise))
		c.samples = min(c.samples+1, cellMemory)
		c.idle += (x.idle - c.idle) / c.samples
		m.move(c, miss/c.samples)
	}
}

// idler returns how much more idle than the cell a sample is on account of its load. Only
// that much can be blamed on the meter's bias: the rest is a change of speed.
func (c *cell) idler(x sample) float64 {
	seen := x.idle - c.idle
	byLoad := 1 - (1-x.idle)*math.Exp(x.log-c.mean) - c.idle
	return clamp(byLoad, min(0, seen), max(0, seen))
}

// findFlat notes whether the operator has grown for nothing. It looks back only over
// settings that it grew through in a row, so that both were measured at about one time.
func (m *meter) findFlat(width func(tasks int) float64) {
	now := m.cells[len(m.cells)-1]
	if now.idle > 1-bottleneckBusy {
		return
	}
	for i := len(m.cells) - 2; i >= 0 && m.cells[i].Tasks < m.cells[i+1].Tasks && m.cells[i].Knobs == now.Knobs; i-- {
		before := m.cells[i]
		before.doubted = false // a change has moved both alike
		ratio := width(now.Tasks) / width(before.Tasks)
		gain := now.mean - before.mean + math.Sqrt(m.variance(now)+m.variance(before))
		if ratio >= flatRatio && gain < min(flatSlope*math.Log(ratio), flatGain) {
			m.flatAt = now.Tasks
		}
	}
}

// retry forgets a ceiling, and with it the curve but for the cell of s.
func (m *meter) retry(s layout.Setting) {
	m.flatAt, m.cells = 0, slices.DeleteFunc(m.cells, func(c cell) bool { return c.Setting != s })
}

// pool adds a sample as the paper does: all count alike, and none is forgotten.
func (m *meter) pool(s layout.Setting, x sample) {
	c := m.use(s)
	c.samples++
	c.mean += (x.log - c.mean) / c.samples
}

func (m *meter) alarm(z float64) bool {
	m.detector.Add(z)
	return math.Abs(m.detector.Evidence()) > changeAlarm/(outlier-1.0)
}

// changed starts c afresh from x. The rest of the curve keeps its shape.
func (m *meter) changed(c *cell, x sample) {
	for i := range m.cells {
		m.cells[i].doubted = true
	}
	c.samples, c.idle, c.doubted = 1, x.idle, false
	m.detector, m.tracking = change.Detector{}, trackingSamples
	m.move(c, x.log-c.mean)
}

// move shifts the mean of c and, soon after a change, those of the doubted cells.
func (m *meter) move(c *cell, by float64) {
	for i := range m.cells {
		if other := &m.cells[i]; other == c || other.doubted && m.tracking > 0 {
			other.mean = clamp(other.mean+by, -maxLogRate, maxLogRate)
		}
	}
	m.tracking = max(0, m.tracking-1)
}

// use returns the cell of s, which is empty if s is new, as the most recently used.
func (m *meter) use(s layout.Setting) *cell {
	c := cell{Setting: s}
	if i := slices.IndexFunc(m.cells, func(c cell) bool { return c.Setting == s }); i >= 0 {
		c = m.cells[i]
		m.cells = slices.Delete(m.cells, i, i+1)
	}
	if len(m.cells) == maxCells {
		i := m.redundant()
		m.cells = slices.Delete(m.cells, i, i+1)
	}
	m.cells = append(m.cells, c)
	return &m.cells[len(m.cells)-1]
}

// redundant returns the older of the two cells that lie closest together, or the
// oldest if no two have the same knobs.
func (m *meter) redundant() (index int) {
	closest := math.Inf(1)
	for i, a := range m.cells {
		for _, b := range m.cells[i+1:] {
			if ratio := float64(max(a.Tasks, b.Tasks)) / float64(min(a.Tasks, b.Tasks)); a.Knobs == b.Knobs && ratio < closest {
				index, closest = i, ratio
			}
		}
	}
	return index
}

func clamp(x, lo, hi float64) float64 { return min(max(x, lo), hi) }

func square(x float64) float64 { return x * x }
