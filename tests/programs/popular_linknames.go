// Private functions of the runtime that popular modules reach by name.
package main

import "unsafe"

//go:linkname stringHash runtime.stringHash
func stringHash(s string, seed uintptr) uintptr

//go:linkname memhash runtime.memhash
//go:noescape
func memhash(p unsafe.Pointer, seed, size uintptr) uintptr

//go:linkname assign64 runtime.mapassign_fast64
func assign64(mapType, m unsafe.Pointer, key uint64) unsafe.Pointer

//go:linkname access64 runtime.mapaccess2_fast64
func access64(mapType, m unsafe.Pointer, key uint64) (unsafe.Pointer, bool)

func main() {
	text := []byte("starlark")
	if stringHash("starlark", 7) != memhash(unsafe.Pointer(&text[0]), 7, 8) || stringHash("a", 7) == stringHash("b", 7) {
		panic("stringHash")
	}

	m := map[uint64]int{}
	var boxed any = m
	words := (*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))
	*(*int)(assign64(words[0], words[1], 3)) = 4
	if element, found := access64(words[0], words[1], 3); !found || *(*int)(element) != 4 || m[3] != 4 {
		panic("map functions")
	}
}
