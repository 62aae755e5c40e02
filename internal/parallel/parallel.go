// Package parallel asks an optimizer for several configurations at once, if it can give them.
package parallel

import (
	"errors"
	"fmt"
)

// An Asker is the part of an optimizer that proposes one configuration at a time.
type Asker interface {
	Ask() ([]float64, error)
}

// AskN returns the configurations that opt wants running: at least one, and at most n.
// Any optimizer can give one. For more it needs an AskN method of its own.
func AskN(opt Asker, n int) ([][]float64, error) {
	if n < 1 {
		return nil, fmt.Errorf("AskN: n is %d; it must be at least 1", n)
	}
	if n == 1 {
		theta, err := opt.Ask()
		if err != nil {
			return nil, err
		}
		return [][]float64{theta}, nil
	}
	many, ok := opt.(interface {
		AskN(n int) ([][]float64, error)
	})
	if !ok {
		return nil, fmt.Errorf("%T has no AskN, so it cannot run %d trials at once: %w", opt, n, errors.ErrUnsupported)
	}
	trials, err := many.AskN(n)
	if err == nil && (len(trials) == 0 || len(trials) > n) {
		return nil, fmt.Errorf("AskN(%d) of %T gave %d configurations", n, opt, len(trials))
	}
	return trials, err
}
