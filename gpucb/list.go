package gpucb

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt/internal/rules"
)

// A list is a domain whose members are spelled out: Config.Candidates, or all of a small space.
type list struct {
	grid    grid
	members [][]float64 // in ascending order
	points  []float64   // theirs, one after another, without the context
}

// newList copies those of the legal configurations that keep the rules.
func newList(g grid, r rules.Set, configurations [][]float64) (*list, error) {
	l := &list{grid: newGrid(g.space, nil)}
	for _, theta := range configurations {
		if theta = g.space.Canonical(theta); r.Allows(theta) {
			l.members = append(l.members, theta)
		}
	}
	if len(l.members) == 0 {
		return nil, errAllForbidden
	}
	slices.SortFunc(l.members, slices.Compare)
	l.members = slices.CompactFunc(l.members, slices.Equal)
	l.points = make([]float64, 0, len(l.members)*len(g.space))
	for _, theta := range l.members {
		l.points = append(l.points, l.grid.locate(theta, nil)...)
	}
	return l, nil
}

func (l *list) contains(theta []float64) bool {
	_, found := slices.BinarySearchFunc(l.members, theta, slices.Compare)
	return found
}

func (l *list) all(limit int) [][]float64 {
	if len(l.members) > limit {
		return nil
	}
	return l.members
}

func (l *list) draw(rng *rand.Rand) []float64 { return l.members[rng.IntN(len(l.members))] }

func (l *list) nearest(theta []float64) []float64 {
	if i, found := slices.BinarySearchFunc(l.members, theta, slices.Compare); found {
		return l.members[i]
	}
	return l.closest(theta, 1, 0, 1)[0]
}

// maxScan bounds the members that one call of neighbours looks at, to a fraction of a millisecond.
const maxScan = 1 << 12

// neighbours returns the closest members or, of a long list, the closest of a random sample.
func (l *list) neighbours(rng *rand.Rand, theta []float64, n int) [][]float64 {
	stride := 1 + len(l.members)/maxScan
	return l.closest(theta, n, rng.IntN(stride), stride)
}

// closest returns the n members nearest to theta, nearest first, among every stride-th from first.
func (l *list) closest(theta []float64, n, first, stride int) [][]float64 {
	x := l.grid.locate(theta, nil)
	members, distances := make([][]float64, n), slices.Repeat([]float64{math.Inf(1)}, n)
	for i := first; i < len(l.members); i += stride {
		if d := distance(x, l.points[i*len(x):], distances[n-1]); d < distances[n-1] {
			at, _ := slices.BinarySearch(distances, d)
			members, distances = slices.Insert(members[:n-1], at, l.members[i]), slices.Insert(distances[:n-1], at, d)
		}
	}
	return slices.DeleteFunc(members, func(theta []float64) bool { return theta == nil })
}
