// A literal that is passed to a generic function is compiled twice under one name. The two may inline
// differently, so each needs its own jump tables and records of type assertions.
package main

type (
	hasA interface{ a() }
	hasB interface{ b() }
	isA  int
	isB  int
)

func (isA) a() {}
func (isB) b() {}

var (
	original, copied any
	g, h             int
	values           = []any{isA(0), isB(0), isB(0)}
)

//go:noinline
func sink(int) {}

// count is too large to inline, and so is specialized for f.
func count[X any](xs []X, f func(X) bool) (n int) {
	copied = f
	for _, x := range xs {
		if f(x) {
			n++
		}
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
		sink(n)
	}
	return n
}

// note is of a size that only one of the two copies inlines.
func note(v any) {
	if _, ok := v.(hasA); ok {
		h++
	}
	g = g*3 + h
	g = g*4 + h
	g = g*5 + h
	g = g*6 + h
	g = g*7 + h
	g = g*8 + h
	g = g*9 + h
	g = g*10 + h
	g = g*11 + h
	g = g*12 + h
	g = g*13 + h
	g = g*14 + h
	g = g*15 + h
	g = g*16 + h
}

func assertions() {
	f := func(v any) bool {
		for range 2 {
			note(v)
		}
		_, ok := v.(hasB)
		return ok
	}
	if n := count(values, f); n != 2 {
		println("counted", n, "values that have b")
	}
	original = f
	for index, kept := range []any{original, copied} {
		if f := kept.(func(any) bool); f(values[0]) || !f(values[1]) {
			println("copy", index, "asserts to the wrong interface")
		}
	}
}

func jumpTables() {
	f := func(v int) bool {
		switch v {
		case 0:
			return g > 0
		case 1:
			return g > 1
		case 2:
			return g > 2
		case 3:
			return g > 3
		case 4:
			return g > 4
		case 5:
			return g > 5
		case 6:
			return g > 6
		case 7:
			return g > 7
		case 8:
			return g > 8
		}
		return false
	}
	g = 4
	if n := count([]int{0, 3, 4, 8, 9}, f); n != 2 {
		println("counted", n, "cases below 4")
	}
	original = f
}

func main() {
	assertions()
	jumpTables()
}
