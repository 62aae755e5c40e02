package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/streamopt/streamopt"
)

// A family is a kind of test function. Each seed draws another member, with its optimum elsewhere.
type family struct {
	name        string
	dim, budget int
	// A reading has noise of a share of the median regret, and of a share of its own.
	noise, relative float64
	shape           shape
	choices         int // the number of leading parameters that are a Choice of four
}

// tuningSet holds the families on which the defaults of gpucb were chosen.
var tuningSet = []family{
	{"Wells", 4, 60, 0.07, 0, wells(4, 0.05), 0},
	{"Wells", 6, 70, 0, 0, wells(6, 0.1), 0},
	{"Wells", 6, 70, 0.07, 0, wells(6, 0.1), 0},
	{"Wells at the bounds", 5, 60, 0.07, 0, wells(5, -0.25), 0},
	{"Wells, 5 matter", 20, 70, 0.06, 0, wells(5, 0.1), 0},
	{"Levy", 5, 60, 0.03, 0, shifted(14, 5, levy), 0},
	{"Ackley", 8, 70, 0.04, 0, shifted(20, 8, ackley), 0},
	{"Dixon-Price", 4, 60, 0, 0.2, shifted(10, 4, dixonPrice), 0},
	{"Himmelblau", 2, 50, 0.04, 0, shifted(9, 2, himmelblau), 0},
	{"Pipeline", 6, 50, 0.03, 0.05, pipeline, 0},
	{"Mostly monotone", 8, 40, 0.02, 0.1, monotone, 0},
	{"Mixed", 6, 50, 0.05, 0, mixed, 3},
}

// heldOutSet holds families that played no part in that choice.
var heldOutSet = []family{
	{"Wells", 3, 50, 0.1, 0, wells(3, 0.05), 0},
	{"Wells", 8, 80, 0.05, 0, wells(8, 0.1), 0},
	{"Wells at the bounds", 6, 70, 0, 0, wells(6, -0.25), 0},
	{"Levy, 4 matter", 25, 80, 0.04, 0, shifted(14, 4, levy), 0},
	{"Rastrigin", 4, 60, 0.05, 0, shifted(10, 4, rastrigin), 0},
	{"Rosenbrock", 6, 80, 0, 0.15, shifted(6, 6, rosenbrock), 0},
	{"Schwefel 1.2", 7, 70, 0.05, 0, shifted(1, 7, schwefel), 0},
	{"Cone", 12, 80, 0.08, 0, shifted(1, 12, cone), 0},
	{"Six-hump camel", 2, 40, 0.03, 0, shifted(4, 2, camel), 0},
	{"Styblinski-Tang", 4, 60, 0.05, 0, styblinskiTang, 0},
	{"Bowl by a cliff", 4, 50, 0.02, 0.1, cliff, 0},
	{"Mixed", 9, 70, 0.08, 0, mixed, 3},
}

// functions prints the mean regret of each solver's last recommendation, in percent of the median
// regret over the space. The geometric mean is of those figures plus regretFloor.
func (b *bench) functions(set []family) error {
	const regretFloor = 0.1 // a difference below this matters to no one
	solvers := slices.DeleteFunc([]solver{
		gpucbSolver("gpucb", 1), gpucbSolver("gpucb, 4 at a time", 4),
		b.python.optunaSolver(optunaGP, false), b.python.optunaSolver(optunaTPE, false), randomSolver,
	}, func(s solver) bool { return !strings.HasPrefix(s.name, b.only) })
	header, columns := []string{"Function", "Parameters", "Measurements"}, make([][]float64, len(solvers))
	for _, s := range solvers {
		header = append(header, s.name)
	}
	printHeader(header...)
	for _, f := range set {
		cells := []string{f.name, fmt.Sprint(f.dim), fmt.Sprint(f.budget)}
		for i, s := range solvers {
			mean := 0.0
			for seed := range uint64(b.seeds) {
				regret, err := f.regret(s, seed)
				if err != nil {
					return err
				}
				mean += regret / float64(b.seeds)
			}
			cells, columns[i] = append(cells, fmt.Sprintf("%.2f", mean)), append(columns[i], mean+regretFloor)
		}
		printRow(cells...)
	}
	cells := []string{"Geometric mean", "", ""}
	for _, column := range columns {
		cells = append(cells, fmt.Sprintf("%.2f", stat.GeometricMean(column, nil)))
	}
	printRow(cells...)
	return nil
}

// regret runs a solver on one member of the family.
func (f family) regret(s solver, seed uint64) (float64, error) {
	rng := rand.New(rand.NewPCG(seed, uint64(f.dim)))
	regret, space := f.shape(rng, f.dim), make(streamopt.Space, f.dim)
	for i := range space {
		if space[i] = streamopt.Float(fmt.Sprint("x", i), 0, 1); i < f.choices {
			space[i] = streamopt.Choice(space[i].Name(), "a", "b", "c", "d")
		}
	}
	sample := make([]float64, 1000)
	for i := range sample {
		sample[i] = regret(drawFrom(rng, space))
	}
	median := slices.Sorted(slices.Values(sample))[len(sample)/2]
	measure := func(x []float64) float64 {
		return regret(x)*math.Exp(f.relative*rng.NormFloat64()) + f.noise*median*rng.NormFloat64()
	}
	picks, err := s.solve(system{space: space, measure: measure}, seed, f.budget)
	if err != nil {
		return 0, err
	}
	return 100 * regret(picks[f.budget-1]) / median, nil
}
