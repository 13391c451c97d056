// The program for stepping.dlv, which names lines by the comments that end them.
package main

import (
	"iter"
	"runtime"
	"strings"
)

var count int

type greeter interface{ greet() int }

type person struct{ age int }

func (p person) greet() int { // greet
	return p.age
}

func twice(n int) int { // twice
	return 2 * n
}

func cleanUp() { // clean-up
	recover()
}

func deferring() {
	defer cleanUp() // defer
	count++         // deferring
	count++         // deferred-next
}

func panicking() {
	defer cleanUp()
	panic("on purpose") // panicking
}

func indirect(f func(int) int, g greeter, bound func() int) {
	f(4)      // func-value
	g.greet() // interface
	bound()   // method-value
}

func numbers(yield func(int) bool) { // numbers
	_ = yield(10) && yield(20) && yield(30)
}

func loops() {
	sum := 0
	for n := range numbers { // range
		if n == 10 { // range-if
			continue // range-continue
		}
		sum += n // range-sum
		break    // range-break
	} // range-end
	for { // after-range
		if sum++; sum > 21 {
			break // plain-break
		}
	}

	next, stop := iter.Pull(numbers)
	next() // pull
	stop()
}

func kind(v any) {
	switch x := v.(type) {
	case int:
		count += x // int-case
	case string:
		count += len(x)
	}
}

func child(done chan int) { // child
	done <- 1
}

func spawn() {
	done := make(chan int)
	go child(done) // go
	<-done
}

func descend(depth int, target *int) {
	if depth == 0 {
		*target = 77
		return // written
	}
	descend(depth-1, target)
}

func watched() {
	local := 0
	descend(1000, &local) // watched
}

func adder(scale int) func() {
	total := 100
	return func() { total += scale }
}

func collect(words ...string) string {
	runtime.GC()
	return strings.Join(words, "+")
}

func shout(word string) string { return collect(word, word) }

func fail() int { panic("from the prompt") }

func prompt() {
	add, kept := adder(5), strings.Repeat("ab", 2)
	add() // prompt
	println(kept, shout("unused"), fail)
}

func main() {
	deferring()
	panicking()
	indirect(twice, person{30}, person{31}.greet)
	loops()
	kind(7)
	spawn()
	watched()
	prompt()
}
