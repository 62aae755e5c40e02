package gpucb

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

// attempts bounds the tries to get one configuration past the rules.
const attempts = 16

// A box is the domain of all that the rules allow within the bounds, when that is too much to list.
type box struct {
	space  streamopt.Space
	rules  rules.Set
	anchor []float64 // a member, towards which forbidden configurations are pulled
}

// newBox takes start as the anchor, or else looks for one. Rules such as budgets tend to leave a
// corner, so it tries points ever closer to the lowest, the highest and random corners.
func newBox(space streamopt.Space, r rules.Set, start []float64) (*box, error) {
	b, rng := &box{space, r, start}, rand.New(rand.NewPCG(0, 0))
	for i := 0; b.anchor == nil; i++ {
		if i == ruleChecks {
			return nil, errors.New("no configuration was found that keeps Config.Rules; give one as Config.Start")
		}
		corner := make([]float64, len(space))
		for d, p := range space {
			corner[d] = p.FromUnit(float64([...]int{0, 1, rng.IntN(2)}[i%3]))
		}
		if theta := b.between(corner, b.random(rng), math.Exp2(-float64(i%attempts))); r.Allows(theta) {
			b.anchor = theta
		}
	}
	return b, nil
}

func (b *box) contains(theta []float64) bool { return b.space.Contains(theta) && b.rules.Allows(theta) }

func (b *box) all(limit int) [][]float64 {
	return slices.DeleteFunc(enumerate(b.space, limit), func(theta []float64) bool {
		return !slices.Equal(theta, b.space.Canonical(theta)) || !b.rules.Allows(theta)
	})
}

func (b *box) draw(rng *rand.Rand) []float64 {
	theta := b.random(rng)
	for i := 1; i < attempts && !b.rules.Allows(theta); i++ {
		theta = b.random(rng)
	}
	return b.nearest(theta)
}

// random returns a legal configuration, whatever the rules.
func (b *box) random(rng *rand.Rand) []float64 {
	theta := make([]float64, len(b.space))
	for d, p := range b.space {
		theta[d] = drawValue(rng, p)
	}
	return theta
}

// nearest bisects the way from the anchor to a forbidden theta for the edge of what is allowed.
func (b *box) nearest(theta []float64) []float64 {
	if theta = b.space.Canonical(b.space.Nearest(theta)); b.rules.Allows(theta) {
		return theta
	}
	member, share := b.anchor, 0.0
	for stride := 0.5; stride*finest >= 1; stride /= 2 {
		if next := b.between(b.anchor, theta, share+stride); b.rules.Allows(next) {
			member, share = next, share+stride
		}
	}
	return member
}

// between returns the canonical configuration that lies a share of the way between two others.
func (b *box) between(from, to []float64, share float64) []float64 {
	theta := slices.Clone(from)
	for d, p := range b.space {
		if u := p.ToUnit(from[d]); !categorical(p) {
			theta[d] = snap(p, u+share*(p.ToUnit(to[d])-u))
		} else if share > 0.5 {
			theta[d] = to[d]
		}
	}
	return b.space.Canonical(theta)
}

func (b *box) neighbours(rng *rand.Rand, theta []float64, n int) [][]float64 {
	around := make([][]float64, 0, n)
	for i := 0; i < n*attempts && len(around) < n; i++ {
		if next := b.mutate(rng, theta); b.rules.Allows(next) {
			around = append(around, next)
		}
	}
	return around
}

// mutate returns theta with one parameter moved, or a few, by between a step and the whole range.
func (b *box) mutate(rng *rand.Rand, theta []float64) []float64 {
	theta = slices.Clone(theta)
	for more := true; more; more = rng.IntN(3) == 0 {
		d := rng.IntN(len(theta))
		p := b.space[d]
		if categorical(p) {
			theta[d] = drawValue(rng, p)
			continue
		}
		u, direction := p.ToUnit(theta[d]), 1
		if u == 1 || u > 0 && rng.IntN(2) == 0 {
			direction = -1
		}
		next := snap(p, u+float64(direction)*math.Pow(max(step(p), 1.0/finest), rng.Float64()))
		if next == theta[d] { // the steps of a logarithmic scale are long at its low end
			next = p.Neighbor(next, direction)
		}
		theta[d] = next
	}
	return b.space.Canonical(theta)
}
