package dragster

import (
	"fmt"
	"slices"

	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/state"
)

const (
	snapshotKind    = "dragster"
	snapshotVersion = 2
)

// saved is the content of a snapshot, which may be of another graph or Config than the receiver's.
type saved struct {
	records                  []record
	clock                    clock
	configuredBudget, budget float64
	bars                     bars
	learner, multiplier      []byte

	// What is tied to the list of operators. The proposal's advice is in the records.
	proposal  proposal
	exhausted bool
	joint     method.Joint
}

// A record is the saved state of one operator.
type record struct {
	name            string
	knobs           []string
	source          bool
	running, advice layout.Setting
	node            method.Node
}

// MarshalBinary returns a snapshot of all that the controller has learned and decided.
func (c *Controller) MarshalBinary() ([]byte, error) {
	memory, err := c.method.Memory()
	if err != nil {
		return nil, fmt.Errorf("dragster: %w", err)
	}
	v := saved{
		clock: c.clock, configuredBudget: c.cfg.Budget, budget: c.budget, bars: c.bars,
		learner: memory.Learner, multiplier: memory.Multiplier,
		proposal: c.proposal, exhausted: c.proposal.advice == nil, joint: memory.Joint,
	}
	for i, o := range c.layout.Ops {
		r := record{name: o.Name, knobs: knobNames(o), source: o.Source, running: c.running[i], advice: c.running[i], node: memory.Nodes[i]}
		if !v.exhausted {
			r.advice = c.proposal.advice[i]
		}
		v.records = append(v.records, r)
	}
	return state.Marshal(snapshotKind, snapshotVersion, v.fields)
}

// UnmarshalBinary restores a snapshot. The receiver's Config and graph win. If the graph
// has been edited, each operator with the same name and knobs keeps what was learned
// about it, and a pending proposal is dropped. A snapshot with no such operator is
// refused.
func (c *Controller) UnmarshalBinary(data []byte) error {
	var v saved
	if err := state.Unmarshal(data, snapshotKind, snapshotVersion, v.fields); err != nil {
		return err
	}
	restored, err := v.restore(*c)
	if err != nil {
		return fmt.Errorf("dragster: snapshot refused: %w", err)
	}
	*c = *restored
	return nil
}

// restore returns a controller with the saved state, and the graph and Config of another.
func (v *saved) restore(like Controller) (_ *Controller, err error) {
	l, cfg := like.layout, like.cfg
	c := &Controller{cfg: cfg, graph: like.graph, layout: l, running: l.Allocation(cfg.Start), budget: cfg.Budget, clock: v.clock, bars: v.bars}
	if v.configuredBudget == cfg.Budget && checkBudget(l, v.budget) == nil { // else an edited Config wins
		c.budget = v.budget
	}
	memory, advice := method.NewMemory(len(l.Ops)), slices.Clone(c.running)
	shared, same := 0, len(v.records) == len(l.Ops)
	for at, r := range v.records {
		i := c.graph.Index(r.name)
		if i < 0 || !slices.Equal(r.knobs, knobNames(l.Ops[i])) {
			same = false
			continue
		}
		shared, same = shared+1, same && i == at && r.source == l.Ops[i].Source
		advice[i], memory.Nodes[i] = r.advice, r.node
		if v.clock.started() {
			c.running[i] = r.running
		}
	}
	if shared == 0 {
		return nil, fmt.Errorf("it is of another job: none of its %d operators is in the graph with the same knobs", len(v.records))
	}
	memory.Learner, memory.Multiplier = v.learner, v.multiplier
	if same {
		memory.Joint, c.proposal = v.joint, v.proposal
	}
	if c.method, err = newMethod(l, c.graph, cfg, memory); err != nil {
		return nil, err
	}
	switch {
	case !same:
		c.advise(method.Advice{Verdict: method.Verdict{Reason: method.WarmUp}})
	case !v.exhausted && !c.proposal.rejected.Has(l.Theta(advice)):
		c.proposal.advice = advice
	}
	c.reconsider()
	return c, nil
}

func knobNames(o layout.Operator) (names []string) {
	for _, knob := range o.Knobs {
		names = append(names, knob.Name)
	}
	return names
}

// counts returns the number of values in theta, and of sources.
func (v *saved) counts() (params, sources int) {
	for _, r := range v.records {
		params += 1 + len(r.knobs)
		if r.source {
			sources++
		}
	}
	return params, sources
}

func (v *saved) fields(s *state.Codec) {
	if s.Version() == 1 {
		v.readVersion1(s)
		return
	}
	state.Slice(s, &v.records, state.MaxCount, func(r *record) {
		s.String(&r.name)
		state.Slice(s, &r.knobs, layout.MaxKnobs, s.String)
		s.Bool(&r.source)
		r.running.Fields(s, len(r.knobs))
		r.advice.Fields(s, len(r.knobs))
		r.node.Fields(s, len(r.knobs), r.source)
	})
	v.clock.fields(s)
	s.Finite(&v.configuredBudget)
	s.Finite(&v.budget)
	v.bars.fields(s)
	s.Bytes(&v.learner)
	s.Bytes(&v.multiplier)

	p := &v.proposal
	params, sources := v.counts()
	s.Int((*int)(&p.verdict.Reason), 0, len(reasons)-1)
	s.Int((*int)(&p.verdict.Limit), 0, len(limits)-1)
	s.Bool(&p.asked)
	s.Bool(&v.exhausted)
	s.Count(&p.ignored)
	p.rejected.Fields(s, params)
	v.joint.Fields(s, len(v.records), sources)
}
