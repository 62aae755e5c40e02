package streamopt_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
)

func TestNeighborsListEveryValueAndEachSurvivesTheUnitCube(t *testing.T) {
	for _, c := range []struct {
		param streamopt.Param
		want  []float64
	}{
		{streamopt.Int("a", -1, 2), []float64{-1, 0, 1, 2}},
		{streamopt.Levels("a", 1, 10, 1000), []float64{1, 10, 1000}},
		{streamopt.Levels("a", 7), []float64{7}},
		{streamopt.Choice("a", "x", "y"), []float64{0, 1}},
		{streamopt.LogInt("a", 1, 6), []float64{1, 2, 3, 4, 5, 6}},
		{streamopt.LogInt("a", 0, 0), []float64{0}},
		{streamopt.Duration("a", 0, 15*time.Millisecond, 5*time.Millisecond), []float64{0, 5e6, 10e6, 15e6}},
		{streamopt.Bytes("a", 1024, 2048, 512), []float64{1024, 1536, 2048}},
	} {
		p := c.param
		require.NoError(t, streamopt.Space{p}.Validate())
		require.Len(t, c.want, p.Len())
		lo, hi := p.Bounds()
		for i, v := range c.want {
			assert.Equal(t, v, p.Neighbor(lo, i))
			assert.Equal(t, lo, p.Neighbor(v, -i))
			assert.Equal(t, v, p.FromUnit(p.ToUnit(v)))
		}
		assert.Equal(t, hi, p.Neighbor(hi, math.MaxInt))
		assert.Equal(t, lo, p.Neighbor(lo, -1))
	}
	assert.Equal(t, 0.5, streamopt.Float("a", 0, 1).Neighbor(0.5, 1))
}

func TestWholeNumbersAreSearchedByRatio(t *testing.T) {
	assert.Equal(t, 100.0, streamopt.LogInt("a", 1, 10_000).FromUnit(0.5))
	assert.Equal(t, 9.0, streamopt.LogInt("a", 0, 99).FromUnit(0.5))
	assert.Equal(t, float64(32<<20), streamopt.Bytes("a", 1<<20, 1<<30, 1<<20).FromUnit(0.5))
	assert.InDelta(t, 1.0/3, streamopt.Duration("a", time.Millisecond, time.Second, time.Millisecond).ToUnit(10e6), 1e-12)
}

func TestSizesAndDurationsPrintExactly(t *testing.T) {
	size, wait := streamopt.Bytes("a", 0, 1<<40, 1), streamopt.Duration("b", 0, time.Hour, 1)
	for v, want := range map[float64]string{0: "0 B", 1000: "1000 B", 4 << 20: "4 MiB", 3 << 29: "1536 MiB", 1 << 62: "4 EiB", 0.5: "0.5", 1e300: "1e+300"} {
		assert.Equal(t, want, size.Format(v))
	}
	for v, want := range map[float64]string{0: "0s", 5e6: "5ms", 90e9: "1m30s", math.Inf(1): "+Inf"} {
		assert.Equal(t, want, wait.Format(v))
	}
}

func TestFaultyStepsAreNamed(t *testing.T) {
	for want, p := range map[string]streamopt.Param{
		"its lower bound is -1": streamopt.LogInt("a", -1, 5),
		"its step is 0s":        streamopt.Duration("a", 0, time.Second, 0),
		"1 KiB and 1 MiB must be multiples of its step,": streamopt.Bytes("a", 1<<10, 1<<20, 4<<10),
		"beyond ±2^52": streamopt.Bytes("a", 0, 1<<60, 1),
	} {
		assert.ErrorContains(t, streamopt.Space{p}.Validate(), want)
	}
}

func ExampleDuration() {
	space := streamopt.Space{
		streamopt.Duration("linger", time.Millisecond, 25*time.Millisecond, time.Millisecond),
		streamopt.Bytes("buffer", 64<<10, 256<<20, 64<<10),
		streamopt.LogInt("batch", 1, 10_000),
	}
	middle := space.FromUnit([]float64{0.5, 0.5, 0.5})
	fmt.Println(space.Format(middle))
	fmt.Println(time.Duration(middle[0]), int64(middle[1]))
	// Output:
	// linger=5ms buffer=4 MiB batch=100
	// 5ms 4194304
}
