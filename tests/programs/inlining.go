// Inlining, devirtualization and escape analysis keep a program's meaning.
package main

import (
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func check(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		panic(fmt.Sprintf("%s: got %v, want %v", what, got, want))
	}
}

func panics(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return
}

func swapped(a, b int) (x, y int) {
	x, y = a, b
	return y, x
}

func withAddress() (n int, p *int) { return 7, &n }

func bump(n int) int { n++; return n }

func counter() func() int {
	n := 0
	return func() int { n++; return n }
}

func divide(a, b int8) int8      { return a / b }
func shift(a int32, n int) int32 { return a << n }

func countDown(n int) (steps int) {
again:
	if n > 0 {
		n, steps = n-1, steps+1
		goto again
	}
	return
}

type namer interface{ name() string }
type leaf struct{ text string }
type promoted struct{ *leaf }

func (l leaf) name() string { return l.text }

func maybe(present bool) namer {
	if !present {
		return nil
	}
	return leaf{"present"}
}

func mapped[A, B any](in iter.Seq[A], f func(A) B) iter.Seq[B] {
	return func(yield func(B) bool) {
		for a := range in {
			if !yield(f(a)) {
				return
			}
		}
	}
}

func describe[T any](x T) string {
	switch v := any(x).(type) {
	case nil:
		return "nil"
	case namer:
		return v.name()
	case T:
		return "itself"
	}
	return "none"
}

func caller() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

func viaInlined() string { return caller() }

var no = false

func results() {
	x, y := swapped(1, 2)
	check("named results", []int{x, y}, []int{2, 1})
	n, p := withAddress()
	check("address of a result", []int{n, *p}, []int{7, 7})
	check("a parameter is a copy", []int{bump(n), n}, []int{8, 7})
	first, second := counter(), counter()
	check("each call has its own variables", []int{first(), first(), second()}, []int{1, 2, 1})
	check("labels", countDown(3)+countDown(4), 7)
	check("frames", viaInlined(), "main.viaInlined")
}

func constants() {
	check("quotient wraps", divide(-128, -1), -128)
	check("shift", []int32{shift(1, 31), shift(1, 32), shift(1, 200)}, []int32{-1 << 31, 0, 0})
	check("zero divisor", panics(func() { divide(1, 0) }), "runtime error: integer divide by zero")
	check("negative shift", panics(func() { shift(1, -1) }), "runtime error: negative shift amount")
}

func interfaces() {
	check("one type or nil", maybe(!no).name(), "present")
	check("nil", strings.Contains(panics(func() { maybe(no).name() }), "nil pointer"), true)
	var assigned namer
	for _, text := range []string{"first", "second"} {
		if assigned != nil {
			check("assigned in a loop", assigned.name(), "first")
		}
		assigned = leaf{text}
	}
	var through namer = promoted{&leaf{"promoted"}}
	check("wrapper", through.name(), "promoted")
	var empty namer = (*leaf)(nil)
	check("nil receiver", strings.Contains(panics(func() { empty.name() }), "nil"), true)
	got := []string{describe(1), describe[error](nil), describe[any](leaf{"boxed"}), describe(&leaf{"pointer"})}
	check("type switch in an instance", got, []string{"itself", "nil", "boxed", "pointer"})
}

func loops() {
	var kept []func() int
	var last, previous *int
	for i := range 3 {
		square := i * i
		kept = append(kept, func() int { return square })
		previous, last = last, new(i)
	}
	check("a variable for each turn", []int{kept[1](), kept[2](), *previous, *last}, []int{1, 4, 1, 2})

	numbers, sum := []int{1, 2, 3}, 0
	allocations := testing.AllocsPerRun(1, func() {
		sum = 0
		for a := range mapped(mapped(slices.Values(numbers), bump), bump) {
			for b := range slices.Values(numbers) {
				if b == 3 {
					break
				}
				sum += a * b
			}
		}
	})
	check("nested iterators", []any{sum, allocations}, []any{36, 0})
}

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

// Each call has a variable of its own, in the frame, while the stack grows under it.
func sumDown(n int, outer *int) (sum int) {
	own := n
	if n > 0 {
		sum = sumDown(n-1, &own)
	}
	return sum + *outer - own
}

func callersAt(n int) int {
	if n == 0 {
		return runtime.Callers(0, make([]uintptr, 64))
	}
	return callersAt(n - 1)
}

func recursion() {
	check("a tree of calls", fibonacci(20), 6765)
	check("a chain of calls", sumDown(5000, new(5001)), 5001)
	check("frames of a recursion", callersAt(7)-callersAt(0), 7)
}

func main() {
	recursion()
	results()
	constants()
	interfaces()
	loops()
}
