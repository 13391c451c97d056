// Uses each construct whose code holds an absolute address unless it is position-independent.
package main

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"runtime/debug"
	"unsafe"
)

type large struct {
	words   [100]int
	pointer *int
}

var (
	table         = [8]int{2, 3, 5, 7, 11, 13, 17, 19}
	first         = &table[0]
	source, moved large
	sink          any
)

//go:noinline
func lookUp(i int) int { return table[i&7] }

//go:noinline
func name(i int) string {
	switch i {
	case 0:
		return "zero"
	case 1:
		return fmt.Sprint("one")
	case 2:
		return "two"
	case 3:
		return fmt.Sprint("three")
	case 4:
		return "four"
	case 5:
		return fmt.Sprint("five")
	case 6:
		return "six"
	case 7:
		return fmt.Sprint("seven")
	}
	return ""
}

//go:noinline
func isFirst(p *int) bool { return p == &table[0] }

// overwriteDescriptor reports whether a type's descriptor, which the loader fills in, can be written.
func overwriteDescriptor() (worked bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { worked = recover() == nil }()
	sink = large{}
	size := *(**uintptr)(unsafe.Pointer(&sink))
	*size = unsafe.Sizeof(large{})
	return
}

func expect(what string, holds bool) {
	if !holds {
		panic(what)
	}
}

func main() {
	pc, _, _, _ := runtime.Caller(0)
	expect("code lies above 4 GiB", uint64(pc)>>32 != 0)
	expect("an indexed global", lookUp(5) == 13)
	expect("a jump table", name(3) == "three" && name(6) == "six")
	expect("an address in data and in a comparison", isFirst(first) && !isFirst(&table[1]))

	source.words[99], source.pointer = 42, new(int)
	moved = source
	source = large{}
	runtime.GC()
	expect("moves of large globals", moved.words[99] == 42 && moved.pointer != nil && source == large{})

	expect("constants are read-only", !overwriteDescriptor())
	expect("the FIPS module", sha256.Sum256(nil)[0] == 0xe3)
	fmt.Println("ok")
}
