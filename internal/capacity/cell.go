package capacity

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/state"
)

// Bounds on the cells of one operator. Snapshots rely on them, so neither may shrink.
const (
	maxCells = 16
	// maxLogRate bounds the logarithm of a capacity either way.
	maxLogRate = 60
)

// A Cell pools the samples of an operator's capacity at one setting.
type Cell struct {
	layout.Setting
	Mean    float64 // of the logarithm of records a second
	Samples float64 // a whole number
	Idle    float64 // the mean share of time not at work
	Age     float64 // the most seconds after a restart at which a sample was taken
	// Stale says that the operator's speed has changed since, and Bound that the capacity is
	// only known to be at least this.
	Stale, Bound bool
}

// Cells holds one cell for each of the settings last run, the least recently run first.
type Cells []Cell

// Use makes the cell of s the most recently run, and returns it. It is empty if s is new.
func (cs *Cells) Use(s layout.Setting) *Cell {
	c := Cell{Setting: s}
	if i := slices.IndexFunc(*cs, func(c Cell) bool { return c.Setting == s }); i >= 0 {
		c = (*cs)[i]
		*cs = slices.Delete(*cs, i, i+1)
	}
	if len(*cs) == maxCells {
		i := cs.redundant()
		*cs = slices.Delete(*cs, i, i+1)
	}
	*cs = append(*cs, c)
	return &(*cs)[len(*cs)-1]
}

// redundant returns the older of the two cells that lie closest together, or the oldest if no
// two have the same knobs.
func (cs Cells) redundant() (index int) {
	closest := math.Inf(1)
	for i, a := range cs {
		for _, b := range cs[i+1:] {
			if ratio := float64(max(a.Tasks, b.Tasks)) / float64(min(a.Tasks, b.Tasks)); a.Knobs == b.Knobs && ratio < closest {
				index, closest = i, ratio
			}
		}
	}
	return index
}

// measured reports whether some cell holds a capacity, and not just a bound.
func (cs Cells) measured() bool {
	return slices.ContainsFunc(cs, func(c Cell) bool { return !c.Bound })
}

// onlyBounds reports whether there are cells, and all are just bounds.
func (cs Cells) onlyBounds() bool { return len(cs) > 0 && !cs.measured() }

func (cs *Cells) drop(unwanted func(Cell) bool) { *cs = slices.DeleteFunc(*cs, unwanted) }

// Fields moves the cells of an operator with so many knobs to or from a snapshot.
func (cs *Cells) Fields(c *state.Codec, knobs int) {
	state.Slice(c, (*[]Cell)(cs), maxCells, func(cell *Cell) {
		cell.Fields(c, knobs)
		c.Range(&cell.Mean, -maxLogRate, maxLogRate)
		samples := int(min(cell.Samples, math.MaxInt32))
		c.Int(&samples, 1, math.MaxInt32)
		cell.Samples = float64(samples)
		c.Range(&cell.Idle, 0, 1)
		c.Range(&cell.Age, 0, math.MaxFloat64)
		c.Bool(&cell.Stale)
		c.Bool(&cell.Bound)
	})
}

func square(x float64) float64 { return x * x }

// proven reports whether some cell was measured at full load.
func (cs Cells) proven() bool {
	return slices.ContainsFunc(cs, func(c Cell) bool { return !c.Bound && c.Idle <= 1-fullBusy })
}
