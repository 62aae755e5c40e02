package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

// A task is to find the least latency in a table among the rows with at least a floor of throughput,
// or else the whole trade-off between the two.
type task struct {
	*table
	floor    float64 // 0 for none
	tradeOff bool
	seed     uint64
}

// A stepper takes one measurement. It returns the row, or nil if the table lacks it, and the CPU time of the tuner.
type stepper func() (*row, time.Duration, error)

// A tuner begins a search.
type tuner struct {
	name  string
	begin func(task) (stepper, error)
}

func (t *table) space() (space streamopt.Space) {
	for i, n := range t.sizes {
		space = append(space, streamopt.Int(fmt.Sprint("x", i), 0, n-1))
	}
	return space
}

func (t *table) at(theta []float64) *row {
	levels := make([]int, len(theta))
	for i, v := range theta {
		levels[i] = int(v)
	}
	return t.find(levels)
}

// stepOf drives gpucb, with measure giving a row's figures.
func (t *table) stepOf(opt *gpucb.Live, measure func(*row) gpucb.Measurement) stepper {
	return timed(func() (*row, error) {
		theta, err := opt.Ask()
		if err != nil {
			return nil, err
		}
		r := t.at(theta)
		if r == nil {
			return nil, opt.Reject(theta)
		}
		return r, opt.Tell(theta, measure(r))
	})
}

func timed(step func() (*row, error)) stepper {
	return func() (*row, time.Duration, error) {
		began := cpuTime()
		r, err := step()
		return r, cpuTime() - began, err
	}
}

// ours has default settings, and is told the figures as they stand in the table.
var ours = tuner{"gpucb", func(t task) (stepper, error) {
	config := gpucb.Config{Seed: t.seed}
	if t.floor > 0 {
		config.Limits = []gpucb.Limit{gpucb.AtLeast("throughput", t.floor)}
	}
	if t.tradeOff {
		config.Objectives = []gpucb.Objective{gpucb.Maximize("throughput")}
	}
	opt, err := gpucb.NewLive(t.space(), config)
	return t.stepOf(opt, func(r *row) gpucb.Measurement {
		throughput := []float64{r.throughput}
		return gpucb.Measurement{Cost: r.latency, Values: throughput[:len(config.Limits)], Objectives: throughput[:len(config.Objectives)]}
	}), err
}}

var random = tuner{"Random rows, without repeats", func(t task) (stepper, error) {
	order, n := rand.New(rand.NewPCG(t.seed, 0)).Perm(len(t.rows)), -1
	return timed(func() (*row, error) {
		n++
		return &t.rows[order[n%len(order)]], nil
	}), nil
}}

// forPeers returns a row's costs and its shortfall in throughput, all as logarithms, which suits
// the peers best. They learn nothing from a failed trial, so a missing row reads as the worst seen.
func (t task) forPeers(r *row, worst *row) (costs [2]float64, shortfall float64) {
	if r == nil {
		r = worst
	}
	worst.latency, worst.throughput = max(worst.latency, r.latency), min(worst.throughput, r.throughput)
	if t.floor > 0 {
		shortfall = math.Log(t.floor / r.throughput)
	}
	return r.costs(), shortfall
}

// middling stands in for the worst row until a worse one is seen.
func (t task) middling() *row {
	return &row{
		latency:    t.sorted(func(r row) float64 { return r.latency })[len(t.rows)/2],
		throughput: t.sorted(func(r row) float64 { return r.throughput })[len(t.rows)/2],
	}
}

var goptunaTPE = tuner{"goptuna TPE", func(t task) (stepper, error) {
	study, err := goptuna.CreateStudy("storm", goptuna.StudyOptionLogger(nil),
		goptuna.StudyOptionSampler(tpe.NewSampler(tpe.SamplerOptionSeed(int64(t.seed)))))
	worst := t.middling()
	return timed(func() (r *row, err error) {
		err = study.Optimize(func(trial goptuna.Trial) (_ float64, err error) {
			levels := make([]int, len(t.sizes))
			for i, n := range t.sizes {
				if levels[i], err = trial.SuggestInt(fmt.Sprint("x", i), 0, n-1); err != nil {
					return 0, err
				}
			}
			r = t.find(levels)
			costs, _ := t.forPeers(r, worst)
			return costs[0], nil
		}, 1)
		return r, err
	}), err
}}

// optuna returns the tuner for one of Optuna's samplers.
func (p *python) optuna(s sampler) tuner {
	return tuner{s.name, func(t task) (stepper, error) {
		objectives := 1
		if t.tradeOff {
			objectives = 2
		}
		study, err := p.study(s, t.space(), t.seed, objectives, t.floor > 0)
		worst := t.middling()
		return func() (*row, time.Duration, error) {
			theta, err := study.ask()
			if err != nil {
				return nil, 0, err
			}
			r := t.at(theta)
			costs, shortfall := t.forPeers(r, worst)
			err = study.tell(shortfall, costs[:objectives]...)
			return r, study.cpu, err
		}, err
	}}
}
