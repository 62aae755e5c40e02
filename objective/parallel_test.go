package objective_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/contract"
	"github.com/streamopt/streamopt/objective"
)

// Reading k of configuration v is 100v + k. With two discarded, the mean of three is 100v + 3.
func TestEachTrialHasItsOwnWarmUpAndWindow(t *testing.T) {
	for seed := range uint64(20) {
		var q contract.Queue
		averaged := contract.Must(objective.Average(&q, objective.Window{Min: 3}))
		opt := contract.Must(objective.Maximize(contract.Must(objective.WarmUp(averaged, 2))))
		rng, readings := rand.New(rand.NewPCG(seed, 0)), map[float64]float64{}
		for step := range 200 {
			contract.Must(opt.Ask())
			theta := contract.Must(opt.AskN(4))[min(rng.IntN(20), 3)] // the oldest are slow
			contract.Must(opt.Ask())
			if step%17 == 16 {
				require.NoError(t, opt.Reject(theta))
				continue
			}
			require.NoError(t, opt.Tell(theta, -100*theta[0]-readings[theta[0]]))
			readings[theta[0]]++
		}
		require.Greater(t, len(q.Told), 20)
		for i, v := range q.Told {
			require.InDelta(t, 100*v+3, q.Costs[i], 1e-9, "seed %d", seed)
			require.Equal(t, 5.0, readings[v])
		}
	}
}

func TestAskAloneEndsTheOtherTrials(t *testing.T) {
	var q contract.Queue
	opt := contract.Must(objective.Average(&q, objective.Window{Min: 3}))
	trials := contract.Must(opt.AskN(2))
	require.NoError(t, opt.Tell(trials[1], 7))
	require.NoError(t, opt.Tell(trials[0], 1))
	assert.Empty(t, q.Told)
	require.NoError(t, opt.Tell(contract.Must(opt.Ask()), 1))
	assert.Equal(t, []float64{7}, q.Costs)
}

// conditional states a space whose second parameter is inactive while the first is 0.
type conditional struct{ contract.Queue }

func (*conditional) Space() streamopt.Space {
	return streamopt.Space{streamopt.Choice("codec", "lz4", "zstd"), streamopt.Int("level", 1, 19).When("codec", "zstd")}
}

func TestInactiveParameterIsNoChange(t *testing.T) {
	var inner conditional
	opt := contract.Must(objective.WarmUp(contract.Must(objective.Average(&inner, objective.Window{Min: 2})), 1))
	contract.Must(opt.Ask())
	for _, level := range []float64{1, 2, 4} {
		require.NoError(t, opt.Tell([]float64{0, level}, level))
	}
	assert.Equal(t, []float64{3}, inner.Costs)
}
