// A pointer mask stays apart from other read-only data whose bytes differ from it in a few bits.
// The mask of word 56 is 00 00 00 00 00 00 00 01, and an empty stack map is 01 00 00 00 00 00 00 00.
package main

import "runtime"

type holder[Pad any] struct {
	pad   Pad
	block *[64]byte
	tail  [16]int
}

//go:noinline
func filled(with byte) *[64]byte {
	block := new([64]byte)
	block[63] = with
	return block
}

var (
	kept any
	junk []*[64]byte
)

//go:noinline
func keep[Pad any]() { kept = &holder[Pad]{block: filled(7)} }

func try[Pad any](word int) {
	keep[Pad]()
	runtime.GC()
	for range 2000 {
		junk = append(junk, filled(0))
	}
	if got := kept.(*holder[Pad]).block[63]; got != 7 {
		println("the pointer in word", word, "leads to", got)
	}
}

func main() {
	try[[55]int](55)
	try[[56]int](56)
	try[[57]int](57)
	try[[58]int](58)
	try[[59]int](59)
}
