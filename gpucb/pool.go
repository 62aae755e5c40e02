package gpucb

import (
	"math"
	"slices"
)

// stray is the distance from the median of a site, in median absolute deviations, beyond which a
// reading is an outlier. For normal noise that is five standard deviations.
const stray = 7.5

// A pool sums up the scores at one site.
type pool struct {
	mean    float64
	weight  float64 // the number of readings, each discounted for its age
	scatter float64 // their variance; NaN for a single one
	extra   float64 // variance that repeats do not explain: drift since the newest, or being an outlier
	doubted bool    // whether the model takes it for an outlier
}

// newPool weighs the scores by weights, which ascend to at most 1. It may overwrite the scores.
func newPool(scores, weights []float64) pool {
	p := pool{extra: 1/weights[len(weights)-1] - 1}
	if len(scores) > 2 {
		rein(scores)
	}
	for i, v := range scores {
		p.mean, p.weight = p.mean+weights[i]*v, p.weight+weights[i]
	}
	p.mean /= p.weight
	if p.scatter = math.NaN(); len(scores) > 1 {
		p.scatter = 0
		for _, v := range scores {
			p.scatter += (v - p.mean) * (v - p.mean) / float64(len(scores)-1)
		}
	}
	return p
}

// rein pulls outlying scores in to the edge of the others.
func rein(scores []float64) {
	sorted := slices.Clone(scores)
	slices.Sort(sorted)
	middle := quantile(sorted, 0.5)
	for i, v := range sorted {
		sorted[i] = math.Abs(v - middle)
	}
	slices.Sort(sorted)
	reach := stray * quantile(sorted, 0.5)
	for i, v := range scores {
		scores[i] = clamp(v, middle-reach, middle+reach)
	}
}

// readingError returns the variance of one reading as the repeats show it, and the number of sites
// that have repeats. A wild site cannot raise it far above the median.
func readingError(pools []pool) (variance float64, sites int) {
	var scatters []float64
	for _, p := range pools {
		if !math.IsNaN(p.scatter) {
			scatters = append(scatters, p.scatter)
		}
	}
	slices.Sort(scatters)
	for _, v := range scatters {
		variance += min(v, stray*scatters[(len(scatters)-1)/2]) / float64(len(scatters))
	}
	return variance, len(scatters)
}
