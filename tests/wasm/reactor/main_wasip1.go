// A library that host.js calls, and that calls it back.
package main

import (
	"runtime"
	"structs"
	"unsafe"
)

type pair struct {
	_    structs.HostLayout
	a, b int32
}

//go:wasmimport test mix
func mix(a int32, b uint64, c float32, d float64, e bool) float64

//go:wasmimport test read
func read(text string, into *pair) bool

//go:wasmimport test again
func again(depth int32) int32

var initialized = make(chan int32, 1)

func init() { initialized <- 7 }

//go:wasmexport scalars
func scalars(a int32, b uint64, c float32, d float64, e bool) float64 {
	return mix(a, b, c, d, e) + float64(<-initialized)
}

//go:wasmexport pointers
func pointers() unsafe.Pointer {
	p := new(pair)
	if !read("four", p) {
		return nil
	}
	p.b = 2 * p.a
	return unsafe.Pointer(p)
}

// Each level takes more stack and stops the goroutine, while the host has frames between Go's.
//
//go:wasmexport descend
func descend(depth int32) int32 {
	if depth == 0 {
		runtime.GC()
		return 0
	}
	var pad [300]int32
	own := &pad[depth]
	answer := make(chan int32)
	go func() { answer <- depth }()
	*own = <-answer
	return again(depth-1) + *own
}

var held [][]byte

// Takes one more megabyte, and gives how many of those so far have kept their last byte.
//
//go:wasmexport hold
func hold() (intact int32) {
	const size = 1 << 20
	held = append(held, make([]byte, size))
	held[len(held)-1][size-1] = byte(len(held))
	for i, block := range held {
		if block[size-1] == byte(i+1) {
			intact++
		}
	}
	return intact
}

func main() { panic("a library does not run main") }
