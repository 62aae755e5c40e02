package gpucb

import (
	"math"
	"slices"

	"github.com/streamopt/streamopt"
)

// What a surface believes before it has data. Scores have about unit variance, and ranges unit length.
var (
	scaleBelief    = belief{centre: math.Log(0.5), spread: 0.7, lo: math.Log(0.02), hi: math.Log(100)}
	varianceBelief = belief{centre: 0, spread: 1, lo: math.Log(1e-3), hi: math.Log(100)}
	noiseBelief    = belief{centre: math.Log(0.01), spread: 2, lo: math.Log(1e-5), hi: math.Log(2)}
)

const (
	// effectVariance is that of a surface's unknown level, and of the sum of the parameters' own effects.
	effectVariance = 0.5
	// trendVariance is the sum of the variances of the slopes, which carry a trend beyond the readings.
	trendVariance = 2
	// refitShare is the share of new measurements among the sites that calls for a new fit.
	refitShare = 1.0 / 16
	// refitSteps bounds a fit. Each starts from the prior: from the last fit, it would stay with
	// whatever the first few readings made of the parameters.
	refitSteps = 12
)

// beliefs returns the prior on the log parameters of a surface. Length scales are expected to grow
// with the distance between random points, so that a function of many parameters is not taken to be
// more intricate than one of few (Hvarfner, Hellsten and Nardi, 2024).
func beliefs(g grid) []belief {
	scale, additive := scaleBelief, varianceBelief
	scale.centre += math.Log(squaredSpan(g)) / 2
	additive.centre = math.Log(effectVariance/float64(g.dim())) + 2*scale.centre
	return append(slices.Repeat([]belief{scale}, g.dim()), varianceBelief, noiseBelief, additive)
}

// squaredSpan returns the mean squared distance between two random points of the grid, and at least
// that along one continuous parameter.
func squaredSpan(g grid) (sum float64) {
	const continuous = 1.0 / 6
	for d := range g.dim() {
		sum += squaredGap(g.param(d))
	}
	return max(sum, continuous)
}

// squaredGap returns the mean squared distance between two random values of p.
func squaredGap(p streamopt.Param) float64 {
	switch n := float64(p.Len()); {
	case n == 0:
		return 1.0 / 6
	case n == 1 || categorical(p):
		return 1 - 1/n
	default:
		return (n + 1) / (n - 1) / 6
	}
}

func centres(beliefs []belief) []float64 {
	logs := make([]float64, len(beliefs))
	for i, b := range beliefs {
		logs[i] = b.centre
	}
	return logs
}

// emptyGP returns a GP over the grid with the given log parameters.
func emptyGP(g grid, logs []float64) *GP {
	k := Kernel{Scales: make([]float64, g.dim()), Unordered: make([]bool, g.dim()), Slopes: make([]float64, g.dim()), Offset: effectVariance}
	for d := range g.dim() {
		if k.Unordered[d] = categorical(g.param(d)); !k.Unordered[d] {
			k.Slopes[d] = trendVariance / float64(g.dim())
		}
	}
	gp := newGP(Prior{Kernel: k})
	gp.setLogParameters(logs)
	return gp
}

// hyperparameters are the fitted log parameters of every surface, kept because a fit is dear.
type hyperparameters struct {
	logs  [][]float64 // for each figure, and last for the chance to run; never changed in place
	stale int         // measurements and rejections since the fit
}

func newHyperparameters(p *problem) hyperparameters {
	return hyperparameters{logs: slices.Repeat([][]float64{centres(beliefs(p.grid))}, p.figures()+1)}
}

// age counts a measurement or a rejection.
func (h *hyperparameters) age() { h.stale = min(h.stale+1, maxMemory) }

// due reports whether a history of so many sites calls for a new fit.
func (h hyperparameters) due(sites int) bool { return float64(h.stale) > refitShare*float64(sites) }

// refit returns the parameters that suit the surfaces best.
func (h hyperparameters) refit(g grid, surfaces []*surface) hyperparameters {
	prior, logs := beliefs(g), slices.Clone(h.logs)
	for i, s := range surfaces {
		logs[i] = s.fit(prior, refitSteps)
	}
	return hyperparameters{logs: logs}
}
