// Package streamopt tunes systems that must keep running while they are tuned.
//
// An [Optimizer] proposes a configuration theta, the caller applies it and measures the system,
// and the optimizer learns from the result. [Run] is that loop around a [Measure] function.
// A controller with a loop of its own calls Ask and Tell instead, which never block, and keeps
// the optimizer across restarts with [SaveFile] and [LoadFile]. A [Journal] records the history.
//
// A [Space] lists the parameters, which may be conditional ([Param.When]), and a [Rule] forbids
// some of their combinations. [Settings].Parallel runs several trials at once.
//
// The optimizers are in other packages:
//
//   - gpucb: up to a few dozen knobs of any kind, when every measurement counts.
//   - spsa: any number of ordered knobs, at two measurements a step.
//   - control/dragster: the parallelism of each operator of a dataflow job, such as Flink's.
//   - control/nostop: the batch interval and executors of a micro-batch job, such as Spark's.
//
// Packages objective and saddle add warm-up, averaging and constraints to any of them, and dag
// models an operator graph. Under engine are the simulators and the clients for Flink and Spark.
package streamopt
