// A method value runs code of its own, into which the method may be inlined.
package main

import (
	"reflect"
	"runtime"
	"strings"
)

type counter struct{ n int }

func (c *counter) add(d int) int { c.n += d; return c.n }

type wide struct {
	parts [20]int
	name  string
}

func (w wide) bump(at int) (int, string) { w.parts[at]++; return w.parts[at], w.name }

type empty struct{}

func (empty) caller() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

type box[T any] struct{ value T }

func (b box[T]) address() *T { return &b.value }

type holder struct{ p *int }

var kept *holder

func (h holder) keep() { kept = &h }

func (c *counter) again() func(int) int { return c.add }

func (c *counter) itself(depth int) any {
	if depth == 0 {
		return c
	}
	return c.itself
}

//go:noinline
func hide[F any](f F) F { return f }

//go:noinline
func call(f func()) { f() }

//go:noinline
func deep(n int) int {
	var room [200]int
	if n == 0 {
		return 0
	}
	room[n%200] = n
	return deep(n-1) + room[n%200]
}

//go:noinline
func leak() {
	n := 41
	call(holder{&n}.keep)
}

func check(what string, ok bool) {
	if !ok {
		panic(what)
	}
}

func main() {
	c := new(counter)
	add := hide(c.add)
	check("pointer receiver", add(2) == 2 && add(3) == 5 && c.n == 5)
	check("value within a value", hide(c.again)()(1) == 6)
	check("recursive", hide(c.itself)(1).(func(int) any)(0) == c)

	w := wide{name: "w"}
	bump := hide(w.bump)
	w.parts[7] = 100
	for range 2 {
		n, name := bump(7)
		check("each call has its own copy", n == 1 && name == "w")
	}

	address := hide(box[string]{"a"}.address)
	first, second := address(), address()
	*first = "b"
	check("a receiver that escapes", first != second && *second == "a" && *address() == "a")

	leak()
	deep(500)
	check("what the receiver points to", *kept.p == 41)

	check("the wrapper is no caller", hide(empty{}.caller)() == "main.main")

	code := reflect.ValueOf(add).Pointer()
	check("one address", code == reflect.ValueOf(new(counter).again()).Pointer())
	check("name", strings.HasSuffix(runtime.FuncForPC(code).Name(), "(*counter).add-fm"))
}
