package streamopt

// A Rule is a relation between parameters that is known without measuring, such as
// workers × buffer ≤ memory. An optimizer that is given it, in its Config.Rules, never proposes or
// returns as Best what it forbids, and spends no measurement on finding out what that is.
// Tell still takes a forbidden configuration, since the world need not obey.
type Rule struct {
	// Name says what the rule demands, in errors and as a [Decision]'s Limit.
	Name string
	// Holds reports whether theta keeps the rule. It is given legal configurations, with inactive
	// parameters at their lower bounds, up to thousands of them for a proposal. It must be quick,
	// and must always give the same answer for the same theta.
	Holds func(theta []float64) bool
}
