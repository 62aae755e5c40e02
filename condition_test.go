package streamopt_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
)

func TestConditionsNestAndCombine(t *testing.T) {
	level := streamopt.Int("level", 1, 19)
	space := streamopt.Space{
		streamopt.Choice("compress", "off", "on"),
		streamopt.Choice("codec", "zstd", "lz4", "gzip").When("compress", "on"),
		streamopt.Choice("mode", "fast", "small"),
		level.When("codec", "zstd", "gzip").When("mode", "small"),
	}
	require.NoError(t, space.Validate())
	assert.False(t, level.Conditional(), "When changed its receiver")
	for _, compress := range []float64{0, 1} {
		for _, codec := range []float64{0, 1, 2} {
			for _, mode := range []float64{0, 1} {
				theta, want := []float64{compress, codec, mode, 7}, []float64{compress, compress * codec, mode, 1}
				matters := compress == 1 && codec != 1 && mode == 1
				if matters {
					want[3] = 7
				}
				assert.Equal(t, []bool{true, compress == 1, true, matters}, space.Active(theta))
				assert.Equal(t, want, space.Canonical(theta))
				assert.Equal(t, 7.0, theta[3])
			}
		}
	}
	assert.Nil(t, space.Active([]float64{1}))
	assert.Equal(t, []float64{1}, space.Canonical([]float64{1}))
}

func TestFaultyConditionIsNamed(t *testing.T) {
	codec, level := streamopt.Choice("codec", "lz4", "zstd"), streamopt.Int("level", 1, 19)
	for want, space := range map[string]streamopt.Space{
		`"codec", which must be a Choice that comes before it`: {level.When("codec", "zstd"), codec},
		`"level", which must be a Choice`:                      {level, codec.When("level", "1")},
		`names none of its labels`:                             {codec, level.When("codec")},
		`being "gzip"`:                                         {codec, level.When("codec", "gzip")},
		`no name`:                                              {codec, streamopt.Param{}.When("codec", "lz4")},
	} {
		assert.ErrorContains(t, space.Validate(), want)
	}
}

func ExampleParam_When() {
	space := streamopt.Space{
		streamopt.Choice("codec", "lz4", "zstd"),
		streamopt.Int("level", 1, 19).When("codec", "zstd"),
	}
	for _, theta := range [][]float64{{0, 7}, {1, 7}} {
		fmt.Println(space.Canonical(theta), space.Format(theta))
	}
	// Output:
	// [0 1] codec=lz4
	// [1 7] codec=zstd level=7
}
