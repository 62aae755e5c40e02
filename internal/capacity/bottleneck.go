package capacity

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
)

// throttled is the share of time under back pressure from which a node is held up by those after it.
const throttled = 0.2

// pressure tells which operators had records waiting for them, in their own queue or upstream.
type pressure struct {
	waiting    []bool  // at the end of the snapshot
	backlogged []bool  // throughout it
	first      int     // the first operator whose own queue was backlogged, or -1
	growth     float64 // of that queue, over what was read from it
}

func newPressure(l *layout.Layout, o Observation) pressure {
	p := pressure{waiting: make([]bool, len(l.Ops)), backlogged: make([]bool, len(l.Ops)), first: -1}
	for _, i := range l.Order {
		f := o.Flows[i]
		if f.Backlogged && p.first < 0 && o.Stats[i].In > 0 {
			p.first, p.growth = i, f.Growth/max(o.Stats[i].In*o.Span, leastRecords)
		}
		p.waiting[i], p.backlogged[i] = p.waiting[i] || f.Waiting, p.backlogged[i] || f.Backlogged
		for _, next := range l.Ops[i].Outputs {
			p.waiting[next], p.backlogged[next] = p.waiting[next] || p.waiting[i], p.backlogged[next] || p.backlogged[i]
		}
	}
	return p
}

// findBottleneck learns from a backlog what the job's availability is and whether a meter is wrong,
// and returns the operators that may have held the job up throughout the snapshot.
func (j *Job) findBottleneck(o Observation, p pressure) []int {
	busiest, most := -1, 0.0
	var unmetered []int
	for i, s := range o.Stats {
		switch busy := j.busy(i, s); {
		case !p.backlogged[i]:
		case math.IsNaN(busy):
			unmetered = append(unmetered, i)
		case s.Busy > most && s.In > 0:
			busiest, most = i, s.Busy
		}
	}
	switch {
	case !slices.Contains(p.backlogged, true), len(unmetered) > 0 && !Full(most/j.availability.Share()):
		j.availability.interrupt()
		return j.likeliest(unmetered, o, p)
	case p.first < 0: // nothing was read
		return nil
	}
	i := j.endOfBackPressure(p.first, o.Stats)
	if j.availability.observe(most, p.growth, takeTurns(i, p.first, o.Stats)) {
		j.ops[i].distrustMeter()
		j.ops[i].warmUp.left = 0
		j.refit(i)
		return []int{i}
	}
	if Full(most / j.availability.Share()) {
		return []int{busiest}
	}
	return nil
}

// likeliest returns those of some operators without a meter that may be the bottleneck: the one
// at which the back pressure ends or else those that are nearest to their capacity, as far as known.
func (j *Job) likeliest(unmetered []int, o Observation, p pressure) []int {
	if len(unmetered) <= 1 {
		return unmetered
	}
	if p.first >= 0 && o.Stats[p.first].BackPressure >= throttled {
		if i := j.endOfBackPressure(p.first, o.Stats); slices.Contains(unmetered, i) {
			return []int{i}
		}
	}
	utilization, most := j.Utilization(o.Running, o.Stats), 0.0
	for _, i := range unmetered {
		most = max(most, known(utilization[i]))
	}
	return slices.DeleteFunc(unmetered, func(i int) bool { return utilization[i] < fullBusy*most })
}

// endOfBackPressure follows the back pressure from operator i to its cause.
func (j *Job) endOfBackPressure(i int, stats []dag.Stats) int {
	occupied := func(i int) float64 { return known(stats[i].BackPressure) + known(stats[i].Busy) }
	for stats[i].BackPressure >= throttled && len(j.layout.Ops[i].Outputs) > 0 {
		i = slices.MaxFunc(j.layout.Ops[i].Outputs, func(a, b int) int { return cmp.Compare(occupied(a), occupied(b)) })
	}
	return i
}

// takeTurns reports whether two operators together account for the time in which a backlog waited:
// the one at the end of the back pressure from the first and another or, without any, the two busiest.
func takeTurns(end, first int, stats []dag.Stats) bool {
	busy := make([]float64, len(stats))
	for i, s := range stats {
		busy[i] = known(s.Busy)
	}
	least := credibleBusy
	if end == first {
		end, least = floats.MaxIdx(busy), fullBusy
	}
	own := busy[end]
	busy[end] = 0
	return own > throttled && own+slices.Max(busy) > least
}

// known returns x, or 0 for NaN.
func known(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}
