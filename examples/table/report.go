package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/streamopt/streamopt/gpucb"
)

// shownTrials is the number of cheapest trials in the report.
const shownTrials = 5

// report prints what the optimizer itself can tell, as it could for a real system.
func report(w io.Writer, opt *gpucb.Live, o options) error {
	space := opt.Space()
	if gain := opt.ExpectedGain(); math.IsInf(gain, 1) {
		fmt.Fprintln(w, "  It is too early to tell what another measurement would gain.")
	} else {
		fmt.Fprintf(w, "  Another measurement is expected to lower %s by %.2g.\n", o.minimize, gain)
	}

	heading, trials := "Cheapest trials", opt.Trials()
	slices.SortStableFunc(trials, func(a, b gpucb.Trial) int { return cmp.Compare(a.Cost, b.Cost) })
	if len(o.limits) > 0 {
		heading += ", whatever the limits"
	}
	if trials = trials[:min(len(trials), shownTrials)]; len(o.versus) > 0 {
		heading, trials = "Best trade-offs of "+o.minimize+" and "+strings.Join(o.versus, ", "), opt.Front()
	}
	fmt.Fprintf(w, "\n%s:\n", heading)
	for _, trial := range trials {
		for _, v := range append([]float64{trial.Cost}, trial.Objectives...) {
			fmt.Fprintf(w, "%12.6g", v)
		}
		fmt.Fprintf(w, "  %s\n", space.Format(trial.Theta))
	}

	shares, err := opt.Importance()
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nImportance to %s:\n", o.minimize)
	for i, share := range shares {
		fmt.Fprintf(w, "%11.0f%%  %s\n", 100*share, space[i].Name())
	}
	return nil
}

// summarise compares the search's choice with the whole table.
func (t *table) summarise(w io.Writer, best []float64, broken int) {
	chosen, eligible := t.typical(best), t.eligible()
	describe := func(label string, r *row) {
		fmt.Fprintf(w, "  %-12s %.6g on line %d: %s\n", label, r.Cost, r.line, t.space.Format(r.theta))
	}
	describe("chosen", chosen)
	if len(eligible) > 0 {
		describe("table's best", eligible[0])
	}
	switch better := cheaper(eligible, chosen.Cost); {
	case len(eligible) == 0:
		fmt.Fprintln(w, "  No row keeps the limits; the chosen one comes closest.")
	case !t.keeps(chosen):
		fmt.Fprintf(w, "  The chosen row breaks a limit, which %d rows keep.\n", len(eligible))
	default:
		fmt.Fprintf(w, "  %d of %d eligible rows (%.1f%%) are better.\n", better, len(eligible), 100*float64(better)/float64(len(eligible)))
	}
	if len(t.limits) > 0 {
		fmt.Fprintf(w, "  Measurements that broke a limit: %d.\n", broken)
	}
}
