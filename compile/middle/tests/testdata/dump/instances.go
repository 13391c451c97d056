package p

import "unsafe"

func kind[T any](x T) uintptr {
	switch any(x).(type) {
	case int:
		return 0
	case error:
		return 1
	}
	return unsafe.Sizeof(x)
}

func twice[T ~int8 | ~string](x T) T { return x + x }

func first[A *[2]int | []int](a A) int { return a[0] }

func scaled[T float32 | complex64](x T) T { return x * 0.1 }

type inner struct{ n int }

func (i inner) get() int { return i.n }

type outer struct{ *inner }

func get[T interface{ get() int }](x T) int { return x.get() }

func Folded(s string) (uintptr, uintptr, int8, string) {
	return kind(1), kind(s), twice[int8](100), twice(s)
}

func Resolved(p *[2]int, o *outer, z complex64) (int, int, complex64) {
	return first(p), get(o), scaled(z)
}
