package main

import (
	"cmp"
	"math"
	"slices"
)

// referenceMargin is how far the reference point lies beyond the worst ends of a table's true front,
// as a share of the table's range in each cost.
const referenceMargin = 0.1

func (b *bench) front() error {
	tuners := slices.Concat([]tuner{ours}, b.optunas(optunaGP, optunaQuickGP, optunaTPE, optunaNSGA), []tuner{random})
	return b.compare(tuners, tuner.hypervolumes)
}

// hypervolumes returns the percentage of the true front's hypervolume that is found within each budget.
func (tu tuner) hypervolumes(t task) ([]float64, error) {
	t.tradeOff = true
	rows := make([]*row, len(t.rows))
	for i := range rows {
		rows[i] = &t.rows[i]
	}
	reference := referencePoint(rows)
	whole := hypervolume(rows, reference)
	return tu.judge(t, func(measured []*row) float64 { return 100 * hypervolume(measured, reference) / whole })
}

// paretoFront returns the costs of the rows that no other beats, by rising latency.
func paretoFront(rows []*row) (front [][2]float64) {
	byCosts := func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.latency, b.latency), cmp.Compare(b.throughput, a.throughput))
	}
	for _, r := range slices.SortedFunc(slices.Values(rows), byCosts) {
		if costs := r.costs(); len(front) == 0 || costs[1] < front[len(front)-1][1] {
			front = append(front, costs)
		}
	}
	return front
}

func referencePoint(rows []*row) (reference [2]float64) {
	front := paretoFront(rows)
	for k, nadir := range [2]float64{front[len(front)-1][0], front[0][1]} {
		lo, hi := math.Inf(1), math.Inf(-1)
		for _, r := range rows {
			lo, hi = min(lo, r.costs()[k]), max(hi, r.costs()[k])
		}
		reference[k] = nadir + referenceMargin*(hi-lo)
	}
	return reference
}

// hypervolume returns the area between the rows' front and the reference point.
func hypervolume(rows []*row, reference [2]float64) (area float64) {
	level := reference[1]
	for _, costs := range paretoFront(rows) {
		if costs[0] < reference[0] && costs[1] < level {
			area, level = area+(reference[0]-costs[0])*(level-costs[1]), costs[1]
		}
	}
	return area
}
