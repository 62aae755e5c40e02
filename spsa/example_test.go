package spsa_test

import (
	"context"
	"fmt"
	"log"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/spsa"
)

func Example() {
	space := streamopt.Space{streamopt.Int("workers", 1, 32), streamopt.Int("batch", 1, 20)}
	opt, err := spsa.New(space, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	latency := func(_ context.Context, theta []float64) (float64, error) {
		workers, batch := theta[0], theta[1]
		return 40 + (workers-12)*(workers-12) + 2*(batch-6)*(batch-6), nil // stands in for a real measurement
	}
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{
		MaxMeasurements: 500,
		Stop:            func(streamopt.Step) bool { return opt.Settled(0.02) },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Format(result.Best), "by", result.Stopped)
	// Output: workers=12 batch=6 by stop rule
}

// Two canaries under the same load cancel what the load does to the cost.
func ExampleOptimizer_Pair() {
	opt, err := spsa.New(streamopt.Space{streamopt.Float("ratio", 0, 1)}, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for hour := range 24 {
		first, second, err := opt.Pair()
		if err != nil {
			log.Fatal(err)
		}
		for _, theta := range [][]float64{first, second} {
			load := float64(100 * hour)
			if err := opt.Tell(theta, load+(theta[0]-0.3)*(theta[0]-0.3)); err != nil {
				log.Fatal(err)
			}
		}
	}
	best, _ := opt.Best()
	fmt.Printf("%.1f\n", best[0])
	// Output: 0.3
}

// More workers and larger buffers both help, but they share the memory.
func Example_rules() {
	space := streamopt.Space{streamopt.LogInt("workers", 1, 64), streamopt.Bytes("buffer", 1<<20, 64<<20, 4<<10)}
	fits := streamopt.Rule{
		Name:  "workers × buffer ≤ 64 MiB",
		Holds: func(theta []float64) bool { return theta[0]*theta[1] <= 64<<20 },
	}
	opt, err := spsa.New(space, spsa.Config{Rules: []streamopt.Rule{fits}})
	if err != nil {
		log.Fatal(err)
	}
	latency := func(_ context.Context, theta []float64) (float64, error) {
		if !fits.Holds(theta) {
			return 0, streamopt.ErrInfeasible
		}
		return 40/theta[0] + 160<<20/theta[1], nil
	}
	result, err := streamopt.Run(context.Background(), opt, latency, streamopt.Settings{MaxMeasurements: 200})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v workers with %.0f MiB each, %d rejected\n", result.Best[0], result.Best[1]/(1<<20), result.Rejected)
	// Output: 4 workers with 16 MiB each, 0 rejected
}

// The level is tuned only in the probes that run zstd.
func Example_conditions() {
	space := streamopt.Space{
		streamopt.Choice("codec", "lz4", "zstd"),
		streamopt.Int("level", 1, 19).When("codec", "zstd"),
	}
	opt, err := spsa.New(space, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	cost := func(_ context.Context, theta []float64) (float64, error) {
		if space.Label(theta, "codec") == "lz4" {
			return 12, nil
		}
		return 10 + (theta[1]-5)*(theta[1]-5)/4, nil
	}
	result, err := streamopt.Run(context.Background(), opt, cost, streamopt.Settings{MaxMeasurements: 100})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(space.Format(result.Best))
	// Output: codec=zstd level=5
}

// A settled search holds still for as long as the cost does.
func ExampleOptimizer_Settled() {
	opt, err := spsa.New(streamopt.Space{streamopt.Int("limit", 1, 100)}, spsa.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, optimum := range []float64{30, 80} {
		var theta []float64
		for range 300 {
			if theta, err = opt.Ask(); err != nil {
				log.Fatal(err)
			}
			if best, ok := opt.Best(); ok && opt.Settled(0.02) {
				theta = best
			}
			if err := opt.Tell(theta, theta[0]/optimum+optimum/theta[0]); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Println(theta, opt.Settled(0.02))
	}
	// Output:
	// [30] true
	// [80] true
}
