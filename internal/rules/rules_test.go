package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/streamopt/streamopt"
	"github.com/streamopt/streamopt/internal/rules"
)

func TestRulesSeeCanonicalCopies(t *testing.T) {
	space := streamopt.Space{streamopt.Choice("cache", "off", "on"), streamopt.Int("size", 1, 9).When("cache", "on")}
	set, err := rules.New(space, []streamopt.Rule{
		{Name: "careless", Holds: func(theta []float64) bool { clear(theta); return true }},
		{Name: "small", Holds: func(theta []float64) bool { return theta[1] < 5 }},
	})
	require.NoError(t, err)
	theta := []float64{1, 7}
	assert.Equal(t, "small", set.Broken(theta))
	assert.Equal(t, []float64{1, 7}, theta)
	assert.True(t, set.Allows([]float64{0, 7}))
	assert.True(t, rules.Set{}.Allows(theta))
}

func TestIncompleteRuleIsNamed(t *testing.T) {
	_, err := rules.New(nil, []streamopt.Rule{{Name: "fits"}})
	assert.ErrorContains(t, err, `Config.Rules[0] ("fits")`)
	_, err = rules.New(nil, []streamopt.Rule{{Holds: func([]float64) bool { return true }}})
	assert.ErrorContains(t, err, "Name")
}
