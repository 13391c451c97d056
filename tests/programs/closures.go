// Loop variables, method values, and the operands of go and defer are each captured at the right moment.
package main

import "fmt"

var output string

func show(values ...any) { output += fmt.Sprint(values...) }

// expect compares what has been shown since its last call, followed by the values, with want.
func expect(want string, values ...any) {
	if got := output + fmt.Sprintln(values...); got != want+"\n" {
		panic("got " + got + "want " + want)
	}
	output = ""
}

type counter struct{ n int }

func (c counter) get() int   { return c.n }
func (c *counter) add(n int) { c.n += n }

type wrapped struct{ *counter }

type getter interface{ get() int }

func loopVariables() {
	var funcs []func() int
	for i, step := 0, 1; i < 5; i, step = i+step, step+1 {
		funcs = append(funcs, func() int { return i*10 + step })
		if i == 1 {
			continue
		}
	}
	for i := 0; func() bool { funcs = append(funcs, func() int { return i }); return i < 2 }(); func() { i++ }() {
	}
	var pointers []*int
	for a := [1]int{}; a[0] < 2; {
		pointers = append(pointers, &a[:][0])
		a[0]++
	}
	n := 0
again:
	fresh := n
	pointers = append(pointers, &fresh)
	if n++; n < 2 {
		goto again
	}
	for _, f := range funcs {
		show(f(), " ")
	}
	for _, p := range pointers {
		show(*p, " ")
	}
	expect("1 12 33 0 1 2 1 2 0 1 ")
}

func bind[T getter](value T) func() int { return value.get }

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return
}

func methodValues() {
	c := counter{1}
	w := wrapped{&c}
	var g getter = w
	byValue, promoted, dynamic, add, generic := c.get, w.get, g.get, w.add, bind(c)
	add(1)
	w.counter, g = nil, nil
	add(1)
	expect("1 1 3 1 3 3 3", byValue(), promoted(), dynamic(), generic(), getter.get(c), (*counter).get(&c), wrapped.get(wrapped{&c}))
	expect("true true false true", panics(func() { _ = g.get }), panics(func() { _ = w.get }), panics(func() { _ = w.add }), panics(func() { bind(g) }))
}

func list(label string, values ...int) int {
	show(label, values, ";")
	return 0
}

func three() (string, int, int) { return "three", 1, 2 }

func deferred() (result int) {
	x, c, m, s := 1, counter{1}, map[int]int{1: 1}, []int{0}
	f := list
	defer func() { expect("three[1 2];variadic[1 2];0 1 2 11", len(m), s[0], c.n, result) }()
	defer f("variadic", x, x+1)
	defer list(three())
	defer delete(m, x)
	defer copy(s, []int{x})
	defer c.add(x)
	defer func(n int) { result += n }(x)
	x, f = 5, nil
	return 10
}

func recovers() {
	defer func() { expect("outer false", "outer", recover() != nil) }()
	defer recover()
	defer func() { defer recover() }()
	defer func() { func() { expect("nested false", "nested", recover() != nil) }() }()
	panic("first")
}

func main() {
	loopVariables()
	methodValues()
	deferred()
	recovers()
	reached := false
	var none func(int)
	var g getter
	expect("true true", panics(func() { defer none(1); reached = true }), reached)
	expect("true true", panics(func() { defer g.get(); reached = false }), reached)
	done := make(chan int)
	for i := range 1 {
		go func(n int) { done <- n }(i + 3)
	}
	expect("3", <-done)
}
