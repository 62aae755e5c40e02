package planner

import "github.com/streamopt/streamopt/internal/load"

const (
	// hurry is the extra share of capacity with which a backlog beyond the limit is drained.
	hurry = 0.25
	// frozenMargin is the number of typical errors of the forecast to allow for where no change can
	// correct a miss: about two standard deviations.
	frozenMargin = 2.5
	// blindHeadroom is the least headroom where only saturation can show a backlog: it keeps the noise
	// of a meter below that.
	blindHeadroom = 0.08
	// noisyLoad is the relative error of a short forecast at which a dip is as likely to be noise as
	// in a load without any pattern.
	noisyLoad = 0.16
)

// A source is what is believed of the load on one, and what follows from that under some terms.
type source struct {
	load.Outlook
	*terms
	// backlog is the records that wait at it, and as many as would take as long as the longest
	// queue after it. lag is the age of the oldest.
	backlog, lag float64
	// stalled says that records wait and none is read, which more capacity is not known to cure.
	stalled bool
	// blind says that neither arrivals nor backlog are reported, and unreadable is the reported
	// backlog that is no work.
	blind      bool
	unreadable float64
}

// present returns the capacity that the load needs now, as measured.
func (s *source) present() float64 { return max(s.Level, s.Burst) }

// need returns the capacity that the load is expected to need between two times, with a margin for
// the forecast's error. A frozen slot has no second chance, so it is looked at closely.
func (s *source) need(from, to float64, frozen bool) float64 {
	if frozen {
		return s.Peak(from, to, frozenMargin)
	}
	first, firstError := s.Forecast(from)
	last, lastError := s.Forecast(to)
	return max(first+s.tuning.Margin*firstError, last+s.tuning.Margin*lastError)
}

// provision returns the rate that a new allocation should carry between two times, given the need.
func (s *source) provision(need, from, to float64) float64 {
	headroom := max(s.goal.Headroom, s.downtime/s.goal.CatchUp)
	if s.blind {
		headroom = max(headroom, blindHeadroom)
	}
	rate := max(need, s.Expected(from, to+s.downtime)) * (1 + headroom)
	if from == 0 {
		rate = max(rate, s.catchUp())
	}
	return min(rate, load.MaxRate)
}

// patience returns the waste, in seconds of running the job, after which a fall of the load is
// believed. It is less as far as earlier days foretell the load, and more where it is noisy.
func (s *source) patience() float64 {
	need, deviation := s.Forecast(longestStay)
	noise := min(deviation/max(need, load.MinRate), 2*noisyLoad)
	return s.tuning.Patience * s.price * (1 - s.Predictability() + noise/noisyLoad)
}

// catchUp returns the rate at which a restart now would drain the backlog in time.
func (s *source) catchUp() float64 {
	rate := s.Level*(1+s.tuning.Margin*s.Deviation) + (s.backlog+s.Level*s.downtime)/s.goal.CatchUp
	if s.stalled {
		return rate
	}
	return rate + s.Level*min(max((s.lag+s.downtime)/s.goal.MaxLag-1, 0), hurry)
}

// serve returns what is left of a backlog after a slot with some need and supply, and whether the
// lag is then in order.
func (s *source) serve(in slot, need, backlog, supply float64) (left float64, ok bool) {
	if in.from == 0 {
		need = s.present()
	}
	rate := need
	if s.Burst > 0 {
		rate = s.Level
	}
	spare := supply - rate
	left = max(0, backlog-spare*(in.to-in.from))
	switch {
	case s.stalled:
		return left, true
	case s.Expected(in.from, in.to+s.downtime) > max(supply, s.Level):
		return left, false
	case s.Burst > 0 && need*s.Recurring/s.Burst > supply*(1+burstSlack):
		return left, false
	case spare <= 0:
		return left, left <= s.tolerance*rate
	case in.from > 0 || backlog == 0:
		return left, true
	}
	// Beyond the limit, a restart is due if it would get back within it in under half the time.
	late := s.lag - s.goal.MaxLag
	slow := late > 0 && late*rate/spare > 2*(late+s.downtime)/hurry
	return left, !slow && backlog-s.tolerance*supply <= spare*s.goal.CatchUp
}
