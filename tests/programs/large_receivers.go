// A method value holds a copy of its receiver, and the collector must see the pointers in it at any size.
package main

import "runtime"

type padded[Pad any] struct {
	first *[64]byte
	pad   Pad
	last  *[64]byte
}

func (p padded[Pad]) sum() int { return int(p.first[63]) + int(p.last[63]) }

//go:noinline
func filled(with byte) *[64]byte {
	block := new([64]byte)
	block[63] = with
	return block
}

var (
	kept func() int
	junk []*[64]byte
)

func reuseFreedMemory() {
	runtime.GC()
	for range 2000 {
		junk = append(junk, filled(0))
	}
}

//go:noinline
func keep[Pad any]() { kept = padded[Pad]{first: filled(1), last: filled(2)}.sum }

//go:noinline
func callLater(f func() int) int {
	reuseFreedMemory()
	return f()
}

func try[Pad any](name string) {
	keep[Pad]()
	if got := callLater(kept); got != 3 {
		println("on the heap, with", name, "the sum is", got)
	}
	if got := callLater(padded[Pad]{first: filled(1), last: filled(2)}.sum); got != 3 {
		println("in the frame, with", name, "the sum is", got)
	}
}

func main() {
	try[[61]int]("a closure of 512 bytes")
	try[[62]int]("a receiver of 512 bytes")
	try[[63]int]("a receiver of 520 bytes")
	try[[4100]int]("a large object")
	try[[17000]int]("a mask on demand")
}
