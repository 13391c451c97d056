// math.Mod is exact, for operands of every size.
package main

import (
	"math"
	"math/big"
	"math/rand/v2"
)

// exact works the remainder out in fractions.
func exact(x, y float64) float64 {
	a, b := new(big.Rat).SetFloat64(x), new(big.Rat).SetFloat64(y)
	ratio := new(big.Rat).Quo(a, b)
	whole := new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
	rest, _ := a.Sub(a, whole.Mul(whole, b)).Float64()
	return math.Copysign(rest, x)
}

func check(x, y, want float64) {
	if got := math.Mod(x, y); math.Float64bits(got) != math.Float64bits(want) {
		println(x, y, got, want)
		panic("wrong remainder")
	}
}

func main() {
	infinity := math.Inf(1)
	for _, pair := range [][2]float64{{1, 0}, {0, 0}, {infinity, 1}, {-infinity, infinity}, {math.NaN(), 1}, {1, math.NaN()}} {
		check(pair[0], pair[1], math.NaN())
	}
	check(-3, infinity, -3)

	values := []float64{1, -2, 3, 0.1, 7.5, 1e9 + 7, 1 << 53, 0x1p-1022, 0x3p-1074, 0x1p-1074, -math.MaxFloat64}
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		values = append(values, math.Float64frombits(random.Uint64N(0x7ff<<52)), random.NormFloat64()*1e6)
	}
	for _, y := range values {
		check(math.Copysign(0, -1), y, math.Copysign(0, -1))
		for _, x := range values {
			check(x, y, exact(x, y))
		}
	}
}
