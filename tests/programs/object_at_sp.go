// A panic's record points to the SP of frames. That must not make the collector read a local there
// that is not yet initialized.
package main

import (
	"runtime"
	"unsafe"
	"weak"
)

var (
	watched weak.Pointer[[64]byte]
	address uintptr
	alive   bool
)

//go:noinline
func allocate() {
	block := new([64]byte)
	watched, address = weak.Make(block), uintptr(unsafe.Pointer(block))
}

//go:noinline
func fill(words *[512]uintptr) {
	for i := range words {
		words[i] = address
	}
}

// litter leaves the block's address all over the unused stack.
//
//go:noinline
func litter() {
	var words [512]uintptr
	fill(&words)
}

//go:noinline
func collectInPanic() {
	defer func() {
		runtime.GC()
		runtime.GC()
		alive = watched.Value() != nil
		recover()
	}()
	panic("collect")
}

// use makes its caller keep an object in the frame, and needs no room there for arguments.
//
//go:noinline
func use() *[16]*int { return nil }

//go:noinline
func initializeLater() {
	collectInPanic()
	var later [16]*int
	for pointer := &later; pointer != nil; pointer = use() {
		pointer[address%16] = nil
	}
}

func main() {
	litter() // Grows the stack, so that it does not move later.
	allocate()
	litter()
	initializeLater()
	if alive {
		println("an uninitialized local kept a block alive")
	}
}
