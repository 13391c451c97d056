// Conversions and math.Float64bits round a product, so no fused multiplication may skip them.
package main

import "math"

var x = 1 + 1.0/(1<<29)

func main() {
	minus := -float64(x * x)
	if rest := math.Float64frombits(math.Float64bits(x*x)) + minus; rest != 0 {
		println("through the bits", rest, "is left")
	}
	if rest := real(complex128(complex(x*x, 0)) + complex(minus, 0)); rest != 0 {
		println("through a complex number", rest, "is left")
	}
}
