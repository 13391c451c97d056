package base

import "unsafe"

const (
	Bool     = 1 < 2
	String   = "a\x00\xff"
	Nothing  = ""
	Rune     = 'é'
	Negative = -1 << 63
	Unsigned = 1<<64 - 1
	Huge     = -1 << 500
	Size     = unsafe.Sizeof(Record{})

	Zero      = 0.0
	Whole     = 2.0
	Third     = -1.0 / 3
	Pi        = 3.14159265358979323846264338327950288419716939937510582097494459
	Tiny      = 0x1p-1074
	Large     = 1e308 * 1e308
	Vast      = 0x1.8p+10000
	Minute    = -0x1.8p-10000
	VastTen   = 1e5000
	MinuteTen = 1e-5000
	Mixed     = 1 + 'a' + 0.5

	Imaginary = 2i
	Complex   = 1.5 - 2i
	Sum       = 1 + 2i
	Made      = complex(0.5, 2)
	Real      = real(Complex)
	Square    = 1i * 1.5i
)

const (
	Float32     float32    = 0.1
	Float64     float64    = 1
	FloatZero   float64    = 0
	Complex64   complex64  = 0.1 + 2i
	Complex128  complex128 = 1
	FromFloat   int        = 2.0
	TypedByte   byte       = 'a'
	TypedRune   rune       = 1
	Converted              = float32(3)
	FromInteger            = string(rune(65))
)

type (
	Level          uint8
	Tagged[T any]  int
	untypedInteger = int
)

const (
	Low Level = iota
	_
	High

	Marked Tagged[struct{ mark int }] = iota
	Again
	Aliased untypedInteger = 1
)
