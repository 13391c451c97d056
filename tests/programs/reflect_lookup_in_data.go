// Only a variable's initial value says that methods are looked up, and the linker must keep them.
package main

import "reflect"

type counter struct{}

func (counter) Next() int { return 7 }

var table = []struct {
	find func(reflect.Value, string) reflect.Value
}{{reflect.Value.MethodByName}}

func main() {
	if got := table[0].find(reflect.ValueOf(counter{}), "Next").Call(nil)[0].Int(); got != 7 {
		println("Next gives", got)
	}
}
