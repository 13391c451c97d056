// A slice of a nil slice is nil, and so is the pointer to its data.
package main

import "unsafe"

type point struct{ x, y int }

var (
	none []point
	from int
	sink any
)

func panics(what string, f func()) {
	defer func() {
		if recover() == nil {
			println(what, "must panic")
		}
	}()
	f()
}

func main() {
	panics("a dereference", func() { sink = *(*[0]point)(none[from:]) })
	panics("slicing", func() { sink = (*[0]point)(none[from:][from:])[:] })
	panics("a field's address", func() { sink = &unsafe.SliceData(none[from:]).y })
}
