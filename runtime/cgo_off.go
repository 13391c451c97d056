//go:build !cgo

package runtime

// With cgo off, the compiler and the linker drop all that this guards.
const iscgo = false
