package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamopt/streamopt/internal/csvfile"
)

// A row is a configuration, as the index of each parameter's level, and what was measured there.
type row struct {
	levels              []int
	throughput, latency float64
}

// costs returns the logarithms of latency and of the inverse of throughput.
func (r *row) costs() [2]float64 { return [2]float64{math.Log(r.latency), -math.Log(r.throughput)} }

// A table is every measured configuration of one job.
type table struct {
	name  string
	sizes []int // the number of levels of each parameter
	rows  []row
	index map[string]int
}

// readTables reads the CSV files in a folder, if one is named.
func readTables(folder string) ([]*table, error) {
	if folder == "" {
		return nil, nil
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.csv"))
	if err != nil || len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no CSV files", folder)
	}
	tables := make([]*table, len(paths))
	for i, path := range paths {
		if tables[i], err = readTable(path); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// readTable takes a file whose last two columns are throughput and latency.
func readTable(path string) (*table, error) {
	file, err := csvfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	params := len(file.Header) - 2
	if params < 1 {
		return nil, fmt.Errorf("%s needs columns for parameters, throughput and latency", path)
	}
	t := &table{name: strings.TrimSuffix(filepath.Base(path), ".csv"), rows: make([]row, file.Len()), index: map[string]int{}}
	columns := make([][]float64, len(file.Header))
	for c := range columns {
		if columns[c], err = file.Numbers(c); err != nil {
			return nil, err
		}
	}
	for _, column := range columns[:params] {
		levels := slices.Compact(slices.Sorted(slices.Values(column)))
		t.sizes = append(t.sizes, len(levels))
		for i, v := range column {
			t.rows[i].levels = append(t.rows[i].levels, slices.Index(levels, v))
		}
	}
	for i := range t.rows {
		r := &t.rows[i]
		if r.throughput, r.latency = columns[params][i], columns[params+1][i]; r.throughput <= 0 || r.latency <= 0 {
			return nil, fmt.Errorf("%s, line %d: throughput and latency must be positive", path, file.Line(i))
		}
		t.index[fmt.Sprint(r.levels)] = i
	}
	return t, nil
}

// find returns the row of a configuration, or nil if the table lacks it.
func (t *table) find(levels []int) *row {
	if i, ok := t.index[fmt.Sprint(levels)]; ok {
		return &t.rows[i]
	}
	return nil
}

// sorted returns a figure of every row, in ascending order.
func (t *table) sorted(figure func(row) float64) []float64 {
	values := make([]float64, len(t.rows))
	for i, r := range t.rows {
		values[i] = figure(r)
	}
	slices.Sort(values)
	return values
}

// rank returns the percentage of the rows at or above a throughput floor that beat a latency.
func (t *table) rank(latency, floor float64) float64 {
	better, eligible := 0.0, 0.0
	for _, r := range t.rows {
		if r.throughput >= floor {
			if eligible++; r.latency < latency {
				better++
			}
		}
	}
	return 100 * better / eligible
}
