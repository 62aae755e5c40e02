package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A function gives the regret at a point of the unit cube: its least value is 0.
type function func(x []float64) float64

// A shape draws a function of dim parameters.
type shape func(rng *rand.Rand, dim int) function

func square(v float64) float64 { return v * v }

// inside returns a random point at least margin from the bounds. A negative margin reaches beyond them.
func inside(rng *rand.Rand, dim int, margin float64) []float64 {
	x := make([]float64, dim)
	for i := range x {
		x[i] = margin + (1-2*margin)*rng.Float64()
	}
	return x
}

// lowered subtracts from f the least value that a compass search finds from any of the starts.
func lowered(f function, starts ...[]float64) function {
	least := math.Inf(1)
	for _, start := range starts {
		x, value := start, f(start)
		for step := 0.1; step > 1e-4; {
			before := value
			for move := range 2 * len(x) {
				next, i := slices.Clone(x), move/2
				next[i] = min(max(x[i]+step*float64(1-move%2*2), 0), 1)
				if v := f(next); v < value {
					x, value = next, v
				}
			}
			if value == before {
				step /= 2
			}
		}
		least = min(least, value)
	}
	return func(x []float64) float64 { return max(f(x)-least, 0) }
}

// wells is a plateau with four Gaussian wells in its first parameters, like Hartmann's functions.
func wells(active int, margin float64) shape {
	return func(rng *rand.Rand, dim int) function {
		depths := []float64{1, 1.5, 2.3, 3}
		var centres, steepness [][]float64
		for range depths {
			centre, steep := inside(rng, dim, margin), make([]float64, active)
			for i := range steep {
				centre[i], steep[i] = min(max(centre[i], 0), 1), math.Exp(2.8*rng.Float64())*5/float64(active)
			}
			centres, steepness = append(centres, centre), append(steepness, steep)
		}
		return lowered(func(x []float64) (y float64) {
			for w, depth := range depths {
				distance := 0.0
				for i, steep := range steepness[w] {
					distance += steep * square(x[i]-centres[w][i])
				}
				y -= depth * math.Exp(-distance)
			}
			return y
		}, centres...)
	}
}

// shifted puts the origin of f, where it is 0, at a random place, and shows a cube of the given
// width around it. Only the first parameters are active.
func shifted(width float64, active int, f func(z []float64) float64) shape {
	return func(rng *rand.Rand, _ int) function {
		centre := inside(rng, active, 0.15)
		return func(x []float64) float64 {
			z := make([]float64, active)
			for i := range z {
				z[i] = width * (x[i] - centre[i])
			}
			return f(z)
		}
	}
}

func levy(z []float64) (y float64) {
	last := len(z) - 1
	for _, v := range z[:last] {
		y += square(v/4) * (1 + 10*square(math.Sin(math.Pi*v/4+1)))
	}
	return y + square(math.Sin(math.Pi*z[0]/4)) + square(z[last]/4)*(1+square(math.Sin(math.Pi*z[last]/2)))
}

func ackley(z []float64) float64 {
	squares, waves, n := 0.0, 0.0, float64(len(z))
	for _, v := range z {
		squares, waves = squares+v*v/n, waves+math.Cos(2*math.Pi*v)/n
	}
	return 20 + math.E - 20*math.Exp(-0.2*math.Sqrt(squares)) - math.Exp(waves)
}

func rosenbrock(z []float64) (y float64) {
	for i := range len(z) - 1 {
		y += 100*square(z[i+1]+1-square(z[i]+1)) + square(z[i])
	}
	return y
}

func rastrigin(z []float64) (y float64) {
	for _, v := range z {
		y += v*v + 10 - 10*math.Cos(2*math.Pi*v)
	}
	return y
}

func dixonPrice(z []float64) (y float64) {
	x := func(i int) float64 { return z[i] + math.Exp2(math.Exp2(float64(-i))-1) }
	for i := 1; i < len(z); i++ {
		y += float64(i+1) * square(2*square(x(i))-x(i-1))
	}
	return y + square(x(0)-1)
}

func schwefel(z []float64) (y float64) {
	sum := 0.0
	for _, v := range z {
		sum += v
		y += sum * sum
	}
	return y
}

func cone(z []float64) (y float64) {
	for i, v := range z {
		y += v * v / float64(1+i)
	}
	return math.Sqrt(y)
}

func camel(z []float64) float64 {
	a, b := z[0]+0.0898, z[1]*2/3-0.7126
	return max(0, (4-2.1*a*a+square(a*a)/3)*a*a+a*b+(4*b*b-4)*b*b+1.03163)
}

func himmelblau(z []float64) float64 {
	a, b := z[0]+3, z[1]+2
	return square(a*a+b-11) + square(a+b*b-7)
}

// styblinskiTang is the same for every seed.
func styblinskiTang(*rand.Rand, int) function {
	return func(x []float64) (y float64) {
		for _, u := range x {
			v := 10*u - 5
			y += (square(v*v)-16*v*v+5*v)/2 + 39.1662
		}
		return y
	}
}

// pipeline is the time of the slowest stage, smoothed, plus the price of each stage's 1 to 16 tasks.
func pipeline(rng *rand.Rand, dim int) function {
	work, price := inside(rng, dim, 0), inside(rng, dim, 0)
	return lowered(func(x []float64) float64 {
		cubes, bill := 0.0, 0.0
		for i, u := range x {
			tasks := 1 + 15*u
			cubes, bill = cubes+math.Pow(math.Exp(3*work[i])/tasks, 3), bill+0.1*square(price[i])*tasks
		}
		return math.Cbrt(cubes) + bill
	}, inside(rng, dim, 0.4))
}

// monotone has parameters of falling weight, of which over half are best at a bound.
func monotone(rng *rand.Rand, dim int) function {
	centre := inside(rng, dim, -0.6)
	return lowered(func(x []float64) (y float64) {
		for i, u := range x {
			y += square(u-centre[i]) / float64(1+i)
		}
		return math.Exp(y)
	}, inside(rng, dim, 0.4))
}

// cliff is a bowl whose cost leaps just beyond its bottom.
func cliff(rng *rand.Rand, dim int) function {
	centre := inside(rng, dim, 0.2)
	return func(x []float64) (y float64) {
		for i, u := range x {
			y += square(u - centre[i])
		}
		if x[0]+x[1] > centre[0]+centre[1]+0.15 {
			return 10*y + 5
		}
		return y
	}
}

// mixed is a bowl in all but three parameters. Those are choices, which raise it and move it.
func mixed(rng *rand.Rand, dim int) function {
	centre, ranks := inside(rng, dim, 0.15), [][]int{rng.Perm(4), rng.Perm(4), rng.Perm(4)}
	return func(x []float64) (y float64) {
		for i, u := range x {
			if rank := float64(ranks[i%3][int(x[i%3])]); i < 3 {
				y += 0.2 * rank / float64(1+i)
			} else {
				y += 2 * square(u-centre[i]-0.05*rank)
			}
		}
		return y
	}
}
