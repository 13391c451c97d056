// Libraries of goroutine-local storage find the runtime's g by reflection, and its fields by name.
package main

import (
	"reflect"
	"unsafe"
)

//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

func find(name string) reflect.Type {
	sections, offsets := typelinks()
	for _, offset := range offsets[0] {
		var value any
		*(*unsafe.Pointer)(unsafe.Pointer(&value)) = unsafe.Add(sections[0], offset)
		if found := reflect.TypeOf(value); found.String() == name {
			return found
		}
	}
	panic("no type " + name)
}

func main() {
	goroutine := find("*runtime.g").Elem()
	for _, name := range []string{"goid", "gopc", "labels", "paniconfault"} {
		if _, ok := goroutine.FieldByName(name); !ok {
			println("no field", name)
		}
	}
}
