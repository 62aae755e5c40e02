// Package dragster sizes each operator of a running dataflow job, such as Flink's. It
// minimises cost times time plus a price for each restart, with the lag within a limit,
// or seeks the most throughput that a budget allows.
//
// The default [Method] learns each source's daily and weekly pattern and, in a Gaussian
// process from package gpucb, each operator's capacity. It carries the forecast through
// the job's [dag.Graph], and plans the size and the moment of each change over the hours
// ahead. It grew out of Dragster (Liu, Xu and Lau, ICPP 2022), whose two published
// variants are there for comparison; docs/dragster.md lists the departures.
//
// Tell the [Controller] every snapshot, and apply what Ask returns if it differs
// from what runs. Mostly it does not. It has no clock but the snapshots.
package dragster
