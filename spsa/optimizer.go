package spsa

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/reject"
	"github.com/streamopt/streamopt/internal/rules"
)

// stream is the second half of the generator's seed. Any constant would do.
const stream = 0x73707361

// An Optimizer minimises a cost by SPSA. It is a [streamopt.Optimizer] of float64.
type Optimizer struct {
	cfg    Config
	free   int // parameters that are not pinned, at least 1
	domain *domain

	rng     rand.PCG
	asked   bool
	running []float64 // the configuration measured last, in canonical form; nil before any data
	watch   watch     // on the costs of running
	pair    pair
	search  search
}

// New returns an optimizer over the space.
func New(space streamopt.Space, cfg Config) (*Optimizer, error) {
	if err := cfg.validate(space); err != nil {
		return nil, fmt.Errorf("spsa: %w", err)
	}
	space = slices.Clone(space)
	set, err := rules.New(space, cfg.Rules)
	if err != nil {
		return nil, fmt.Errorf("spsa: %w", err)
	}
	start := slices.Repeat([]float64{0.5}, len(space))
	if cfg.Start != nil {
		if rule := set.Broken(space.Nearest(cfg.Start)); rule != "" {
			return nil, fmt.Errorf("spsa: Config.Start %v breaks the rule %q", cfg.Start, rule)
		}
		start = space.ToUnit(cfg.Start)
	}
	cfg.Start, cfg.Rules = nil, nil
	cfg.Resample = max(cfg.Resample, 1)
	if cfg.Gains == nil {
		cfg.MaxStep = cmp.Or(cfg.MaxStep, max(defaultMaxStep, cfg.FirstStep))
	}
	cfg.MaxStep = cmp.Or(cfg.MaxStep, 1)
	return newOptimizer(region{space, set}, cfg, start), nil
}

func newOptimizer(r region, cfg Config, start []float64) *Optimizer {
	o := &Optimizer{cfg: cfg, domain: &domain{region: r}, rng: *rand.NewPCG(cfg.Seed, stream)}
	for _, p := range r.space {
		if p.Len() != 1 {
			o.free++
		}
	}
	o.free = max(o.free, 1)
	o.pair.probes = [2][]float64{make([]float64, len(start)), make([]float64, len(start))}
	o.search = newSearch(cfg, o.domain, o.free, start)
	return o
}

// Space returns the parameters.
func (o *Optimizer) Space() streamopt.Space { return slices.Clone(o.domain.space) }

// Ask returns the probe to measure now.
func (o *Optimizer) Ask() ([]float64, error) {
	if err := o.propose(); err != nil {
		return nil, err
	}
	return o.domain.space.Canonical(o.pair.probes[o.pair.pending()]), nil
}

// Pair returns both probes of the current step, for two canaries that run side by side under the
// same load. Tell both, in either order.
func (o *Optimizer) Pair() (first, second []float64, err error) {
	if err := o.propose(); err != nil {
		return nil, nil, err
	}
	return o.domain.space.Canonical(o.pair.probes[0]), o.domain.space.Canonical(o.pair.probes[1]), nil
}

// propose opens a pair, unless one is open.
func (o *Optimizer) propose() error {
	if o.pair.open {
		return nil
	}
	p, err := o.search.draw(&o.rng)
	if err != nil {
		return fmt.Errorf("spsa: %w", err)
	}
	o.asked, o.pair = true, p
	return nil
}

// Tell reports the cost of theta. One that is not finite gives [streamopt.ErrNoData].
//
// Before the first Ask, theta becomes the estimate. After it, the slope is taken between the probes
// as they really ran, even if the system rounded or clamped them. A pair is dropped after three
// measurements in a row of something else.
//
// While one configuration stays in place, such as Best, its costs are watched. A lasting change in
// them wakes the search: Settled is false again, and the steps are large.
func (o *Optimizer) Tell(theta []float64, cost float64) error {
	space, p := o.domain.space, &o.pair
	if err := space.Check(theta); err != nil {
		return fmt.Errorf("spsa: %w", err)
	}
	if math.IsNaN(cost) || math.IsInf(cost, 0) {
		return fmt.Errorf("spsa: the cost is %v: %w", cost, streamopt.ErrNoData)
	}
	theta = space.Canonical(theta)
	before := o.running
	o.running = theta
	o.domain.rejected.Remove(theta)
	if !o.asked {
		o.search.moveTo(o.domain.locate(theta, o.search.x))
		return nil
	}
	switch {
	case !slices.Equal(theta, before): // the first cost after a change may show a cold start
		o.watch = watch{}
	case o.watch.readings == 0:
		o.watch = newWatch(cost, o.search.scale.noise())
	case o.watch.observe(cost):
		o.watch = watch{}
		o.wake()
		return nil
	}
	side, ok := p.match(space, theta, before)
	if !ok {
		o.ignore()
		return nil
	}
	ran := o.domain.fill(theta, theta, p.probes[side])
	o.search.follow(p.probes[side], ran)
	p.probes[side] = ran
	p.costs[side], p.measured[side], p.ignored, o.search.stranded = cost, true, 0, 0
	if p.measured[1-side] {
		p.open = false
		o.search.learn(p, &o.rng)
	}
	return nil
}

// wake takes up the search again, after a change that may have moved the optimum.
func (o *Optimizer) wake() {
	o.pair.open = false
	o.search.wake()
}

// ignore counts a measurement of neither probe, and drops the pair when its patience ends.
func (o *Optimizer) ignore() {
	p := &o.pair
	if p.ignored = min(p.ignored+1, reject.Patience); !p.open || p.ignored < reject.Patience {
		return
	}
	p.open = false
	switch best, _ := o.Best(); {
	case o.search.steps == 0: // the start may be out of the system's reach
		o.search.moveTo(o.domain.locate(o.running, o.search.x))
	case !slices.Equal(o.running, best): // the probes may be closer than the system can be set
		o.search.widths.scale(widening, maxRatio)
	}
}

// Reject reports that theta cannot run. If it is a probe, the estimate backs away from it and the
// next probes stay closer.
func (o *Optimizer) Reject(theta []float64) error {
	space := o.domain.space
	if err := space.Check(theta); err != nil {
		return fmt.Errorf("spsa: %w", err)
	}
	theta = space.Canonical(theta)
	o.domain.rejected.Add(theta)
	if slices.Equal(theta, o.running) {
		o.search.stranded = max(o.search.stranded, 1)
	}
	if side, ok := o.pair.waiting(space, theta); ok {
		o.pair.open = false
		o.search.retreat(o.pair.probes[1-side], o.running, &o.rng)
	}
	return nil
}

// Best returns the average of the recent estimates, weighted towards the later ones. No single
// measurement can move it far. With Config.Gains it is the last estimate.
func (o *Optimizer) Best() ([]float64, bool) {
	if o.running == nil {
		return nil, false
	}
	best, ok := o.domain.nearest(o.domain.space.FromUnit(o.search.average.point), o.search.metric())
	return o.domain.space.Canonical(best), ok
}

// Estimate returns the legal configuration that the next probes lie around.
// It reacts sooner than Best, and is noisier.
func (o *Optimizer) Estimate() []float64 {
	centre, ok := o.search.centre()
	if !ok {
		centre = o.search.x
	}
	return o.domain.space.Canonical(o.domain.space.FromUnit(centre))
}

// Settled reports whether the search has come to rest: of late its steps have shown no trend, its
// probes have stopped closing in, and the estimate has stayed within tolerance of its average, as a
// root mean square share of the ranges, and closer still in a narrow valley. It makes a stop rule
// for [streamopt.Settings]; 0.02 is a usual tolerance.
//
// It turns false again if the cost of a configuration held in place changes, or if a snapshot is
// restored under other bounds or rules.
func (o *Optimizer) Settled(tolerance float64) bool {
	return o.search.calm >= recentSpan+2*o.free && math.Sqrt(o.search.average.wander) <= tolerance
}

// Reset starts the search again from theta or, if that is nil, from Best. Steps are large again
// and the cost's scale is learned anew. Only the rejections are remembered.
func (o *Optimizer) Reset(theta []float64) error {
	start := o.search.average.point
	if theta != nil {
		if err := o.domain.space.Check(theta); err != nil {
			return fmt.Errorf("spsa: %w", err)
		}
		start = o.domain.space.ToUnit(theta)
	}
	o.search, o.watch = newSearch(o.cfg, o.domain, o.free, start), watch{}
	o.pair.open = false
	return nil
}

// Iterations returns the number of steps taken since the start or the last Reset.
func (o *Optimizer) Iterations() int { return o.search.steps }
