package dragster

import (
	"slices"

	"github.com/streamopt/streamopt/internal/change"
	"github.com/streamopt/streamopt/internal/load"
	"github.com/streamopt/streamopt/internal/method"
	"github.com/streamopt/streamopt/internal/state"
)

// bars holds what forbids a change for a time. Times are in seconds from the end of the last snapshot.
type bars struct {
	freezes []load.Period
	changes []load.Period  // the recent ones, each until it stops counting against Config.MaxChanges
	pause   change.Backoff // after a dropped proposal
}

// advance lets seconds pass, in which a proposal has met some fate.
func (b *bars) advance(seconds float64, f fate, cfg Config) {
	switch f {
	case applied:
		b.pause = change.Backoff{}
	case dropped:
		b.pause.Fail(cfg.MaxLag.Seconds())
	}
	b.pause.Pass(seconds)
	b.freezes, b.changes = load.Age(b.freezes, seconds), load.Age(b.changes, seconds)
}

// count notes a change that was made some seconds ago.
func (b *bars) count(ago float64, cfg Config) {
	if left := cfg.ChangePeriod.Seconds() - ago; cfg.MaxChanges > 0 && left > 0 {
		b.changes = append(b.changes[max(0, len(b.changes)+1-cfg.MaxChanges):], load.Period{To: left})
	}
}

func (b *bars) frozen() bool {
	return slices.ContainsFunc(b.freezes, func(p load.Period) bool { return p.From == 0 })
}

// barring returns the rule that forbids a change now, if one does, and for how long rules other
// than freezes do.
func (b *bars) barring(cfg Config) (limit method.Limit, seconds float64) {
	if b.pause.Waiting() {
		limit, seconds = method.ByIgnored, b.pause.Left
	}
	if n := len(b.changes); cfg.MaxChanges > 0 && n >= cfg.MaxChanges {
		limit, seconds = method.ByChanges, max(seconds, b.changes[n-cfg.MaxChanges].To)
	}
	if b.frozen() {
		limit = method.ByFreeze
	}
	return limit, seconds
}

// hold returns the time for which a change made now would bar the next.
func (b *bars) hold(cfg Config) float64 {
	switch n := len(b.changes); {
	case cfg.MaxChanges == 0 || n+1 < cfg.MaxChanges:
		return 0
	case cfg.MaxChanges == 1:
		return cfg.ChangePeriod.Seconds()
	default:
		return b.changes[n+1-cfg.MaxChanges].To
	}
}

func (b *bars) fields(s *state.Codec) {
	load.PeriodFields(s, &b.freezes)
	load.PeriodFields(s, &b.changes)
	b.pause.Fields(s)
}
