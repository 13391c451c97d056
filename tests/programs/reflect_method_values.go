// The only lookups have a constant name. The method must work as a func value and with its receiver
// as an argument, which takes code that a program without lookups does not get.
package main

import "reflect"

type pair[T any] struct{ a, b T }

func (p pair[T]) Last() T { return p.b }

type outer struct {
	n int
	pair[int]
}

func main() {
	value := reflect.ValueOf(outer{1, pair[int]{2, 3}})
	bound := value.MethodByName("Last")
	var assigned func() int
	reflect.ValueOf(&assigned).Elem().Set(bound)
	method, _ := value.Type().MethodByName("Last")
	direct := method.Func.Interface().(func(outer) int)
	if got := [...]int{bound.Interface().(func() int)(), assigned(), direct(outer{})}; got != [...]int{3, 3, 0} {
		println("Last gives", got[0], got[1], got[2])
	}
}
