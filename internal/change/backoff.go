package change

import (
	"math"

	"github.com/streamopt/streamopt/internal/state"
)

// maxDoublings bounds how often a wait doubles.
const maxDoublings = 3

// A Backoff is the wait before a change that has failed is tried again. The zero value waits for nothing.
type Backoff struct {
	Left     float64 // seconds
	Failures int
}

// Fail starts a wait of some seconds, doubled for each earlier failure.
func (b *Backoff) Fail(seconds float64) {
	b.Left, b.Failures = math.Ldexp(seconds, min(b.Failures, maxDoublings)), min(b.Failures+1, maxDoublings)
}

// Pass lets seconds go by.
func (b *Backoff) Pass(seconds float64) { b.Left = max(0, b.Left-seconds) }

// Waiting reports whether the wait lasts.
func (b *Backoff) Waiting() bool { return b.Left > 0 }

// Fields moves the wait to or from a snapshot.
func (b *Backoff) Fields(c *state.Codec) {
	c.Range(&b.Left, 0, math.MaxFloat64)
	c.Count(&b.Failures)
}
