// Package gpucb is Bayesian optimisation by Gaussian processes and confidence bounds. It suits
// measurements that are dear, and spaces of up to a few dozen parameters of any kind.
//
// It has three layers, each of use alone:
//
//   - [Optimizer] minimises a cost, and needs no settings. It takes rules, conditional
//     parameters or a list of candidates, and can run several trials at once. [Live] adds measured
//     limits, safe exploration, context and further objectives, for a system in production.
//   - A [Rule] selects among predictions, and a [Schedule] weighs exploration in it.
//   - [GP] is Gaussian-process regression.
//
// The optimizers warp costs so that units and heavy tails do not matter, pool repeats, fit their own
// length scales and noise, and remember a bounded number of configurations. They accept
// measurements that they never asked for, so a log of past results is a warm start. When repeats
// show that the system has suddenly changed, they forget what came before.
package gpucb
