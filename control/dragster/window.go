package dragster

import (
	"fmt"
	"time"

	"github.com/streamopt/streamopt/internal/load"
)

// A Window is a stretch of time to come, counted from the end of the last snapshot.
type Window struct {
	_ [0]func()

	From, To time.Duration
}

func (w Window) period() (load.Period, error) {
	if w.From < 0 || w.To <= w.From {
		return load.Period{}, fmt.Errorf("has From %v and To %v, want 0 ≤ From < To", w.From, w.To)
	}
	return load.Period{From: w.From.Seconds(), To: w.To.Seconds()}, nil
}

// A Forecast is the load that a source will be offered during a window.
type Forecast struct {
	Window
	// Rate is in records a second.
	Rate float64
}

func freezePeriods(windows []Window) ([]load.Period, error) {
	if len(windows) > load.MaxPeriods {
		return nil, fmt.Errorf("%d freeze windows exceed the limit of %d", len(windows), load.MaxPeriods)
	}
	periods := make([]load.Period, len(windows))
	for i, w := range windows {
		var err error
		if periods[i], err = w.period(); err != nil {
			return nil, fmt.Errorf("freeze window %d %w", i, err)
		}
	}
	return periods, nil
}

func forecastPeriods(loads []Forecast) ([]load.Period, error) {
	if len(loads) > load.MaxPeriods {
		return nil, fmt.Errorf("a forecast of %d loads exceeds the limit of %d", len(loads), load.MaxPeriods)
	}
	periods := make([]load.Period, len(loads))
	for i, l := range loads {
		var err error
		if periods[i], err = l.period(); err != nil {
			return nil, fmt.Errorf("load %d of the forecast %w", i, err)
		}
		if !(l.Rate >= 0 && l.Rate <= load.MaxRate) {
			return nil, fmt.Errorf("load %d of the forecast has Rate %v, want 0 to %v", i, l.Rate, load.MaxRate)
		}
		periods[i].Rate = l.Rate
	}
	return periods, nil
}
