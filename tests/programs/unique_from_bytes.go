// unique.Make(string(b)) copies the bytes only when it must keep them.
package main

import (
	"bytes"
	"testing"
	"unique"
)

func main() {
	text := bytes.Repeat([]byte("a"), 100)
	handle := unique.Make(string(text))
	if allocs := testing.AllocsPerRun(10, func() { handle = unique.Make(string(text)) }); allocs != 0 {
		panic(allocs)
	}
	text[0] = 'b'
	if handle.Value()[0] != 'a' {
		panic("the handle shares the bytes")
	}
}
