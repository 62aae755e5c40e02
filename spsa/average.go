package spsa

const (
	// averagePower weights estimate k as k^averagePower, so that the way in is soon forgotten.
	averagePower = 3
	// fineProbe is the probe width below which a valley counts as narrow. A distance in a narrow
	// valley costs more, so it counts for more in the wander.
	fineProbe = 0.08
)

// An average is the mean of the estimates (Polyak and Juditsky), which cancels the noise of the steps.
type average struct {
	point  []float64
	wander float64 // recent mean square distance of the estimates from point, for each free parameter
}

// add folds in estimate x as the last of n, and returns its squared distance from the mean so far.
// The mean stays within the probes' width(i) of x: further off, no recent probe speaks for it.
func (a *average) add(x []float64, n int, width func(i int) float64) (squares float64) {
	weight := (1 + averagePower) / float64(max(n, 1)+averagePower)
	for i, v := range x {
		gap, w := a.point[i]-v, width(i)
		a.point[i] = v + clamp((1-weight)*gap, -w, w)
		gap *= max(1, fineProbe/max(w, minProbe))
		squares += gap * gap
	}
	return squares
}
