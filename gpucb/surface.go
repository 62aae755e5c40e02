package gpucb

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// errorShare is the share of unexplained variance put down to chance until repeats tell better.
	errorShare = 0.25
	// spike is the surprise, in deviations, beyond which a site is doubted rather than believed.
	spike = 4
)

// A surface models one figure over the grid, as a smooth function plus two kinds of noise: a nugget
// of each site, which repeats cannot average out, and the error of each reading, which they can.
// Telling them apart is what stops the search from measuring a steady system twice in one place.
type surface struct {
	gp            *GP
	warp          warp
	pools         []pool  // one for each observation of gp
	error, nugget float64 // variances
}

// newSurface fills an empty GP with the pools at the points xs.
func newSurface(gp *GP, w warp, xs [][]float64, pools []pool) *surface {
	seen, repeated := readingError(pools)
	guessed := gp.prior.Noise * errorShare / float64(1+repeated*repeated)
	gp.prior.Noise -= guessed
	for i, p := range pools {
		gp.record(xs[i], p.mean, (seen+guessed)/p.weight+p.extra)
	}
	gp.catchUp()
	return &surface{gp: gp, warp: w, pools: pools, error: seen + guessed, nugget: gp.prior.Noise}
}

// fit returns the most probable log parameters under a prior. Their noise is all that repeats leave unexplained.
func (s *surface) fit(prior []belief, steps int) []float64 {
	gp, logs := s.gp.clone(), centres(prior)
	seen, _ := readingError(s.pools)
	for i, p := range s.pools {
		gp.noise[i] = seen/p.weight + p.extra
	}
	new(fitter).fit(gp, logs, prior, steps)
	return logs
}

// doubtSpikes discounts each site that lies far above what all the others predict for it, as a
// heavy-tailed likelihood would. A real cliff is believed again once a neighbour confirms it.
func (s *surface) doubtSpikes() {
	n, doubted := s.gp.Len(), false
	inverse := make([]float64, n*n)
	s.gp.chol.invert(inverse)
	for i := range s.pools {
		row := inverse[i*n : (i+1)*n]
		variance := 1 / floats.Dot(row, row)
		if miss := floats.Dot(row, s.gp.white) * variance; miss > spike*math.Sqrt(variance) {
			doubt := miss*miss - spike*spike*variance
			s.pools[i].extra, s.pools[i].doubted = s.pools[i].extra+doubt, true
			s.gp.noise[i] += doubt
			doubted = true
		}
	}
	if doubted {
		s.gp.refactor()
	}
}

// predict returns the beliefs at xs. Where pools[i] is not negative, xs[i] is the place of that pool.
func (s *surface) predict(xs [][]float64, pools []int) []Prediction {
	out := make([]Prediction, len(xs))
	s.gp.condition(out, xs, &s.gp.scratch)
	for i, at := range pools {
		p := &out[i]
		variance := p.Deviation*p.Deviation + s.nugget
		if at >= 0 {
			own := s.pools[at]
			doubt := s.error/own.weight + own.extra
			trust := s.nugget / (s.nugget + doubt)
			p.Mean += trust * (own.mean - p.Mean)
			variance = (1-trust)*(1-trust)*p.Deviation*p.Deviation + trust*doubt
		}
		p.Deviation = math.Sqrt(variance)
	}
	return out
}

// expecting returns the surface with a further reading at each of xs: the one predicted at like.
// Where the two are equal, no mean changes and only the deviations shrink (Desautels et al., 2014).
func (s *surface) expecting(xs, like [][]float64) *surface {
	next := *s
	next.gp = s.gp.clone()
	means := make([]Prediction, len(xs))
	s.gp.condition(means, like, &s.gp.scratch)
	for i, x := range xs {
		next.gp.record(x, means[i].Mean, s.error)
	}
	next.gp.catchUp()
	return &next
}

// value returns the figure that has a score.
func (s *surface) value(score float64) float64 {
	return clamp(s.warp.value(score), -math.MaxFloat64, math.MaxFloat64)
}
