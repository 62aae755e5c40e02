package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	// The relative noise of one sample at half load or more: the first guess, and the least to believe.
	firstNoise, leastNoise = 0.07, 0.02
	// Below quietBusy, noise grows as busy time shrinks: Flink shows 2% at half load and 10% at a tenth.
	quietBusy = 0.5
	// meterBias is the error, per unit of idle time, that no averaging removes: locks and batching
	// make a task's work depend on how loaded it is. A change of speed must exceed what worstBias
	// would explain.
	meterBias, worstBias = 0.2, 0.7
	// Samples whose idle shares are within idleBand are biased alike, and are pooled.
	idleBand = 0.2
	// memory is the most samples that a mean or the noise rests on, so that they follow a slow drift.
	memory = 40
	// After a change of speed the stale cells move with the present one for followSamples, and are
	// less sure by staleDeviation: a release may alter the curve's shape too.
	followSamples, staleDeviation = 10, 0.1
)

// A sample is one estimate of an operator's capacity.
type sample struct {
	setting layout.Setting
	log     float64 // the logarithm of records a second
	idle    float64 // the share of time not at work
	age     float64 // seconds since the restart
}

// A table pools the samples of one operator in a cell for each setting.
type table struct {
	cells     Cells
	noise     float64 // the variance of a sample at half load or more
	detector  change.Detector
	following int // samples left in which stale cells follow the present one
}

// spread is the factor by which the variance of a sample grows with idle time.
func spread(idle float64) float64 { return square(max(1, quietBusy/max(1-idle, 0.01))) }

// deviation returns the standard deviation of one sample.
func (t *table) deviation(x sample) float64 { return math.Sqrt(t.noise * spread(x.idle)) }

// variance is the uncertainty of a cell's mean as an estimate of capacity.
func (t *table) variance(c Cell) float64 {
	v := t.noise*spread(c.Idle)/c.Samples + square(meterBias*c.Idle)
	if c.Stale {
		v += square(staleDeviation)
	}
	return v
}

// add pools a sample. If the evidence for a change of speed then exceeds alarm, it leaves the
// cell as it is and reports that.
func (t *table) add(x sample, alarm float64) (changed bool) {
	t.cells.drop(func(c Cell) bool { return c.Bound })
	c := t.cells.Use(x.setting)
	if c.Samples == 0 || c.Stale {
		t.begin(x)
		return false
	}
	miss, idler := x.log-c.Mean, c.idler(x)
	unexplained := math.Copysign(max(0, math.Abs(miss)-worstBias*math.Abs(idler)), miss)
	z := unexplained / math.Sqrt(t.noise*(spread(x.idle)+spread(c.Idle)/c.Samples))
	t.detector.Add(z)
	evidence := math.Abs(t.detector.Evidence())
	switch {
	case evidence > alarm:
		return true
	case math.Abs(z) > change.Outlier && !math.IsInf(alarm, 1), idler > idleBand:
		// Keep the cell's mean: this sample is an outlier, or was taken at a lower load.
	case idler < -idleBand && evidence == 0:
		// A sample at a higher load is less biased than all that the cell holds.
		c.Samples, c.Idle, c.Age = 1, x.idle, x.age
		t.move(c, miss)
	case idler >= -idleBand:
		t.noise += (min(square(miss)/spread(x.idle)/(1+1/c.Samples), 1) - t.noise) / memory
		t.noise = max(t.noise, square(leastNoise))
		c.Samples, c.Age = min(c.Samples+1, memory), max(c.Age, x.age)
		c.Idle += (x.idle - c.Idle) / c.Samples
		t.move(c, miss/c.Samples)
	}
	return false
}

// idler returns how much more idle than the cell a sample is on account of its load. Only that
// much can be blamed on the meter's bias: the rest is a change of speed.
func (c *Cell) idler(x sample) float64 {
	seen := x.idle - c.Idle
	byLoad := 1 - (1-x.idle)*math.Exp(x.log-c.Mean) - c.Idle
	return min(max(byLoad, min(0, seen)), max(0, seen))
}

// reconcile drops the cell nearest to the latest one if the curve, whose mean there is given, cannot
// pass through both. It reports whether it did.
func (t *table) reconcile(fitted float64) bool {
	last := len(t.cells) - 1
	latest := t.cells[last]
	if last == 0 || math.Abs(fitted-latest.Mean) <= change.Outlier*math.Sqrt(t.variance(latest)) {
		return false
	}
	distance := func(c Cell) float64 { return math.Abs(math.Log(float64(c.Tasks) / float64(latest.Tasks))) }
	nearest := slices.MinFunc(t.cells[:last], func(a, b Cell) int { return cmp.Compare(distance(a), distance(b)) })
	t.cells.drop(func(c Cell) bool { return c.Setting == nearest.Setting })
	return true
}

// begin starts a cell afresh from x.
func (t *table) begin(x sample) {
	*t.cells.Use(x.setting) = Cell{Setting: x.setting, Mean: x.log, Samples: 1, Idle: x.idle, Age: x.age}
	t.detector, t.following = change.Detector{}, 0
}

// shift starts a cell afresh from x after a change of speed. The rest of the curve keeps its shape.
func (t *table) shift(x sample) {
	by := x.log - t.cells.Use(x.setting).Mean
	for i := range t.cells {
		t.cells[i].Stale = true
	}
	t.following = 1
	t.move(nil, by)
	t.begin(x)
	t.following = followSamples
}

// move shifts the mean of c and, soon after a change of speed, those of the stale cells.
func (t *table) move(c *Cell, by float64) {
	for i := range t.cells {
		if other := &t.cells[i]; other == c || other.Stale && t.following > 0 {
			other.Mean = min(max(other.Mean+by, -maxLogRate), maxLogRate)
		}
	}
	t.following = max(0, t.following-1)
}

func (t *table) fields(c *state.Codec, knobs int) {
	t.cells.Fields(c, knobs)
	c.Range(&t.noise, math.SmallestNonzeroFloat32, 1)
	t.detector.Fields(c)
	c.Count(&t.following)
}
