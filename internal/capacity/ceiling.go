package capacity

import (
	"math"

	"github.com/streamopt/streamopt/internal/layout"
)

const (
	// A curve is flat if growing to flatRatio times the width or more left the operator saturated,
	// and gained less than flatSlope on the log scale and flatGain in all.
	flatRatio, flatSlope, flatGain = 1.3, 0.2, 0.15
)

// A ceiling is a task count beyond which an operator is not to grow. The zero value is none.
type ceiling struct {
	tasks int
	// probing says that the ceiling is being tried again. If not, that many tasks have gained nothing.
	probing bool
}

func (c ceiling) found() bool { return c.tasks > 0 && !c.probing }

// probe allows one step beyond what runs, however large the backlog that has built up.
func (c *ceiling) probe(running int) {
	*c = ceiling{tasks: min(trialFactor*running, layout.MaxTasks), probing: true}
}

// grewInVain reports whether the operator is saturated and has gained nothing from its last tasks.
// It looks back only over settings that it grew through in a row, so that both were measured at
// about one time.
func (t *table) grewInVain(op *layout.Operator) bool {
	cells := t.cells
	if len(cells) == 0 || cells[len(cells)-1].Idle > 1-fullBusy {
		return false
	}
	now := cells[len(cells)-1]
	for i := len(cells) - 2; i >= 0 && cells[i].Tasks < cells[i+1].Tasks && cells[i].Knobs == now.Knobs; i-- {
		before := cells[i]
		before.Stale = false // a change has moved both alike
		ratio := op.Width(now.Tasks) / op.Width(before.Tasks)
		gain := now.Mean - before.Mean + math.Sqrt(t.variance(now)+t.variance(before))
		if ratio >= flatRatio && gain < min(flatSlope*math.Log(ratio), flatGain) {
			return true
		}
	}
	return false
}

// keepOnly forgets the curve but for the cell of s.
func (t *table) keepOnly(s layout.Setting) {
	t.cells.drop(func(c Cell) bool { return c.Setting != s })
}
