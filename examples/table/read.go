package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
	"github.com/streamopt/streamopt/internal/csvfile"
)

// A reader turns the columns of a file into a table, one at a time.
type reader struct {
	table
	file  *csvfile.Table
	named map[int]bool // the columns that a flag names, which are no parameters
}

func readTable(o options) (*table, error) {
	file, err := csvfile.ReadFile(o.file)
	if err != nil {
		return nil, err
	}
	r := reader{file: file, named: map[int]bool{}}
	costs, err := r.figures(o.minimize)
	for i, cost := range costs {
		r.rows = append(r.rows, &row{line: file.Line(i), Measurement: gpucb.Measurement{Cost: cost}})
	}
	for _, limit := range o.limits {
		err = cmp.Or(err, r.addLimit(limit))
	}
	for _, objective := range o.versus {
		err = cmp.Or(err, r.addObjective(objective))
	}
	for _, name := range o.ignore {
		column, missing := file.Column(name)
		r.named[column], err = true, cmp.Or(err, missing)
	}
	for column := range file.Header {
		if err == nil && !r.named[column] {
			err = r.addParameter(column)
		}
	}
	if err == nil && len(r.space) == 0 {
		err = errors.New("no column is left to be a parameter")
	}
	r.arrange()
	return &r.table, err
}

// figures returns the numbers in a column of results.
func (r *reader) figures(name string) ([]float64, error) {
	column, err := r.file.Column(name)
	if err != nil {
		return nil, err
	}
	r.named[column] = true
	return r.file.Numbers(column)
}

func (r *reader) addLimit(text string) error {
	limit := gpucb.AtLeast
	name, number, ok := strings.Cut(text, ">=")
	if !ok {
		limit = gpucb.AtMost
		name, number, _ = strings.Cut(text, "<=")
	}
	bound, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil {
		return fmt.Errorf("-limit %q: want 'COLUMN>=NUMBER' or 'COLUMN<=NUMBER', in quotes", text)
	}
	values, err := r.figures(name)
	r.limits = append(r.limits, limit(name, bound))
	for i := range min(len(values), len(r.rows)) {
		r.rows[i].Values = append(r.rows[i].Values, values[i])
	}
	return err
}

func (r *reader) addObjective(text string) error {
	objective := gpucb.Maximize
	name, ok := strings.CutSuffix(text, ":max")
	if !ok {
		objective = gpucb.Minimize
		if name, ok = strings.CutSuffix(text, ":min"); !ok {
			return fmt.Errorf("-versus %q: want COLUMN:max or COLUMN:min", text)
		}
	}
	values, err := r.figures(name)
	r.objectives = append(r.objectives, objective(name))
	for i := range min(len(values), len(r.rows)) {
		r.rows[i].Objectives = append(r.rows[i].Objectives, values[i])
	}
	return err
}

// addParameter makes ordered levels of a column of numbers, and a choice of any other.
func (r *reader) addParameter(column int) (err error) {
	name := cmp.Or(r.file.Header[column], fmt.Sprint("column ", column+1))
	var values []float64
	if r.file.Numeric(column) {
		values, err = r.file.Numbers(column)
		r.space = append(r.space, streamopt.Levels(name, values...))
	} else {
		cells := r.file.Text(column)
		labels := slices.Compact(slices.Sorted(slices.Values(cells)))
		for _, cell := range cells {
			i, _ := slices.BinarySearch(labels, cell)
			values = append(values, float64(i))
		}
		r.space = append(r.space, streamopt.Choice(name, labels...))
	}
	for i, v := range values {
		r.rows[i].theta = append(r.rows[i].theta, v)
	}
	return err
}
