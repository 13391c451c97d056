// A panic's record points to the first argument of frames. That must not make the collector follow
// the pointers of a parameter there that has been dead, or of a result that is not yet set.
package main

import (
	"runtime"
	"unsafe"
	"weak"
)

type block [1 << 20]byte

// large is passed in memory.
type large [200]*block

var (
	watched weak.Pointer[block]
	address uintptr
	sink    int
)

//go:noinline
func allocate() *block {
	made := new(block)
	watched, address = weak.Make(made), uintptr(unsafe.Pointer(made))
	return made
}

//go:noinline
func look(value *large) { sink += len(value) }

func collect() {
	runtime.GC()
	runtime.GC()
	recover()
}

// If the first collection frees the block, the next ones must not find it in the parameter.
//
//go:noinline
func deadParameter(value large) {
	defer collect()
	look(&value)
	runtime.GC()
	runtime.GC()
	panic("collect")
}

//go:noinline
func fill(words *[1024]uintptr) {
	for i := range words {
		words[i] = address
	}
}

// litter leaves the block's address all over the unused stack.
//
//go:noinline
func litter() {
	var words [1024]uintptr
	fill(&words)
}

//go:noinline
func fail() { panic("collect") }

var source large

//go:noinline
func unsetResult() large {
	fail()
	return source
}

//go:noinline
func collectsOverResult() (alive bool) {
	defer func() {
		collect()
		alive = watched.Value() != nil
		recover()
	}()
	source = unsetResult()
	return false
}

func main() {
	litter() // Grows the stack, so that it does not move later.
	allocate()
	litter()
	if collectsOverResult() {
		println("a result that was not set kept a block alive")
	}

	deadParameter(large{allocate()})
}
