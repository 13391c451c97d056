// The only lookups are those in reflect's own iterators.
package main

import "reflect"

type pair[T any] struct{ a, b T }

func (p pair[T]) Last() T { return p.b }

type outer struct {
	n int
	pair[int]
}

func main() {
	sum := 0
	receiver := outer{1, pair[int]{2, 3}}
	for method, bound := range reflect.ValueOf(receiver).Methods() {
		sum += bound.Interface().(func() int)() + method.Func.Interface().(func(outer) int)(receiver)
	}
	if sum != 6 {
		println("the sum is", sum)
	}
}
