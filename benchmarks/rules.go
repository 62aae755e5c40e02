package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
)

// The made-up job's buffers must fit in jobMemory, and a reading of it is off by about jobNoise.
const jobMemory, jobNoise = 256, 0.03

var jobSpace = streamopt.Space{
	streamopt.Int("workers", 1, 64),
	streamopt.LogInt("buffer", 1, 256),
	streamopt.LogInt("batch", 1, 4096),
	streamopt.Choice("codec", "none", "lz4", "zstd"),
	streamopt.Int("level", 1, 19).When("codec", "zstd"),
	streamopt.Choice("store", "heap", "rocksdb"),
	streamopt.LogInt("cache", 8, 4096).When("store", "rocksdb"),
	streamopt.Choice("compaction", "level", "universal", "fifo").When("store", "rocksdb"),
}

// A job is a made-up stream job. Each seed gives another, with another best codec and store.
type job struct {
	work, spill, batch, level, cache float64
	codecs, compactions              [3]float64
	heap                             float64
}

func newJob(rng *rand.Rand) job {
	between := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, rng.Float64()) }
	return job{
		work: between(50, 400), spill: between(30, 200), batch: between(8, 1000), level: between(2, 15), cache: between(32, 2048),
		codecs:      [3]float64{between(1.1, 1.6), between(1, 1.3), between(0.85, 1.1)},
		compactions: [3]float64{between(0.8, 1.3), between(0.8, 1.3), between(0.8, 1.3)},
		heap:        between(0.9, 1.4),
	}
}

// latency is a product of independent parts, so that its least value can be found part by part.
func (j job) latency(theta []float64) float64 {
	off := func(v, best float64) float64 { return 1 + math.Pow(math.Log(v/best), 2)/16 }
	codec, store := j.codecs[int(theta[3])], j.heap
	if theta[3] == 2 {
		codec *= off(theta[4], j.level)
	}
	if theta[5] == 1 {
		store = j.compactions[int(theta[7])] * off(theta[6], j.cache)
	}
	return (j.work/theta[0] + j.spill/theta[1]) * off(theta[2], j.batch) * codec * store
}

func (j job) leastLatency() float64 {
	least := math.Inf(1)
	for workers := 1.0; workers <= 64; workers++ {
		for i := range 3 * 2 * 3 {
			least = min(least, j.latency([]float64{
				workers, math.Floor(jobMemory / workers), math.Round(j.batch),
				float64(i % 3), math.Round(j.level), float64(i / 3 % 2), math.Round(j.cache), float64(i / 6),
			}))
		}
	}
	return least
}

// system tells the logarithm of the latency, which suits the peers best.
func (j job) system(rng *rand.Rand) system {
	return system{
		space:   jobSpace,
		measure: func(theta []float64) float64 { return math.Log(j.latency(theta)) + jobNoise*rng.NormFloat64() },
		excess:  func(theta []float64) float64 { return math.Log(theta[0] * theta[1] / jobMemory) },
		repair: func(theta []float64) []float64 {
			theta = slices.Clone(theta)
			theta[1] = math.Floor(jobMemory / theta[0])
			return theta
		},
	}
}

// rules prints by how many percent each solver's recommendation exceeds the least latency.
func (b *bench) rules() error {
	printBudgets()
	p := b.python
	for _, s := range []solver{
		gpucbSolver("gpucb", 1), p.optunaSolver(optunaGP, false),
		p.optunaSolver(optunaTPE, false), p.optunaSolver(optunaGrouped, false), p.optunaSolver(optunaGrouped, true), randomSolver,
	} {
		if err := b.printMeans(s.name, s.tuneJob); err != nil {
			return err
		}
	}
	return nil
}

func (s solver) tuneJob(seed int) (extra []float64, err error) {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	j := newJob(rng)
	picks, err := s.solve(j.system(rng), uint64(seed), slices.Max(budgets))
	if err != nil {
		return nil, err
	}
	for _, n := range budgets {
		extra = append(extra, 100*(j.latency(picks[n-1])/j.leastLatency()-1))
	}
	return extra, nil
}
