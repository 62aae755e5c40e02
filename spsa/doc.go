// Package spsa minimises a noisy cost by simultaneous perturbation stochastic approximation
// (J. C. Spall, 1992). Each step measures a pair of probes on opposite sides of the estimate,
// however many parameters there are, and moves against the slope between them.
//
// With a zero [Config] there are no gains to choose: step and probe size are calibrated from the
// same measurements that drive the search, and it follows an optimum that moves. Given [Gains], it is the textbook algorithm, whose
// parts are also here by themselves as [Perturb] and [Gradient].
//
// The search is local and follows order. A Choice is searched by its index, which suits two
// labels; for more, or for a cost with several valleys, use package gpucb.
package spsa
