package spsa

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	// overshoot is how far past a bound or a rule the estimate may go, in probe widths. Noise must
	// undo that much before it pulls the estimate inside, so an optimum on a bound is found on it, not near it.
	overshoot = 0.25

	// blockAt is the rise in cost that takes a step back, in recent differences within a pair.
	// Those are at least √2 deviations of the rise, so this is at least two.
	blockAt = 1.5

	// A rejected probe narrows the next ones by retreatShare.
	retreatShare = 0.7
	// After so many rejections in a row the estimate heads for what ran last, and no longer for the average.
	doubtAverage = 4
	// After so many, each halving the way back, it is there, and that cannot run any more either.
	maxStranded = 16
)

// A search moves an estimate through the unit cube, one pair of probes at a time.
// It is all that Reset forgets.
type search struct {
	cfg    Config
	domain *domain

	x       []float64
	average average
	steps   int
	calm    int // steps since the last sign that the search is still on its way

	cycle  cycle
	scale  scale
	stride stride
	widths widths

	move    []float64 // sum of the moves that the pairs of this step ask for
	sampled int       // how many those are

	before    []float64 // x before the last step
	lastLevel float64   // the cost there, or NaN if that step is not to be judged
	blocked   bool      // the last pair took a step back

	stranded int // rejected probes since the last that ran
}

func newSearch(cfg Config, d *domain, free int, start []float64) search {
	dim := len(start)
	return search{
		cfg: cfg, domain: d, x: slices.Clone(start), average: average{point: slices.Clone(start)},
		cycle: cycle{signs: make([]float64, dim)}, stride: newStride(cfg, dim, free), widths: newWidths(cfg, dim, free),
		move: make([]float64, dim), before: make([]float64, dim), lastLevel: math.NaN(),
	}
}

func (s *search) textbook() bool { return s.cfg.Gains != nil }

func (s *search) moveTo(u []float64) {
	copy(s.x, u)
	copy(s.average.point, u)
}

// wake makes the search young again, where it stands.
func (s *search) wake() {
	s.calm, s.lastLevel = 0, math.NaN()
	s.stride.rewind(0)
	s.widths.scale(widening, maxRatio)
}

// metric is the unit of distance in each parameter, for projecting onto the rules; nil without any.
// A mean step is the slope times the gain times the probes' width, and a projection must undo it in
// the same proportions, or the search would come to rest at the wrong point of a boundary.
func (s *search) metric() []float64 {
	if s.domain.rules.Len() == 0 {
		return nil
	}
	metric := slices.Repeat([]float64{1}, len(s.x))
	if !s.textbook() {
		for i, u := range s.domain.inside {
			metric[i] = math.Sqrt(s.widths.gain(i) * max(s.widths.around(i, u), halfStep(s.domain.space[i], u)))
		}
	}
	return metric
}

// centre returns the point nearest to the estimate that the bounds and rules allow.
func (s *search) centre() ([]float64, bool) {
	return s.domain.project(s.x, s.metric(), s.domain.inside)
}

// margin is how far the estimate may overshoot in parameter i.
func (s *search) margin(i int) float64 {
	if s.textbook() {
		return 0
	}
	return overshoot * s.widths.first * s.widths.gain(i)
}

func (s *search) confine() { s.domain.confine(s.x, s.metric(), s.margin) }

// draw returns a new pair of probes around the estimate. An error changes nothing.
func (s *search) draw(src rand.Source) (pair, error) {
	space, metric := s.domain.space, s.metric()
	p := pair{open: true, size: min(s.widths.first*stat.Mean(s.widths.ratios, nil), maxProbe)}
	if s.textbook() {
		size, err := probeAt(s.cfg.Gains, s.steps)
		if err != nil {
			return pair{}, err
		}
		p.size = min(size, maxProbe)
	}
	var fallback []float64
	centre, ok := s.centre()
	if ok {
		fallback, ok = s.domain.nearest(space.FromUnit(centre), metric)
	}
	if !ok {
		return pair{}, streamopt.ErrExhausted
	}
	if s.domain.rules.Len() > 0 {
		s.domain.inside = centre
	}

	delta := make([]float64, len(space))
	if s.textbook() {
		Perturb(delta, src)
	} else {
		s.cycle.next(delta, src)
	}
	p.probes = [2][]float64{make([]float64, len(space)), make([]float64, len(space))}
	for i, d := range delta {
		up := math.Float64bits(d) >> 63 // the sign bit, since a branch on a coin toss is slow
		size := s.widths.next(i, centre[i])
		if s.textbook() { // narrow by up to half, to stay centred on the estimate
			size = clamp(room(centre[i]), p.size/2, p.size)
		}
		p.probes[1-up][i], p.probes[up][i] = straddle(space[i], centre[i], size)
	}
	for side, probe := range p.probes {
		if p.probes[side], ok = s.domain.nearestApart(probe, p.probes[1-side], metric); !ok {
			p.probes[side] = fallback
		}
	}
	return p, nil
}

// learn takes in a pair whose probes have both been measured.
func (s *search) learn(p *pair, src rand.Source) {
	level, rise := p.level(), p.costs[0]-p.costs[1]
	s.blocked = s.cfg.Block && level-s.lastLevel > blockAt*(s.scale.recent+s.widths.contrast)
	s.lastLevel = math.NaN() // or a lasting rise in cost would block every step
	if rise != 0 && !s.blocked {
		rise = s.scale.observe(rise, 1+s.stride.memory()*s.cfg.Resample)
	}
	switch {
	case s.textbook():
	case rise == 0 && level == s.widths.level: // a flat cost: look further for the next stair
		s.widths.scale(widening, math.Inf(1))
	default:
		if s.widths.observe(level, s.scale.noise(), s.stride.age, src) {
			s.calm = 0
		}
	}
	if s.blocked {
		copy(s.x, s.before)
		s.stride.adjust(blockedBoost)
		s.record()
		return
	}
	ran := [2][]float64{s.domain.space.ToUnit(p.probes[0]), s.domain.space.ToUnit(p.probes[1])}
	for i, move := range s.descent(p, ran, rise) {
		if !math.IsNaN(move) {
			s.move[i] += clamp(move, -s.cfg.MaxStep, s.cfg.MaxStep)
		}
	}
	if s.sampled++; s.sampled >= s.cfg.Resample {
		s.step()
		s.lastLevel = level
	}
}

// follow moves the estimate half as far as the system moved a probe, from asked to ran.
//
// A system that clamps its proposals hides all that lies inside its boundary from an estimate
// outside. Yet to follow every probe would push the estimate along the boundary, in the direction
// of the clamp. So it follows at the start, and then at steps 1, 2, 4, 8 and so on.
func (s *search) follow(asked, ran []float64) {
	if bits.OnesCount(uint(s.steps)) > 1 {
		return
	}
	for i, p := range s.domain.space {
		s.x[i] += (p.ToUnit(ran[i]) - p.ToUnit(asked[i])) / 2
		s.x[i] = clamp(s.x[i], -s.margin(i), 1+s.margin(i))
	}
}

// descent returns the move that a pair asks for, given its points and the clipped difference of its costs.
func (s *search) descent(p *pair, ran [2][]float64, rise float64) []float64 {
	move := make([]float64, len(s.x))
	if s.textbook() {
		a, _ := s.cfg.Gains.At(s.steps)
		_ = Gradient(move, ran[0], ran[1], p.costs[0], p.costs[1]) // the lengths agree
		floats.Scale(-a, move)
	} else if rise != 0 {
		by := s.stride.size() * (rise / s.scale.unit())
		for i := range move {
			// Only the sign counts. Probes that came out closer are noisier, and must not weigh more;
			// a coarse parameter, whose probes are further apart, has as far to go as any other.
			if apart := ran[0][i] - ran[1][i]; apart != 0 {
				move[i] = -by * math.Copysign(s.widths.gain(i), apart)
			}
		}
	}
	first, second := s.domain.space.Active(p.probes[0]), s.domain.space.Active(p.probes[1])
	for i := range move {
		if !first[i] && !second[i] {
			move[i] = 0
		}
	}
	return move
}

// step moves the estimate by the mean of the moves asked for.
func (s *search) step() {
	s.confine()
	copy(s.before, s.x)
	floats.AddScaled(s.x, 1/float64(s.sampled), s.move)
	s.confine()
	if !s.textbook() && s.scale.seen > 0 {
		// What a bound or a rule has stopped is no sign that the optimum is far.
		usual := max(s.stride.size()*(s.scale.recent/s.scale.unit()), math.SmallestNonzeroFloat64)
		for i := range s.move {
			s.move[i] = clamp((s.x[i]-s.before[i])/s.widths.gain(i)/usual, -clipAt, clipAt)
		}
		if s.stride.observe(s.move) {
			s.calm = 0
		}
	}
	clear(s.move)
	s.sampled = 0
	s.record()
}

// record counts a step and folds the estimate into the average.
func (s *search) record() {
	s.steps, s.calm = min(s.steps+1, state.MaxCount), min(s.calm+1, state.MaxCount)
	point, memory := s.x, s.stride.memory()
	if s.textbook() {
		memory = 1
	} else if s.domain.rejected.Len() > 0 {
		point = s.before // where some configurations cannot run, trust only a point whose probes both did
	}
	squares := s.average.add(point, memory, s.reach)
	s.average.wander += (squares/s.stride.free - s.average.wander) / float64(min(s.steps, recentSpan))
}

// reach is how far from the estimate the probes tell of the cost, in parameter i.
func (s *search) reach(i int) float64 {
	if s.textbook() {
		return maxProbe
	}
	return max(s.widths.size(i), halfStep(s.domain.space[i], s.x[i]))
}

// retreat moves the estimate after a probe was rejected: first towards the other probe, then back
// towards what has run, and if that does not help, to anywhere at all.
func (s *search) retreat(other, running []float64, src rand.Source) {
	s.widths.scale(retreatShare, maxRatio)
	s.stranded, s.lastLevel = min(s.stranded+1, maxStranded), math.NaN()
	var toward []float64
	switch {
	case s.stranded == 1:
		toward = s.domain.space.ToUnit(other)
	case s.steps > 0 && s.stranded < doubtAverage:
		toward = s.average.point
	case running != nil && s.stranded < maxStranded:
		toward = s.domain.locate(running, s.x)
	default:
		scatter(s.x, rand.New(src))
		s.widths.scale(math.Inf(1), 1) // back to the first width
		if running == nil {
			s.moveTo(s.x)
		}
		s.stranded = 1
		return
	}
	for i, u := range toward {
		s.x[i] += (u - s.x[i]) / 2
	}
}
