// Copies that the program does not name stay off the stack when they are huge.
package main

import (
	"runtime"
	"runtime/debug"
)

const length = 2 << 20

type huge [length]*int

var a, b huge

func check(what string, ok bool) {
	if !ok {
		println(what, "went wrong")
	}
}

//go:noinline
func deepen(n int) int {
	if n == 0 {
		return 0
	}
	return deepen(n-1) + 1
}

func main() {
	debug.SetMaxStack(1 << 20)
	copyAround()
}

//go:noinline
func copyAround() {
	local, other := 1, 2

	check("comparing with zero", a == huge{})
	a = huge{5: &other, length - 1: &other}
	check("comparing with a literal", a != huge{5: &local})
	a, b = b, a
	check("swapping", a[5] == nil && b[5] == &other)

	m := map[int]huge{}
	m[1] = b
	missing, ok := m[2]
	check("a map", m[1][length-1] == &other && !ok && missing[5] == nil)

	var boxed any = b
	unboxed, ok := boxed.(huge)
	check("an interface", ok && unboxed == b && boxed != any(huge{}))
	check("appending", append([]huge(nil), a, b)[1][5] == &other)

	// The copy that the loop walks outlives a move of the stack.
	sum := 0
	for i, p := range (huge{1: &local, 7: &local}) {
		if i == 3 {
			deepen(2000)
			runtime.GC()
			local = 10
		}
		if p != nil {
			sum += *p
		}
	}
	check("ranging", sum == 11)
}
