// Sample has each kind of reference that the loader of macOS must complete.
package main

import "syscall"

//go:cgo_import_dynamic named CFRelease "/System/Library/Frameworks/CoreFoundation.framework/Versions/A/CoreFoundation"
//go:cgo_import_dynamic anywhere environ ""

// The addresses of those two, the second plus 8.
var imports [2]uintptr

var (
	number  int
	pointer = &number
)

// address returns that of the first.
func address() uintptr

func main() {
	println(imports[0] == address(), *pointer)
	syscall.Getfsstat(nil, 0)
}
