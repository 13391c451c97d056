// No method is looked up, so the linker drops what only a lookup reaches. All the other ways from
// reflect to a method must still work.
package main

import (
	"fmt"
	"reflect"
)

type namer interface{ Name() string }

type pair struct{ A, B int }

func (p pair) Name() string { return fmt.Sprint("pair", p.A+p.B) }

// Box is exported, since StructOf embeds only such types.
type Box[T any] struct{ Value, Spare T }

func (b Box[T]) Name() string { return fmt.Sprint("box", b.Value) }

type outer struct {
	n int
	Box[string]
}

// The program converts only its holder to an interface.
type hidden struct{ x, y int }

func (h hidden) Name() string   { return fmt.Sprint("hidden", h.x) }
func (h hidden) String() string { return h.Name() + "!" }

func check(got, want string) {
	if got != want {
		println(got, "is not", want)
	}
}

func main() {
	iface := reflect.TypeFor[namer]()
	through := func(value reflect.Value) string {
		if !value.Type().Implements(iface) {
			return "no namer"
		}
		var assigned namer
		reflect.ValueOf(&assigned).Elem().Set(value)
		asserted, _ := reflect.TypeAssert[namer](value)
		return assigned.Name() + asserted.Name() + value.Convert(iface).Interface().(namer).Name()
	}
	check(through(reflect.ValueOf(pair{1, 2})), "pair3pair3pair3")
	check(through(reflect.New(reflect.TypeFor[pair]())), "pair0pair0pair0")
	check(through(reflect.ValueOf(Box[int]{Value: 4})), "box4box4box4")
	check(through(reflect.ValueOf(outer{Box: Box[string]{Value: "s"}})), "boxsboxsboxs")

	inner := reflect.ValueOf(struct{ List []hidden }{[]hidden{{x: 5}}}).Field(0).Index(0)
	check(through(inner), "hidden5hidden5hidden5")
	check(fmt.Sprint(inner), "hidden5!")

	field := reflect.StructField{Name: "Box", Type: reflect.TypeFor[Box[int]](), Anonymous: true}
	check(through(reflect.New(reflect.StructOf([]reflect.StructField{field})).Elem()), "box0box0box0")

	// Method values and made functions are ordinary func values to reflect.
	bound := reflect.ValueOf(namer(pair{3, 4}).Name)
	check(bound.Call(nil)[0].String(), "pair7")
	check(reflect.MakeFunc(bound.Type(), bound.Call).Interface().(func() string)(), "pair7")
	check(reflect.ValueOf(namer.Name).Call([]reflect.Value{inner})[0].String(), "hidden5")
}
