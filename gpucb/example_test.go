package gpucb_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/gpucb"
)

func Example() {
	space := streamopt.Space{
		streamopt.Int("workers", 1, 32),
		streamopt.Levels("buffer", 64, 256, 1024, 4096),
		streamopt.Choice("codec", "none", "lz4", "zstd"),
	}
	// A real measure function would apply theta, wait, and read a meter.
	latency := func(_ context.Context, theta []float64) (float64, error) {
		workers, buffer, codec := theta[0], theta[1], int(theta[2])
		return 144/workers + workers + math.Abs(math.Log2(buffer/1024)) + []float64{6, 0, 3}[codec], nil
	}

	opt, err := gpucb.New(space, gpucb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{MaxMeasurements: 40})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Format(result.Best))
	// Output: workers=12 buffer=1024 codec=lz4
}

// Find the fewest tasks that keep the delay within 2 s at each load, from a size known to be ample.
func ExampleLive() {
	space := streamopt.Space{streamopt.Int("tasks", 1, 20)}
	delay := func(tasks, load float64) float64 { return 0.017 * load / tasks }

	opt, err := gpucb.NewLive(space, gpucb.Config{
		Limits:  []gpucb.Limit{gpucb.AtMost("delay", 2)},
		Start:   []float64{20},
		Risk:    0.05,
		Context: streamopt.Space{streamopt.Float("load", 0, 2000)},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, load := range []float64{500, 1000} {
		if err := opt.SetContext([]float64{load}); err != nil {
			log.Fatal(err)
		}
		for range 25 {
			theta, err := opt.Ask()
			if err != nil {
				log.Fatal(err)
			}
			m := gpucb.Measurement{Cost: theta[0], Values: []float64{delay(theta[0], load)}, Context: []float64{load}}
			if err := opt.Tell(theta, m); err != nil {
				log.Fatal(err)
			}
		}
		best, _ := opt.Best()
		fmt.Println("load", load, "needs", space.Format(best))
	}
	// Output:
	// load 500 needs tasks=5
	// load 1000 needs tasks=9
}

// service is the latency of a made-up service, least with 12 workers and a buffer of 30.
func service(theta []float64) float64 {
	return 144/theta[0] + theta[0] + math.Abs(math.Log(theta[1]/30))
}

var serviceSpace = streamopt.Space{streamopt.Int("workers", 1, 32), streamopt.Levels("buffer", 1, 3, 10, 30, 100, 300)}

// Keep four trials running. Whichever ends, AskN lists the other three first and then a new one.
func ExampleOptimizer_AskN() {
	opt, err := gpucb.New(serviceSpace, gpucb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for i := range 40 {
		trials, err := opt.AskN(4)
		if err != nil {
			log.Fatal(err)
		}
		ended := trials[i%4]
		if err := opt.Tell(ended, service(ended)); err != nil {
			log.Fatal(err)
		}
	}
	best, _ := opt.Best()
	fmt.Println(serviceSpace.Format(best))
	// Output: workers=12 buffer=30
}

// The level matters to one codec only, and the buffers of all workers must fit in memory.
func Example_rulesAndConditions() {
	space := streamopt.Space{
		streamopt.Int("workers", 1, 32),
		streamopt.Bytes("buffer", 1<<20, 64<<20, 1<<20),
		streamopt.Choice("codec", "none", "lz4", "zstd"),
		streamopt.Int("level", 1, 19).When("codec", "zstd"),
	}
	opt, err := gpucb.New(space, gpucb.Config{Rules: []streamopt.Rule{{
		Name:  "workers × buffer ≤ 32 MiB",
		Holds: func(theta []float64) bool { return theta[0]*theta[1] <= 32<<20 },
	}}})
	if err != nil {
		log.Fatal(err)
	}
	latency := func(_ context.Context, theta []float64) (float64, error) {
		workers, mebibytes, codec, level := theta[0], theta[1]/(1<<20), int(theta[2]), theta[3]
		return 80/workers + 40/mebibytes + []float64{9, 2, 4 + level/2}[codec], nil
	}
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{MaxMeasurements: 40})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Format(result.Best))
	// Output: workers=8 buffer=4 MiB codec=lz4
}

// Only some combinations of cores and memory can be rented.
func Example_candidates() {
	space := streamopt.Space{streamopt.LogInt("cores", 2, 64), streamopt.LogInt("GiB", 4, 512)}
	opt, err := gpucb.New(space, gpucb.Config{
		Candidates: [][]float64{{2, 4}, {2, 16}, {4, 8}, {4, 32}, {8, 16}, {8, 64}, {16, 32}, {16, 128}, {32, 64}, {64, 512}},
	})
	if err != nil {
		log.Fatal(err)
	}
	bill := func(_ context.Context, theta []float64) (float64, error) {
		hours := 1 + 16/theta[0] + 100/theta[1]
		return hours * (4 + theta[0] + theta[1]/8), nil
	}
	result, err := streamopt.Run(context.Background(), opt, bill, streamopt.Settings{MaxMeasurements: 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Format(result.Best))
	// Output: cores=8 GiB=64
}

// Larger batches raise both throughput and latency, while the wrong number of workers only harms.
func ExampleLive_Front() {
	space := streamopt.Space{streamopt.Levels("batch", 10, 100, 1000), streamopt.Int("workers", 1, 16)}
	opt, err := gpucb.NewLive(space, gpucb.Config{Objectives: []gpucb.Objective{gpucb.Maximize("throughput")}})
	if err != nil {
		log.Fatal(err)
	}
	measure := func(_ context.Context, theta []float64) (gpucb.Measurement, error) {
		latency := (10 + theta[0]/10) * (theta[1]/6 + 6/theta[1]) / 2
		return gpucb.Measurement{Cost: latency, Objectives: []float64{1000 * theta[0] / latency}}, nil
	}
	if _, err := streamopt.Run(context.Background(), opt, measure, streamopt.Settings{MaxMeasurements: 25}); err != nil {
		log.Fatal(err)
	}
	for _, trial := range opt.Front() {
		fmt.Printf("%s: %.0f ms, %.0f a second\n", space.Format(trial.Theta), trial.Cost, trial.Objectives[0])
	}
	// Output:
	// batch=10 workers=6: 11 ms, 909 a second
	// batch=100 workers=6: 20 ms, 5000 a second
	// batch=1000 workers=6: 110 ms, 9091 a second
}

// Search until another measurement promises less than 0.1 ms, and then see what mattered.
func ExampleOptimizer_StopBelow() {
	opt, err := gpucb.New(serviceSpace, gpucb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	latency := func(_ context.Context, theta []float64) (float64, error) { return service(theta), nil }
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{MaxMeasurements: 100, Stop: opt.StopBelow(0.1)})
	if err != nil {
		log.Fatal(err)
	}
	shares, err := opt.Importance()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ended by the", result.Stopped, "at", serviceSpace.Format(result.Best))
	fmt.Println("the workers matter most:", shares[0] > shares[1])
	// Output:
	// ended by the stop rule at workers=12 buffer=30
	// the workers matter most: true
}

func ExampleOptimizer_Trials() {
	opt, err := gpucb.New(serviceSpace, gpucb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(opt.Tell([]float64{4, 30}, 40), opt.Reject([]float64{32, 300}), opt.Tell([]float64{8, 30}, 26)); err != nil {
		log.Fatal(err)
	}
	for _, trial := range opt.Trials() {
		fmt.Println(serviceSpace.Format(trial.Theta), trial.Cost, trial.Rejected)
	}
	// Output:
	// workers=4 buffer=30 40 false
	// workers=32 buffer=300 0 true
	// workers=8 buffer=30 26 false
}

func ExampleGP() {
	gp, err := gpucb.NewGP(gpucb.Prior{
		Kernel: gpucb.Kernel{Family: gpucb.SquaredExponential, Scales: []float64{1.5}},
		Noise:  1e-4,
	})
	if err != nil {
		log.Fatal(err)
	}
	for x := range 7 {
		if err := gp.Add([]float64{float64(x)}, math.Sin(float64(x)), 0); err != nil {
			log.Fatal(err)
		}
	}
	predictions, err := gp.PredictAll(nil, [][]float64{{math.Pi / 2}, {3 * math.Pi / 2}, {7}})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range predictions {
		fmt.Printf("%.1f ± %.2f\n", p.Mean, p.Deviation)
	}
	// Output:
	// 1.0 ± 0.01
	// -1.0 ± 0.01
	// 0.4 ± 0.32
}

func ExampleReach() {
	capacity := []gpucb.Prediction{
		{Mean: 980, Deviation: 5},
		{Mean: 1100, Deviation: 30},
		{Mean: 1400, Deviation: 30},
	}
	fmt.Println("nearest to 1000:", gpucb.Track(1000, 0.01).Select(capacity))
	fmt.Println("just enough for 1000:", gpucb.Reach(1000, 4).Select(capacity))
	// Output:
	// nearest to 1000: 0
	// just enough for 1000: 1
}
