// Objects whose class the compiler works out lie among those whose class the runtime does. Each
// must be zero at first, keep its pointers alive, and leave its neighbours alone.
package main

import (
	"reflect"
	"runtime"
	"unsafe"
)

type object[Before, After any] struct {
	before  Before
	pointer *[3]int
	after   After
}

var checks []func()

func fill[T any](p *T, value byte) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
	for i := range bytes {
		if bytes[i] != 0 {
			panic("new memory is not zero")
		}
		bytes[i] = value
	}
	checks = append(checks, func() {
		for _, b := range bytes {
			if b != value {
				panic("an object was overwritten")
			}
		}
	})
}

func use[A, B any](o *object[A, B], i int) {
	o.pointer = &[3]int{i, i, i}
	fill(&o.before, byte(i))
	fill(&o.after, byte(i))
	checks = append(checks, func() {
		if *o.pointer != [3]int{i, i, i} {
			panic("a pointer was not followed")
		}
	})
}

func place[A, B any]() {
	for i := range 20 {
		use(new(object[A, B]), i)
		use(reflect.New(reflect.TypeFor[object[A, B]]()).Interface().(*object[A, B]), i)
		use(&make([]object[A, B], 3)[i%3], i)
		use(&make([]object[A, B], 1+i%5)[i%5], i)
	}
}

func try[Pad any]() {
	place[Pad, struct{}]()
	place[struct{}, Pad]()
	for i := range 20 {
		fill(new(Pad), byte(i))
		fill(reflect.New(reflect.TypeFor[Pad]()).Interface().(*Pad), byte(i))
	}
}

var kept []int

func badLength(n int) (message string) {
	defer func() { message = recover().(error).Error() }()
	kept = make([]int, n, 4)
	return ""
}

func main() {
	for range 2 {
		checks = nil
		try[[1]byte]()
		try[[13]byte]()
		try[[56]byte]()
		try[[64]byte]()
		try[[65]byte]()
		try[[81]byte]()
		try[[248]byte]()
		try[[256]byte]()
		try[[257]byte]()
		try[[289]byte]()
		try[[504]byte]()
		try[[512]byte]()
		try[[513]byte]()
		runtime.GC()
		for i := range 5000 {
			kept = []int{-i, -i, -i}
		}
		for _, check := range checks {
			check()
		}
	}

	if badLength(-1) != "runtime error: makeslice: len out of range" ||
		badLength(5) != "runtime error: makeslice: cap out of range" {
		panic("wrong panic from make")
	}
}
