// Floating-point operations that compiled code leaves to the runtime.

package runtime

import (
	"internal/runtime/sys"
	"unsafe"
)

func floatBits(f float64) uint64     { return *(*uint64)(unsafe.Pointer(&f)) }
func floatFromBits(b uint64) float64 { return *(*float64)(unsafe.Pointer(&b)) }

const signBit = 1 << 63

func infinity() float64         { return floatFromBits(0x7ff << 52) }
func abs(f float64) float64     { return floatFromBits(floatBits(f) &^ signBit) }
func isFinite(f float64) bool   { return abs(f) < infinity() }
func isInfinite(f float64) bool { return abs(f) == infinity() }
func withSignOf(f, sign float64) float64 {
	return floatFromBits(floatBits(abs(f)) | floatBits(sign)&signBit)
}

// fmin64 returns NaN if either is, and takes -0 to be less than 0.
func fmin64(a, b float64) float64 {
	switch {
	case a < b || a != a:
		return a
	case a == b:
		return floatFromBits(floatBits(a) | floatBits(b))
	}
	return b
}

func fmax64(a, b float64) float64 { return -fmin64(-a, -b) }
func fmin32(a, b float32) float32 { return float32(fmin64(float64(a), float64(b))) }
func fmax32(a, b float32) float32 { return float32(fmax64(float64(a), float64(b))) }

// floatMod is math.Mod. A remainder is exact, so dividing the mantissas as integers gives the same
// bits as that function's repeated subtraction.
func floatMod(x, y float64) float64 {
	if y == 0 || y != y || !isFinite(x) {
		return floatFromBits(0x7ff8<<48 | 1) // math.NaN
	}
	if abs(x) < abs(y) {
		return x
	}

	rest, high := mantissaAndExponent(x)
	divisor, low := mantissaAndExponent(y)
	zeros := min(uint(sys.TrailingZeros64(divisor)), high-low)
	divisor, low = divisor>>zeros, low+zeros

	rest %= divisor
	for room := uint(64 - sys.Len64(divisor)); high > low && rest != 0; {
		step := min(room, high-low)
		rest, high = (rest<<step)%divisor, high-step
	}
	return withSignOf(float64(int64(rest))*0x1p-52*floatFromBits(uint64(low)<<52), x)
}

// mantissaAndExponent splits a finite f so that its magnitude is mantissa * 2**(exponent-1075).
func mantissaAndExponent(f float64) (mantissa uint64, exponent uint) {
	mantissa, exponent = floatBits(f)&(1<<52-1), uint(floatBits(abs(f))>>52)
	if exponent == 0 {
		return mantissa, 1
	}
	return mantissa | 1<<52, exponent
}

// complex128div uses Smith's method, and then recovers the infinities and zeroes of C99's annex G.
func complex128div(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	var re, im float64
	if abs(c) >= abs(d) {
		ratio := d / c
		scale := c + ratio*d
		re, im = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		re, im = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	if re == re || im == im {
		return complex(re, im)
	}

	var magnitude float64
	switch {
	case y == 0 && (a == a || b == b):
		return complex(withSignOf(infinity(), c)*a, withSignOf(infinity(), c)*b)
	case (isInfinite(a) || isInfinite(b)) && isFinite(c) && isFinite(d):
		a, b, magnitude = infiniteDirection(a), infiniteDirection(b), infinity()
	case (isInfinite(c) || isInfinite(d)) && isFinite(a) && isFinite(b):
		c, d = infiniteDirection(c), infiniteDirection(d)
	default:
		return complex(re, im)
	}
	return complex(magnitude*(a*c+b*d), magnitude*(b*c-a*d))
}

// infiniteDirection returns 1 for an infinity and otherwise 0, with the sign of f.
func infiniteDirection(f float64) float64 {
	if isInfinite(f) {
		return withSignOf(1, f)
	}
	return withSignOf(0, f)
}
