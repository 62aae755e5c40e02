package sim

import "time"

// mostArrivals bounds the steps that are remembered for a backlog. Beyond it, they are merged in pairs.
const mostArrivals = 4096

// An arrival is the records that came evenly in one step.
type arrival struct {
	from, to time.Duration
	records  float64
}

// arrivals holds the steps in which the waiting records came, oldest first.
type arrivals []arrival

// waiting returns those in which the last so many records came, of which the first may be cut short.
func (as arrivals) waiting(records float64) arrivals {
	first := len(as)
	for first > 0 && records > 0 {
		first--
		if a := &as[first]; a.records > records {
			a.from, a.records = a.to-time.Duration(float64(a.to-a.from)*records/a.records), records
		}
		records -= as[first].records * (1 + tolerance)
	}
	as = as[first:]
	if len(as) <= mostArrivals {
		return as
	}
	merged := make(arrivals, 0, len(as)/2+1)
	for i := 0; i+1 < len(as); i += 2 {
		merged = append(merged, arrival{as[i].from, as[i+1].to, as[i].records + as[i+1].records})
	}
	return append(merged, as[2*len(merged):]...)
}
