package streamopt

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Format writes v for people: a Choice as its label, a Duration as 5ms, Bytes as 4 MiB, and a real
// number to four significant digits.
func (p Param) Format(v float64) string {
	whole := v == math.Trunc(v)
	switch {
	case p.kind == KindChoice && len(p.labels) > 0 && v == p.Nearest(v):
		return p.labels[int(v)]
	case p.kind == KindDuration && math.Abs(v) < math.MaxInt64:
		return time.Duration(v).String()
	case p.kind == KindBytes && whole && math.Abs(v) < math.MaxInt64:
		return formatBytes(int64(v))
	case whole && math.Abs(v) <= maxWhole:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case p.kind == KindLevels:
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// formatBytes writes n exactly, in the largest unit that divides it.
func formatBytes(n int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for n != 0 && n%1024 == 0 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", n, units[0])
}

// Format writes theta for people, as in "workers=8 codec=zstd". It leaves out inactive parameters.
func (s Space) Format(theta []float64) string {
	if len(theta) != len(s) {
		return fmt.Sprint(theta)
	}
	var pairs []string
	for i, active := range s.Active(theta) {
		if active {
			pairs = append(pairs, s[i].Name()+"="+s[i].Format(theta[i]))
		}
	}
	return strings.Join(pairs, " ")
}
