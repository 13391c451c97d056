// The only lookup has a constant name, but what it finds is a lookup itself.
package main

import "reflect"

type counter struct{}

func (counter) Next() int { return 7 }

func main() {
	find := reflect.ValueOf(reflect.TypeOf(counter{})).MethodByName("Method")
	next := find.Call([]reflect.Value{reflect.ValueOf(0)})[0].Interface().(reflect.Method)
	if got := next.Func.Call([]reflect.Value{reflect.ValueOf(counter{})})[0].Int(); got != 7 {
		println("Next gives", got)
	}
}
