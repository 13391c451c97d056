// A program may protect a page of a buffer in the heap. The runtime must not fault on it.
package main

import "syscall"

var buffers [][]byte

func main() {
	page := syscall.Getpagesize()
	for range 400 {
		buffer := make([]byte, 64<<10) // A large object starts a page.
		if err := syscall.Mprotect(buffer[:page], syscall.PROT_NONE); err != nil {
			panic(err)
		}
		for i := page; i < len(buffer); i += page {
			buffer[i] = 1
		}
		buffers = append(buffers, buffer)
	}
}
