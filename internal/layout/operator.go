package layout

import (
	"cmp"
	"slices"

	"github.com/streamopt/streamopt/internal/state"
)

// Limits on a setting. Snapshots rely on them, so none may shrink.
const (
	MaxTasks = 1 << 15 // Flink's own limit
	MaxKnobs = 4
	MinLevel = 1e-9 // of a knob
	MaxLevel = 1e15
)

// Step is the least ratio between two task counts on offer. Every count up to 50
// qualifies; beyond, finer steps would be lost in the noise.
const Step = 1.02

// A Setting is the configuration of one operator. Knobs that it lacks are zero.
type Setting struct {
	Tasks int
	Knobs [MaxKnobs]float64
}

// A Knob is a resource of a task, with its levels in ascending order and the price of a unit.
type Knob struct {
	Name   string
	Levels []float64
	Price  float64
}

// Bounds say how an operator may be set.
type Bounds struct {
	MinTasks, MaxTasks int
	Pinned             bool
	Knobs              []Knob
}

// An Operator is the unchanging description of a node.
type Operator struct {
	Bounds
	Name       string
	Partitions int
	Group      int // of slot sharing
	Inputs     []int
	Outputs    []int
	Source     bool
	Options    []Setting // those worth choosing from, cheapest first

	knobAt int // where its knobs start in theta
}

// Width is the parallelism that counts. Partitions are dealt out whole, and the
// task with the most of them sets the pace.
func (o *Operator) Width(tasks int) float64 {
	if o.Partitions == 0 {
		return float64(tasks)
	}
	return float64(o.Partitions) / float64((o.Partitions-1)/tasks+1)
}

// Cost is what s costs on slots of its own.
func (o *Operator) Cost(s Setting) float64 {
	each := 1.0
	for k := range o.Knobs {
		each += o.Knobs[k].Price * s.Knobs[k]
	}
	return each * float64(s.Tasks)
}

// listOptions crosses the task counts that add width with the levels of the knobs.
func (o *Operator) listOptions() []Setting {
	options := []Setting{{Tasks: o.MinTasks}}
	widest, last := o.Width(o.MaxTasks), o.Width(o.MinTasks)
	for tasks := o.MinTasks + 1; last < widest; tasks++ {
		if w := o.Width(tasks); w >= Step*last || w == widest {
			options, last = append(options, Setting{Tasks: tasks}), w
		}
	}
	for k, knob := range o.Knobs {
		var crossed []Setting
		for _, s := range options {
			for _, level := range knob.Levels {
				s.Knobs[k] = level
				crossed = append(crossed, s)
			}
		}
		options = crossed
	}
	slices.SortStableFunc(options, func(a, b Setting) int { return cmp.Compare(o.Cost(a), o.Cost(b)) })
	return options
}

// Fields moves a setting with so many knobs to or from a snapshot.
func (s *Setting) Fields(c *state.Codec, knobs int) {
	c.Int(&s.Tasks, 1, MaxTasks)
	for k := range knobs {
		c.Range(&s.Knobs[k], MinLevel, MaxLevel)
	}
}
