package dragster_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/dag"
	"github.com/streamopt/streamopt/engine/sim"
)

// One snapshot of an overloaded job is enough for a proposal.
func Example() {
	graph, err := dag.New(
		[]dag.Node{{Name: "read", Partitions: 12}, {Name: "enrich"}},
		[]dag.Edge{{From: "read", To: "enrich"}})
	if err != nil {
		log.Fatal(err)
	}
	scaler, err := dragster.New(graph, dragster.Config{MaxTasks: 32, MaxLag: 2 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	err = scaler.Tell([]float64{2, 2}, dag.Snapshot{Span: time.Minute, Nodes: map[string]dag.Stats{
		"read":   {In: 1000, Out: 1000, Busy: 0.4, Arrival: 4000, Backlog: 300_000},
		"enrich": {In: 1000, Out: 1000, Busy: 1},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaler.Ask())
	for _, part := range scaler.Decision().Parts {
		fmt.Println(part)
	}
	// Output:
	// [4 13] <nil>
	// read: grow: from 2 to 4 tasks for 4000 records/s, about 80% busy
	// enrich: grow: from 2 to 13 tasks for 4000 records/s, about 74% busy
}

// The closed loop, on a simulated job whose load changes every four hours.
func Example_loop() {
	app := sim.WordCount()
	app.Load, app.Noise = sim.Steps(4*time.Hour, 40_000, 100_000), 0
	job, err := sim.NewDataflow(app)
	if err != nil {
		log.Fatal(err)
	}
	scaler, err := dragster.New(job.Graph(), dragster.Config{MaxTasks: 16})
	if err != nil {
		log.Fatal(err)
	}
	var running []float64
	for job.Totals().Elapsed < 15*time.Hour {
		theta, err := scaler.Ask()
		if err != nil {
			log.Fatal(err)
		}
		if !slices.Equal(theta, running) {
			fmt.Printf("hour %2.0f: %v %s\n", job.Totals().Elapsed.Hours(), theta, scaler.Decision().Reason)
			running = theta
		}
		snapshot, err := job.Measure(context.Background(), theta)
		if err != nil {
			log.Fatal(err)
		}
		if err := scaler.Tell(theta, snapshot); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// hour  0: [1 1] start
	// hour  0: [4 3] scale-up
	// hour  1: [3 3] scale-down
	// hour  4: [8 7] scale-up
	// hour  8: [3 3] scale-down
	// hour 12: [8 7] scale-up
}

func ExampleOperator() {
	scaler, err := dragster.New(chain("read", "score", "write"), dragster.Config{
		Budget: 120,
		Operators: map[string]dragster.Operator{
			"read":  {Pinned: true},
			"write": {MinTasks: 2, MaxTasks: 8},
			"score": {Knobs: []dragster.Knob{
				{Name: "cores", Levels: []float64{1, 2, 4}, Price: 1},
				{Name: "GiB", Levels: []float64{2, 4, 8}, Price: 0.25},
			}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	theta, err := scaler.Ask()
	fmt.Println(scaler.Space().Format(theta), err)
	// Output: read=1 score=1 write=2 score/cores=1 score/GiB=2 <nil>
}

func ExampleController_SetForecast() {
	scaler, err := dragster.New(chain("orders"), dragster.Config{})
	if err != nil {
		log.Fatal(err)
	}
	sale := dragster.Window{From: 2 * time.Minute, To: time.Hour}
	if err := scaler.SetForecast("orders", dragster.Forecast{Window: sale, Rate: 2000}); err != nil {
		log.Fatal(err)
	}
	quiet := dag.Snapshot{Span: time.Minute, Nodes: map[string]dag.Stats{"orders": {In: 900, Busy: 0.9, Arrival: 900}}}
	if err := scaler.Tell([]float64{2}, quiet); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaler.Ask())
	// Output: [6] <nil>
}
