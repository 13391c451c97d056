// Types that share a generated equality or hash function must each still compare as the spec says.
package main

import (
	"fmt"
	"math"
	"strings"
	"unsafe"
)

type padded struct {
	a byte
	b int64
	c byte
}

type blank struct {
	a byte
	_ int64
	c byte
}

type mixed struct {
	p padded
	s [2]string
	f float32
	e error
	z struct{}
}

type onlyBlank struct{ _ string }

func same[T comparable](a, b T) string {
	return fmt.Sprint(any(a) == any(b), len(map[T]bool{a: true, b: true}), len(map[any]bool{a: true, b: true}))
}

func dirty[T any](v *T, offset uintptr) T {
	*(*byte)(unsafe.Add(unsafe.Pointer(v), offset)) = 0xff
	return *v
}

func report() {
	ab := strings.Repeat("ab", 1+len(fmt.Sprint()))
	fmt.Fprintln(&out, "padding", same(padded{1, 2, 3}, dirty(&padded{1, 2, 3}, 1)), same(padded{1, 2, 3}, padded{1, 2, 4}))
	fmt.Fprintln(&out, "blank", same(blank{a: 1}, dirty(&blank{a: 1}, 8)), same(onlyBlank{}, onlyBlank{}))
	fmt.Fprintln(&out, "odd size", same([3]byte{1, 2, 3}, [3]byte{1, 2, 3}), same([40]byte{39: 1}, [40]byte{}))
	fmt.Fprintln(&out, "strings", same(mixed{s: [2]string{"", ab}}, mixed{s: [2]string{"", "ab"}}), same(mixed{s: [2]string{ab}}, mixed{}))
	fmt.Fprintln(&out, "zeros", same(mixed{f: float32(math.Copysign(0, -1))}, mixed{}), same([2]complex128{}, [2]complex128{}))
	fmt.Fprintln(&out, "nan", same([2]float64{math.NaN()}, [2]float64{math.NaN()}))
	fmt.Fprintln(&out, "arrays", same([3]padded{2: {c: 1}}, [3]padded{}), same([200]mixed{}, [200]mixed{}))

	type guarded struct {
		n int
		v any
	}
	fmt.Fprintln(&out, "stops early", any(guarded{1, func() {}}) == any(guarded{2, func() {}}))
	defer func() { fmt.Fprintln(&out, recover()) }()
	fmt.Fprintln(&out, any(guarded{1, func() {}}) == any(guarded{1, func() {}}))
}

var out strings.Builder

func main() {
	report()
	if out.String() != want {
		panic("got:\n" + out.String())
	}
}

const want = `padding true 1 1 false 2 2
blank true 1 1 true 1 1
odd size true 1 1 false 2 2
strings true 1 1 false 2 2
zeros true 1 1 true 1 1
nan false 2 2
arrays false 2 2 true 1 1
stops early false
runtime error: comparing uncomparable type func()
`
