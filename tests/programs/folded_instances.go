// The linker keeps one copy of instances that have the same code. Those that differ in a type, a
// stack map, a callee or an inlined line must stay apart, and a func value must keep its address.
package main

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

func expect[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprint("got ", got, ", want ", want))
	}
}

// where names its caller, and the line of the call within that.
//
//go:noinline
func where() string {
	var pcs [1]uintptr
	runtime.Callers(2, pcs[:])
	frame, _ := runtime.CallersFrames(pcs[:]).Next()
	return fmt.Sprint(frame.Function, ":", frame.Line)
}

type (
	a struct{ n uintptr }
	b struct{ n uintptr }
	c struct{ n uintptr }
	d struct{ n uintptr }
	e struct{ n uintptr }
	f struct{ n uintptr }
	g struct{ n uintptr }
	h struct{ n uintptr }

	// It is as large as the others, but the collector must see it.
	pointer struct{ n *[4]int }
)

// These compile alike, and are inlined.
func (a) place() string       { return where() }
func (b) place() string       { return where() }
func (c) place() string       { return where() }
func (d) place() string       { return where() }
func (e) place() string       { return where() }
func (f) place() string       { return where() }
func (g) place() string       { return where() }
func (h) place() string       { return where() }
func (pointer) place() string { return where() }

type placed interface{ place() string }

//go:noinline
func inlining[T placed](value T) string { return value.place() }

// Only the last function of this cycle and chain tells the types apart.
//
//go:noinline
func even[T any](n int) any {
	if n == 0 {
		return boxed[T]()
	}
	return odd[T](n - 1)
}

//go:noinline
func odd[T any](n int) any { return even[T](n - 1) }

//go:noinline
func boxed[T any]() any { return new(T) }

//go:noinline
func holding[T any](value T) T {
	runtime.GC()
	return value
}

//go:noinline
func jumping[T any](value T, n int) (int, string, uintptr) {
	pc, _, _, _ := runtime.Caller(0)
	defer func() { _ = value }()
	switch n {
	case 0, 1:
		n += len(where())
	case 2:
		n *= 7
	case 3:
		n *= n
	case 4:
		n <<= 4
	case 5:
		n = -n
	case 6:
		n ^= 77
	case 7:
		n /= 3
	case 8:
		n %= 5
	}
	return n, nested[T](), pc
}

func nested[T any]() string { return where() }

//go:noinline
func valued[T any]() {}

type cell[T any] struct{ value T }

//go:noinline
func (c *cell[T]) get() T { return c.value }

func (c *cell[T]) Zero() int { return 0 }

var (
	codes     = map[uintptr]bool{}
	addresses = map[uintptr]bool{}
	lines     = map[string]bool{}
)

func try[T placed](name string, value T) {
	function, line, _ := strings.Cut(inlining(value), ":")
	expect(function, "main."+name+".place")
	lines[line] = true

	expect(reflect.TypeOf(even[T](4)).Elem().Name(), name)

	n, place, pc := jumping(value, 4)
	expect(n, 64)
	expect(strings.HasPrefix(place, "main.nested[...]:"), true)
	expect(runtime.FuncForPC(pc).Name(), "main.jumping[...]")
	codes[pc] = true

	holder := &cell[T]{holding(value)}
	expect(any(holder).(interface{ get() T }).get().place(), value.place())
	addresses[reflect.ValueOf(valued[T]).Pointer()] = true
	zero, _ := reflect.TypeOf(holder).MethodByName("Zero")
	addresses[zero.Func.Pointer()] = true
}

var collected = make(chan bool, 1)

//go:noinline
func watched() pointer {
	object := &[4]int{1, 2, 3, 4}
	runtime.SetFinalizer(object, func(*[4]int) { collected <- true })
	return pointer{object}
}

func main() {
	try("a", a{})
	try("b", b{})
	try("c", c{})
	try("d", d{})
	try("e", e{})
	try("f", f{})
	try("g", g{})
	try("h", h{})
	expect(len(codes), 1)
	try("pointer", pointer{})
	expect(len(lines), 9)
	expect(len(addresses), 18)

	held := holding(watched())
	runtime.GC()
	expect(len(collected), 0)
	expect(*held.n, [4]int{1, 2, 3, 4})
}
