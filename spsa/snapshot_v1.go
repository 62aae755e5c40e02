package spsa

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

// readVersion1 reads the part of a version 1 snapshot that later ones lay out otherwise.
// That version had one probe width for all parameters, and kept slopes rather than differences.
func (s *search) readVersion1(c *state.Codec) {
	var peak, ratio, caution float64
	if s.scale.fields(c); s.scale.seen > 0 {
		c.Float(&peak) // no longer used
	}
	for i := range s.stride.path {
		c.Range(&s.stride.path[i], -1e6, 1e6)
	}
	c.Range(&s.stride.boost, -3, 3)
	c.Range(&ratio, 0, math.MaxFloat64)
	s.stepFields(c)
	c.Range(&caution, 0.2, 1)
	c.Int(&s.stranded, 0, 6)

	s.calm, s.stride.age, s.stride.variance = s.steps, s.steps, 1
	s.widths.scale(ratio*caution, math.Inf(1))
	s.scale.multiply(2 * s.widths.size(0))
}
