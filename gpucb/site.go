package gpucb

import (
	"math"
	"slices"
)

// maxReadings bounds the readings kept at one site. Their mean has a quarter of the noise of one.
const maxReadings = 16

// A reading is one measurement: the cost, then the value for each limit, then for each objective.
// An index into its values is called a figure.
type reading struct {
	at     int // the number of measurements before it
	values []float64
}

// A site is a configuration in a context, and what was seen there. One without readings was rejected.
type site struct {
	theta, context []float64
	x              []float64 // its point on the grid
	member         []float64 // the nearest configuration that may be proposed
	readings       []reading // oldest first
	visited        int       // the number of measurements before it was last measured or rejected
}

func (s *site) measured() bool { return len(s.readings) > 0 }

// column returns one figure of each reading, in ascending order.
func column(readings []reading, figure int) []float64 {
	values := make([]float64, len(readings))
	for i, r := range readings {
		values[i] = r.values[figure]
	}
	slices.Sort(values)
	return values
}

// median returns the median of one figure at a measured site.
func (s *site) median(figure int) float64 {
	if len(s.readings) == 1 {
		return s.readings[0].values[figure]
	}
	return quantile(column(s.readings, figure), 0.5)
}

// quantile interpolates in values, which ascend.
func quantile(values []float64, q float64) float64 {
	whole, part := math.Modf(q * float64(len(values)-1))
	i := int(whole)
	if part == 0 {
		return values[i]
	}
	return (1-part)*values[i] + part*values[i+1]
}

func (s *site) add(r reading) {
	if len(s.readings) == maxReadings {
		s.readings = slices.Delete(s.readings, 0, 1)
	}
	s.readings = append(s.readings, r)
}

// find returns the index of the site at x, or -1.
func find(sites []*site, x []float64) int {
	return slices.IndexFunc(sites, func(s *site) bool { return slices.Equal(s.x, x) })
}
