// A literal that is assigned through a pointer is written in place, and what it leaves out is cleared.
package main

import "runtime/debug"

type inner struct {
	flag  byte
	words [5]*int
}

type record struct {
	a      int16
	name   string
	inner  inner
	buffer [1 << 20]byte
	last   any
}

var one = 1

//go:noinline
func reset(r *record) {
	*r = record{last: r.name, inner: inner{words: [5]*int{3: r.inner.words[0], 1: nil}}}
}

func main() {
	debug.SetMaxStack(1 << 18)
	r := &record{a: 1, name: "old", inner: inner{2, [5]*int{&one, &one, &one, nil, &one}}}
	r.buffer[0], r.buffer[len(r.buffer)-1] = 3, 4
	reset(r)
	if r.a != 0 || r.name != "" || r.buffer[0] != 0 || r.buffer[len(r.buffer)-1] != 0 || r.last != "old" {
		println("a field of the record is wrong")
	}
	if r.inner != (inner{0, [5]*int{nil, nil, nil, &one, nil}}) {
		println("the inner literal is wrong")
	}
}
