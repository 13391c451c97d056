// check: to heap
package p

import "unsafe"

type box struct{ value *int }

func (b *box) set(value *int) { b.value = value }

func publish(address uintptr)

//go:noinline
func noPointerLeft() int {
	var b box
	b.set(new(int))
	return *b.value
}

//go:noinline
func hidden() {
	var b box
	b.set(new(int)) // => new(int) escapes to heap
	address := uintptr(unsafe.Pointer(&b))
	publish(address)
}
