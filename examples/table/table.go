package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

// A row is one measured configuration.
type row struct {
	gpucb.Measurement
	theta []float64
	line  int
	reads int
}

// A table stands in for a system: measuring a configuration looks up its row.
type table struct {
	space      streamopt.Space
	limits     []gpucb.Limit
	objectives []gpucb.Objective
	rows       []*row // by configuration, then by cost
}

func byTheta(r *row, theta []float64) int { return slices.Compare(r.theta, theta) }
func byCost(r *row, cost float64) int     { return cmp.Compare(r.Cost, cost) }

func (t *table) arrange() {
	slices.SortStableFunc(t.rows, func(a, b *row) int { return cmp.Or(byTheta(a, b.theta), byCost(a, b.Cost)) })
}

// repeats returns the rows of a configuration.
func (t *table) repeats(theta []float64) []*row {
	first, _ := slices.BinarySearchFunc(t.rows, theta, byTheta)
	end := first
	for end < len(t.rows) && byTheta(t.rows[end], theta) == 0 {
		end++
	}
	return t.rows[first:end]
}

// measure returns each row of a configuration in turn, in the order of the file.
func (t *table) measure(theta []float64) *row {
	r := slices.MinFunc(t.repeats(theta), func(a, b *row) int { return cmp.Or(a.reads-b.reads, a.line-b.line) })
	r.reads++
	return r
}

// typical returns the median row of a configuration.
func (t *table) typical(theta []float64) *row {
	rows := t.repeats(theta)
	return rows[len(rows)/2]
}

// configurations returns that of every row.
func (t *table) configurations() [][]float64 {
	thetas := make([][]float64, len(t.rows))
	for i, r := range t.rows {
		thetas[i] = r.theta
	}
	return thetas
}

func (t *table) keeps(r *row) bool { return slices.EqualFunc(t.limits, r.Values, gpucb.Limit.Holds) }

// eligible returns the rows that keep the limits, cheapest first.
func (t *table) eligible() []*row {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !t.keeps(r) })
	slices.SortStableFunc(rows, func(a, b *row) int { return byCost(a, b.Cost) })
	return rows
}

// cheaper counts the rows, which ascend, below a cost.
func cheaper(rows []*row, cost float64) int {
	n, _ := slices.BinarySearchFunc(rows, cost, byCost)
	return n
}

// start returns the configuration to measure first, if the options call for one.
func (t *table) start(o options) ([]float64, error) {
	if o.safe && len(t.limits) == 0 {
		return nil, errors.New("-safe needs a -limit to keep")
	}
	if o.start != 0 {
		i := slices.IndexFunc(t.rows, func(r *row) bool { return r.line == o.start })
		if i < 0 {
			return nil, fmt.Errorf("-start: no row begins on line %d", o.start)
		}
		if o.safe && !t.keeps(t.rows[i]) {
			return nil, fmt.Errorf("-start: line %d breaks a limit, so it is no safe start", o.start)
		}
		return t.rows[i].theta, nil
	}
	if !o.safe {
		return nil, nil
	}
	rows := t.eligible()
	if len(rows) == 0 {
		return nil, errors.New("-safe: no row keeps the limits")
	}
	return rows[len(rows)/2].theta, nil
}
