// Promoted fields as the keys of struct literals, and generic functions as their values.
package main

type inner struct{ a, b int }

type middle struct {
	inner
	c []int
}

type other[T any] struct{ d T }

type outer struct {
	e int
	middle
	other[func(int) int]
}

// It does not hide the field in a literal.
func (outer) b() {}

var static = []outer{{a: 1, e: 5, c: []int{3}, b: 2}}

var order int

func next() int {
	order++
	return order
}

func same[T any](value T) T { return value }

func fill[T any](value T) other[T] {
	type holder struct{ other[T] }
	return holder{d: value}.other
}

func main() {
	if s := static[0]; s.inner != (inner{1, 2}) || s.c[0] != 3 || s.e != 5 || s.d != nil {
		println("wrong static value")
	}

	x := &outer{b: next(), e: next(), d: same, c: []int{next()}, a: next()}
	if x.inner != (inner{4, 1}) || x.e != 2 || x.c[0] != 3 || x.d(6) != 6 {
		println("wrong order")
	}

	// The values are read before the variable is written.
	*x = outer{a: x.inner.b, b: x.a, e: x.c[0]}
	if x.inner != (inner{1, 4}) || x.e != 3 || x.c != nil {
		println("wrong overwritten value")
	}

	functions := make(chan func(string) string, 1)
	functions <- same
	if (<-functions)("s") != "s" || (map[int]func(int) int{0: same})[0](1) != 1 || fill(2).d != 2 {
		println("wrong inference")
	}
}
