// The only lookup is promoted from an embedded reflect.Value, and called through a generic interface.
package main

import "reflect"

type pair[T any] struct{ a, b T }

func (p pair[T]) Last() T { return p.b }

type outer struct {
	n int
	pair[int]
}

type holder struct {
	n int
	reflect.Value
}

type finder[R any] interface{ Method(int) R }

//go:noinline
func first[R any](f finder[R]) R { return f.Method(0) }

func main() {
	bound := first[reflect.Value](holder{Value: reflect.ValueOf(outer{1, pair[int]{2, 3}})})
	if got := bound.Interface().(func() int)(); got != 3 {
		println("Last gives", got)
	}
}
