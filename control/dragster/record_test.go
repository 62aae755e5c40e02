package dragster_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt/control/dragster"
	"github.com/streamopt/streamopt/engine/sim"
	"github.com/streamopt/streamopt/internal/contract"
)

// TestDecisionsAreAsRecorded holds every method to a digest of its proposals and reasons.
func TestDecisionsAreAsRecorded(t *testing.T) {
	const path = "testdata/decisions.txt"
	jobs := applications()
	jobs["release"] = pipeline(daily(3000), sim.Operator{Rate: 100, MeterBias: 0.4, Speed: speedFrom(9*time.Hour, 0.6)}, sim.Operator{Rate: 200, Ceiling: 2900})
	jobs["steps"] = pipeline(sim.Uniform(0, 1500, 2*time.Hour, 1), sim.Operator{Rate: 400}, sim.Operator{Rate: 100, Contention: 0.02})
	configs := map[string]dragster.Config{
		"plain": {MaxTasks: 32}, "budget": {MaxTasks: 10, Budget: 14}, "slots": {MaxTasks: 16, SharedSlots: true, MaxChanges: 1},
	}
	var got strings.Builder
	for _, method := range slices.Sorted(maps.Keys(methods)) {
		for _, name := range slices.Sorted(maps.Keys(jobs)) {
			for _, config := range slices.Sorted(maps.Keys(configs)) {
				cfg, job, digest := configs[config], jobs[name], sha256.New()
				cfg.Method, job.Span = methods[method], 3*time.Minute
				l := newLoop(t, job, cfg)
				for range 400 {
					theta := ask(t, l.Controller)
					require.NoError(t, l.Tell(theta, contract.Must(l.job.Measure(context.Background(), theta))))
					require.NoError(t, json.NewEncoder(digest).Encode(fmt.Sprint(theta, l.Decision().Reason)))
				}
				fmt.Fprintf(&got, "%s %s %s %.6x\n", method, name, config, digest.Sum(nil))
			}
		}
	}
	if os.Getenv("STREAMOPT_UPDATE") != "" {
		require.NoError(t, os.WriteFile(path, []byte(got.String()), 0o600))
	}
	assert.Equal(t, string(contract.Must(os.ReadFile(path))), got.String())
}
