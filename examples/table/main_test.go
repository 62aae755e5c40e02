package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func search(t *testing.T, o options) (string, error) {
	var out strings.Builder
	o.file, o.minimize, o.budget = cmp.Or(o.file, "sample.csv"), cmp.Or(o.minimize, "latency"), cmp.Or(o.budget, 50)
	err := run(t.Context(), &out, o)
	return out.String(), err
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "table.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFindsTheBestRowOfTheSample(t *testing.T) {
	for _, o := range []options{
		{ignore: []string{"throughput"}},
		{limits: []string{"throughput >= 20000"}},
		{ignore: []string{"throughput"}, limits: []string{"latency<=150"}, safe: true},
	} {
		out, err := search(t, o)
		require.NoError(t, err)
		assert.Contains(t, out, "  0 of ")
		if o.safe {
			assert.LessOrEqual(t, strings.Count(out, "breaks a limit"), 2)
		}
	}
}

func TestStopsWhenASmallSpreadsheetIsExhausted(t *testing.T) {
	file := saved(t, "\ufeffMy runs\r\n\r\nMode;Size;Latency\r\nfast;1;2,5\r\nfast;2;1,5\r\nslow;1;4,5\r\n")
	out, err := search(t, options{file: file})
	require.NoError(t, err)
	assert.Contains(t, out, "After 3 measurements")
	assert.Contains(t, out, "1.5 on line 5: Mode=fast Size=2")
}

func TestSearchesASparseTable(t *testing.T) {
	rng, text := rand.New(rand.NewPCG(1, 1)), "a,b,c,latency\n"
	for range 400 {
		a, b, c := rng.IntN(1000), rng.IntN(1000), rng.IntN(1000)
		text += fmt.Sprintf("%d,%d,%d,%d\n", a, b, c, (a-300)*(a-300)+(b-600)*(b-600)+c*c)
	}
	out, err := search(t, options{file: saved(t, text), budget: 30})
	require.NoError(t, err)
	assert.Regexp(t, "  [0-3] of 400 ", out)
}

func TestReportsImportanceAndStopsEarly(t *testing.T) {
	text := "idle,size,latency\n"
	for n := range 400 {
		text += fmt.Sprintf("%d,%d,%d\n", n/20, n%20, 5+(n%20-7)*(n%20-7))
	}
	out, err := search(t, options{file: saved(t, text), gain: 0.5})
	require.NoError(t, err)
	assert.Regexp(t, `After [12]\d measurements`, out)
	assert.Regexp(t, `expected to lower latency by 0\.`, out)
	assert.Regexp(t, `Cheapest trials:\n +5  idle=\d+ size=7\n`, out)
	assert.Regexp(t, ` \d%  idle\n +(9\d|100)%  size\n`, out)
}

func TestPrintsTheFront(t *testing.T) {
	file := saved(t, "n,rate,latency\n1,10,1\n2,30,2\n3,20,3\n4,40,4\n")
	out, err := search(t, options{file: file, versus: []string{"rate:max"}})
	require.NoError(t, err)
	assert.Regexp(t, `rate:max:\n +1 +10  n=1\n +2 +30  n=2\n +4 +40  n=4\n\n`, out)
}

func TestSaysWhenNoRowKeepsTheLimits(t *testing.T) {
	out, err := search(t, options{limits: []string{"throughput>=1e9"}, budget: 10})
	require.NoError(t, err)
	assert.Contains(t, out, "No row keeps the limits")
}

func TestNamesBadOptions(t *testing.T) {
	for want, o := range map[string]options{
		"speed":             {minimize: "speed"},
		"colour":            {ignore: []string{"colour"}},
		"COLUMN>=NUMBER":    {limits: []string{"throughput=3"}},
		"needs a -limit":    {safe: true},
		"no row keeps":      {safe: true, limits: []string{"latency<=0"}},
		"line 999":          {start: 999},
		"no safe start":     {safe: true, start: 2, limits: []string{"throughput>=20000"}},
		"-n is -1":          {budget: -1},
		"no column is left": {ignore: []string{"in_flight", "workers", "codec", "throughput"}},
		"no-such-table.csv": {file: "no-such-table.csv"},
		"COLUMN:max":        {versus: []string{"throughput"}},
		"-gain is -1":       {gain: -1},
		"cannot go with":    {gain: 1, versus: []string{"throughput:max"}},
		"finite bound":      {limits: []string{"latency<=NaN"}},
	} {
		_, err := search(t, o)
		assert.ErrorContains(t, err, want)
	}
}
