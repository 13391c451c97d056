// Branches, returns and defers leave the bodies of range-over-func loops, and bad iterators are caught.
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

func upTo(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		defer show(")")
		show("(")
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

type list[T any] []T

func (l list[T]) all(yield func(int, T) bool) {
	for i, v := range l {
		if !yield(i, v) {
			return
		}
	}
}

func branches() (total int, name string) {
	defer func() { total *= 2 }()
again:
	name += "x"
outer:
	for i := range upTo(4) {
		defer show("d", i)
		for k := 0; k < 2; k++ {
			for j := range upTo(3) {
				defer func() { show("e", j) }()
				total++
				switch {
				case len(name) == 1:
					goto again
				case i == 0:
					continue outer
				case i == 1 && j == 0:
					continue
				case i == 1:
					break
				case i == 3:
					return total + 100, name
				}
				break
			}
		}
	}
	return -1, ""
}

func unnamed[T comparable](l list[T], want T) (int, any) {
	for i, v := range l.all {
		if func() bool {
			for range upTo(1) {
				return v == want
			}
			return false
		}() {
			return i, v
		}
	}
	return -1, nil
}

func try(problem string, f func()) {
	defer func() { expect("runtime error: range function "+problem, recover()) }()
	f()
}

func main() {
	total, name := branches()
	expect("(())(()()()()()())e0d3e0e0d2e1e0e1e0d1e0d0e0d0218 xx", total, name)
	i, v := unnamed(list[string]{"a", "b"}, "b")
	expect("()()1 b", i, v.(string))

	var boxed any
	var seen [3]any
	for i, seen[i] = range (list[int]{7, 8}).all {
		boxed = seen[1]
	}
	expect("1 7 8", i, boxed.(int), seen[0].(int))

	var funcs []func() int
	for i := range upTo(2) {
		funcs = append(funcs, func() int { i += 10; return i })
	}
	expect("()10 20 11", funcs[0](), funcs[0](), funcs[1]())

	try("continued iteration after function for loop body returned false", func() {
		for range func(yield func() bool) { yield(); yield() } {
			break
		}
	})
	try("continued iteration after whole loop exit", func() {
		var saved func() bool
		for range func(yield func() bool) { saved = yield } {
		}
		saved()
	})
	try("recovered a loop body panic and did not resume panicking", func() {
		for range func(yield func() bool) { defer func() { recover() }(); yield() } {
			panic("lost")
		}
	})
}
