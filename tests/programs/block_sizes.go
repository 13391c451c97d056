// Copying, clearing and comparing bytes is right for every small size, and for blocks that overlap.
package main

import "bytes"

const largest = 140

func pattern() []byte {
	block := make([]byte, 2*largest)
	for i := range block {
		block[i] = byte(i%251 + 1)
	}
	return block
}

func expect(what string, size int, block []byte, at func(int) byte) {
	for i, got := range block {
		if got != at(i) {
			println(what, size, "bytes: wrong at", i)
			return
		}
	}
}

func main() {
	const start = 20
	original := pattern()
	for size := range largest {
		inside := func(i int) bool { return start <= i && i < start+size }
		for _, shift := range []int{-9, -1, 1, 9, 100} {
			block := pattern()
			copy(block[start:start+size], block[start+shift:])
			expect("copying", size, block, func(i int) byte {
				if inside(i) {
					return original[i+shift]
				}
				return original[i]
			})
		}

		block := pattern()
		clear(block[start : start+size])
		expect("clearing", size, block, func(i int) byte {
			if inside(i) {
				return 0
			}
			return original[i]
		})

		// The bytes just outside count for nothing.
		for changed := start - 1; changed <= start+size; changed++ {
			block := pattern()
			block[changed] = 255
			a, b := original[start:start+size], block[start:start+size]
			order := 0
			if inside(changed) {
				order = -1
			}
			if bytes.Equal(a, b) != (order == 0) || bytes.Compare(a, b) != order ||
				(string(b) > string(a)) != (order < 0) {
				println("comparing", size, "bytes: wrong at", changed)
			}
		}
		if bytes.Compare(original[:size], block[:0]) != min(size, 1) {
			println("comparing", size, "bytes with none")
		}
	}
}
