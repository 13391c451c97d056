package constants

import "unsafe"

// Fractions are exact, and typed constants round to nearest, ties to even.
const (
	_ = assert(1.0/3*3 == 1)
	_ = assert(0.1+0.2 == 0.3)
	_ = assert(float64(0.1)+float64(0.2) != float64(0.3))
	_ = assert(float32(1<<24+1) == 1<<24)
	_ = assert(float32(1<<24+3) == 1<<24+4)
	_ = assert(float64(0x1p-1075) == 0 && float64(0x1.1p-1075) == 0x1p-1074)
	_ = assert(1e5000/1e4999 > 9.999 && 1e100000+1 == 1e100000)
	_ = assert(-7/2 == -3 && -7%2 == -1 && -7>>1 == -4 && ^uint8(1) == 254)
	_ = assert((1+2i)*(3-4i)/(3-4i) == 1+2i && 0x10i == 16i && 010i == 10i)
	_ = assert(min(1, 2.5, 'a') == 1 && max("a", "b") == "b")
	_ = assert(string(rune(0xd800)) == "\uFFFD" && len("é"+"a") == 3)
)

const (
	_ = float32(0x1p128)    // ERROR "cannot convert"
	_ = 1 << 512            // ERROR "constant shift overflow"
	_ = 1 << 1075           // ERROR "invalid shift count"
	_ = 1e1000000000        // ERROR "malformed constant"
	_ = 1e600000000 * 1e600000000 // ERROR "constant result is not representable"
	_ = int(1e100000000)    // ERROR "cannot convert"
	_ = 1 / 1e-600000000i   // ERROR "division by zero"
)

type padded struct {
	a byte
	b int32
	c complex64
	_ struct{}
}

const (
	_ = assert(unsafe.Sizeof(padded{}) == 20 && unsafe.Alignof(padded{}) == 4)
	_ = assert(unsafe.Offsetof(padded{}.c) == 8)
	_ = unsafe.Sizeof([1 << 40][1 << 40]int{}) // ERROR "is too large"
)

func shifts(s uint) {
	var _ int8 = 1.0<<s + 1
	var _ float64 = 1 << s // ERROR "shifted operand 1 (type float64) must be integer"
	var _ int8 = 1<<s + 200 // ERROR "200 (untyped int constant) overflows int8"
}
