package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ramp is a table of 99 rows, where latency and throughput both grow with each parameter.
func ramp(t *testing.T) *table {
	text := "a,b,throughput,latency\n"
	for n := range 100 {
		if n != 55 {
			text += fmt.Sprintf("%d,%d,%d,%d\n", 1<<(n/10), n%10, 1+n, 1+n)
		}
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "ramp.csv"), []byte(text), 0o600))
	tables, err := readTables(folder)
	require.NoError(t, err)
	return tables[0]
}

func TestRankCountsOnlyEligibleRows(t *testing.T) {
	table := ramp(t)
	assert.Equal(t, []int{10, 10}, table.sizes)
	assert.Nil(t, table.find([]int{5, 5}))
	assert.Zero(t, table.rank(1, 0))
	assert.Equal(t, 50.0, table.rank(96, 91))
}

func TestGoTunersSearchATable(t *testing.T) {
	for _, tuner := range []tuner{ours, goptunaTPE, random} {
		ranks, err := tuner.ranks(task{table: ramp(t)})
		require.NoError(t, err)
		assert.IsNonIncreasing(t, ranks, tuner.name)
		assert.Less(t, ranks[len(ranks)-1], 15.0, tuner.name)
	}
}

func TestHypervolumeOfAStaircase(t *testing.T) {
	at := func(a, b float64) *row { return &row{latency: math.Exp(a), throughput: math.Exp(-b)} }
	rows := []*row{at(2, 1), at(1, 3), at(3, 2), at(5, 0), at(2, 1), at(11, 10)}
	assert.InDelta(t, 3*1+2*2, hypervolume(rows, [2]float64{4, 4}), 1e-12)
	reference := referencePoint(rows)
	assert.InDeltaSlice(t, []float64{6, 4}, reference[:], 1e-12)
}

func TestMostOfAFrontIsFound(t *testing.T) {
	found, err := ours.hypervolumes(task{table: ramp(t)})
	require.NoError(t, err)
	assert.IsNonDecreasing(t, found)
	assert.Greater(t, found[len(found)-1], 95.0)
}

func TestNothingBeatsTheLeastLatencyOfAJob(t *testing.T) {
	for seed := range 3 {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		j := newJob(rng)
		s, lowest := j.system(rng), math.Inf(1)
		for range 100_000 {
			theta := s.repair(drawFrom(rng, jobSpace))
			require.True(t, s.allows(theta))
			lowest = min(lowest, j.latency(theta))
		}
		assert.GreaterOrEqual(t, lowest, j.leastLatency())
		assert.Less(t, lowest, 1.05*j.leastLatency())
	}
}

func TestPeersAreToldTheConditions(t *testing.T) {
	params := peerParams(jobSpace)
	assert.Equal(t, peerParam{"int", 1, 19, []int{3, 2}}, params[4])
	assert.Equal(t, peerParam{"choice", 0, 2, []int{5, 1}}, params[7])
	assert.Nil(t, params[5].When)
}

func TestShiftedFunctionsAreZeroAtTheirOptimum(t *testing.T) {
	for i, f := range []func([]float64) float64{levy, ackley, rosenbrock, rastrigin, dixonPrice, schwefel, cone, camel, himmelblau} {
		assert.InDelta(t, 0, f(make([]float64, 4)), 1e-4, "function %d", i)
		assert.Greater(t, f([]float64{0.3, 0.3, 0.3, 0.3}), 1e-2, "function %d", i)
	}
}

func TestSearchBeatsRandomOnAFunction(t *testing.T) {
	f := tuningSet[len(tuningSet)-1]
	searched, err := f.regret(gpucbSolver("gpucb", 4), 1)
	require.NoError(t, err)
	drawn, err := f.regret(randomSolver, 1)
	require.NoError(t, err)
	assert.Less(t, searched, drawn/2)
}
