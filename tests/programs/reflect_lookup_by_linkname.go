// The only lookup is reached by a linkname.
package main

import (
	"reflect"
	"unsafe"
)

type pair[T any] struct{ a, b T }

func (p pair[T]) Last() T { return p.b }

type outer struct {
	n int
	pair[int]
}

//go:linkname lookUp reflect.(*rtype).Method
func lookUp(unsafe.Pointer, int) reflect.Method

func main() {
	ty := reflect.TypeFor[outer]()
	method := lookUp((*[2]unsafe.Pointer)(unsafe.Pointer(&ty))[1], 0)
	if got := method.Func.Interface().(func(outer) int)(outer{1, pair[int]{2, 3}}); got != 3 {
		println("Last gives", got)
	}
}
