package ablation

import (
	"errors"
	"slices"
	"time"

	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/internal/layout"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/planner"
)

// A Scaler drives a planner for a job that obeys at once and reports sound snapshots. With the tuning
// in use it decides as a dragster.Controller does.
type Scaler struct {
	layout          *layout.Layout
	planner         *planner.Planner
	restart         float64
	running, advice layout.Allocation
}

// New returns a scaler with the defaults of dragster.Config, for a job that runs start and whose
// restarts take a known time.
func New(g *dag.Graph, start []float64, maxTasks int, maxLag, restart time.Duration, tuning planner.Tuning) (*Scaler, error) {
	l, err := layout.New(g, slices.Repeat([]layout.Bounds{{MinTasks: 1, MaxTasks: maxTasks}}, g.Len()), false)
	if err != nil {
		return nil, err
	}
	s := &Scaler{layout: l, restart: restart.Seconds(), running: l.Allocation(start), advice: l.Allocation(start)}
	s.planner, err = planner.New(l, g, planner.Goal{MaxLag: maxLag.Seconds()}, tuning, method.NewMemory(g.Len()))
	return s, err
}

// Ask returns the configuration to run.
func (s *Scaler) Ask() ([]float64, error) { return s.layout.Theta(s.advice), nil }

// Best returns the same.
func (s *Scaler) Best() ([]float64, bool) { return s.layout.Theta(s.advice), true }

// Reject is not supported.
func (*Scaler) Reject([]float64) error { return errors.ErrUnsupported }

// Tell reports a snapshot taken with theta applied.
func (s *Scaler) Tell(theta []float64, snap dag.Snapshot) error {
	now := method.Situation{Running: s.layout.Allocation(theta), Span: snap.Span.Seconds(), Restart: s.restart}
	s.planner.Observe(method.Step{
		Situation: now, Snapshot: snap, Stats: method.Stats(s.layout, snap), Before: s.running, Elapsed: (snap.Span + snap.Gap).Seconds(),
	})
	s.running, s.advice = now.Running, s.planner.Decide(now).Allocation
	if s.advice == nil {
		s.advice = s.running
	}
	return nil
}
