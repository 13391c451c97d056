// A closure has one name, wherever the function that holds it is inlined. Each copy is still its
// own function.
package main

import (
	"reflect"
	"runtime"
)

func adder(step int) func(int) int { return func(n int) int { return n + step } }

var one, two func(int) int

func main() {
	one, two = adder(1), adder(2)
	for _, function := range []func(int) int{one, two} {
		name := runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
		if name != "main.adder.func1" {
			println(name)
		}
	}
	if one(two(0)) != 3 {
		println("wrong sum")
	}

	// Unicode 16 made this a letter.
	Ᲊ := 0
	_ = Ᲊ
}
