package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/streamopt/streamopt/gpucb"
)

// budgets are the numbers of measurements after which a search is judged.
var budgets = []int{10, 20, 30, 50}

// optunas returns the tuners for some of Optuna's samplers.
func (b *bench) optunas(samplers ...sampler) (tuners []tuner) {
	for _, s := range samplers {
		tuners = append(tuners, b.python.optuna(s))
	}
	return tuners
}

func (b *bench) search() error {
	tuners := slices.Concat([]tuner{ours}, b.optunas(optunaGP, optunaQuickGP, optunaTPE), []tuner{goptunaTPE, random})
	return b.compare(tuners, tuner.ranks)
}

// floorShare is the share of a table's rows that miss the floor on throughput.
const floorShare = 0.75

func (b *bench) constrained() error {
	tuners := slices.Concat([]tuner{ours}, b.optunas(optunaGP, optunaQuickGP, optunaTPE), []tuner{random})
	return b.compare(tuners, func(tu tuner, t task) ([]float64, error) {
		t.floor = t.sorted(func(r row) float64 { return r.throughput })[int(floorShare*float64(len(t.rows)))]
		return tu.ranks(t)
	})
}

// compare prints each tuner's mean score over the tables after each budget.
func (b *bench) compare(tuners []tuner, score func(tuner, task) ([]float64, error)) error {
	printBudgets()
	for _, tuner := range tuners {
		err := b.printMeans(tuner.name, func(seed int) ([]float64, error) {
			means := make([]float64, len(budgets))
			for k, t := range b.tables {
				scores, err := score(tuner, task{table: t, seed: uint64(seed*len(b.tables) + k)})
				if err != nil {
					return nil, err
				}
				floats.AddScaled(means, 1/float64(len(b.tables)), scores)
			}
			return means, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func printBudgets() {
	header := []string{"Tuner"}
	for _, n := range budgets {
		header = append(header, fmt.Sprint("After ", n))
	}
	printHeader(header...)
}

// printMeans prints the row of a tuner, unless -only leaves it out: the mean of each of its
// figures over the seeds, with the standard error.
func (b *bench) printMeans(name string, figures func(seed int) ([]float64, error)) error {
	if !strings.HasPrefix(name, b.only) {
		return nil
	}
	var columns [][]float64
	for seed := range b.seeds {
		values, err := figures(seed)
		if err != nil {
			return err
		}
		columns = append(columns, make([][]float64, len(values)-len(columns))...)
		for i, v := range values {
			columns[i] = append(columns[i], v)
		}
	}
	cells := []string{name}
	for _, column := range columns {
		mean, deviation := stat.MeanStdDev(column, nil)
		cells = append(cells, fmt.Sprintf("%.2f ± %.2f", mean, stat.StdErr(deviation, float64(b.seeds))))
	}
	printRow(cells...)
	return nil
}

// judge runs a search, and returns the score of the rows measured within each budget.
func (tu tuner) judge(t task, score func(measured []*row) float64) (scores []float64, err error) {
	step, err := tu.begin(t)
	if err != nil {
		return nil, err
	}
	var measured []*row
	for n := 1; n <= slices.Max(budgets); n++ {
		r, _, err := step()
		if err != nil {
			return nil, err
		}
		if r != nil {
			measured = append(measured, r)
		}
		if slices.Contains(budgets, n) {
			scores = append(scores, score(measured))
		}
	}
	return scores, nil
}

// ranks returns the rank of the best eligible row measured within each budget.
func (tu tuner) ranks(t task) ([]float64, error) {
	return tu.judge(t, func(measured []*row) float64 {
		best := math.Inf(1)
		for _, r := range measured {
			if r.throughput >= t.floor {
				best = min(best, r.latency)
			}
		}
		return t.rank(best, t.floor)
	})
}

// stepSpeed times a Tell and an Ask on the largest table.
func (b *bench) stepSpeed() error {
	if len(b.tables) == 0 {
		return nil
	}
	t := slices.MaxFunc(b.tables, func(a, b *table) int { return cmp.Compare(len(a.rows), len(b.rows)) })
	own, err := ours.stepTime(t)
	if err != nil {
		return err
	}
	for _, peer := range append(b.optunas(optunaGP, optunaTPE), goptunaTPE) {
		theirs, err := peer.stepTime(t)
		if err != nil {
			return err
		}
		printTimes("Tell + Ask at 50 observations, "+t.name, own, theirs, peer.name)
	}
	return nil
}

// stepTime returns the mean time of the steps around the 50th, which includes their share of fitting.
func (tu tuner) stepTime(t *table) (time.Duration, error) {
	const first, end, seeds = 44, 56, 3
	var sum time.Duration
	for seed := range uint64(seeds) {
		step, err := tu.begin(task{table: t, seed: seed})
		for n := 0; n < end && err == nil; n++ {
			var took time.Duration
			if _, took, err = step(); n >= first {
				sum += took
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return sum / (seeds * (end - first)), nil
}

// The safe search starts near the median latency, and must stay within this multiple of it.
const safeFactor, safeRisk = 3, 0.05

func (b *bench) safe() error {
	printHeader("Table", "Rows over the limit", "Probes over it", "In the worst run", "Without Risk", "Rank of Best", "In the worst run")
	for _, t := range b.tables {
		rows := slices.SortedStableFunc(slices.Values(t.rows), func(a, b row) int { return cmp.Compare(a.latency, b.latency) })
		limit := safeFactor * rows[len(rows)/2].latency
		var broken, unguarded, ranks []float64
		for seed := range b.seeds {
			start := rows[max(0, len(rows)/2-b.seeds/2+seed)%len(rows)]
			share, rank, safeErr := t.explore(start, limit, safeRisk, uint64(seed))
			free, _, err := t.explore(start, limit, 0, uint64(seed))
			if err := cmp.Or(safeErr, err); err != nil {
				return err
			}
			broken, unguarded, ranks = append(broken, share), append(unguarded, free), append(ranks, rank)
		}
		percent := func(v float64) string { return fmt.Sprintf("%.1f%%", v) }
		printRow(t.name, percent(100-t.rank(limit, 0)), percent(stat.Mean(broken, nil)), percent(slices.Max(broken)),
			percent(stat.Mean(unguarded, nil)), percent(stat.Mean(ranks, nil)), percent(slices.Max(ranks)))
	}
	return nil
}

// explore returns the percentage of probes over a limit on latency, and the rank of Best at the end.
func (t *table) explore(start row, limit, risk float64, seed uint64) (broken, rank float64, err error) {
	config := gpucb.Config{Seed: seed, Risk: risk, Limits: []gpucb.Limit{gpucb.AtMost("latency", limit)}}
	for _, level := range start.levels {
		config.Start = append(config.Start, float64(level))
	}
	opt, err := gpucb.NewLive(t.space(), config)
	if err != nil {
		return 0, 0, err
	}
	measure := func(r *row) gpucb.Measurement {
		return gpucb.Measurement{Cost: r.latency, Values: []float64{r.latency}}
	}
	step, steps := t.stepOf(opt, measure), slices.Max(budgets)
	for range steps {
		r, _, err := step()
		if err != nil {
			return 0, 0, err
		}
		if r != nil && r.latency > limit {
			broken += 100 / float64(steps)
		}
	}
	best, _ := opt.Best()
	return broken, t.rank(t.at(best).latency, 0), nil
}
