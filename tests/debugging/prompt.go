// The program for the script of this name, which calls functions from Delve's prompt.
package main

import (
	"iter"
	"runtime"
)

type wide struct{ a, b, c, d, e int }

type node struct {
	value int
	next  *node
}

type counter interface{ Count() int }

// The program calls the promoted method only through an interface.
type embedding struct{ counter }

func (w wide) Count() int { return w.e }

var counted counter = embedding{wide{e: 6}}

func last(w *wide) int  { return w.e }
func first(n *node) int { return n.value }
func lock()             { runtime.LockOSThread() }
func unlock()           { runtime.UnlockOSThread() }

var (
	linked = []any{wide{}, node{}, last, first, lock, unlock}
	words  [4096]*int
)

func literals() {
	for i := range words {
		words[i] = new(int)
	}
	for i := 0; i < len(words); i += 8 {
		words[i] = nil // the next small object goes between live ones
	}
	runtime.GC()
	sum := 0 // literals
	for _, word := range words {
		if word != nil {
			sum += *word
		}
	}
	println("overwritten:", sum)
}

// A coroutine is a fatal error if it is resumed with other locks than it was made with.
func locks() {
	next, stop := iter.Pull(func(yield func(int) bool) { yield(1) })
	println(next()) // locks
	stop()
}

func main() {
	runtime.GOMAXPROCS(1)
	literals()
	locks()
	runtime.LockOSThread()
	locks()
	println("done", len(linked), counted.Count())
}
