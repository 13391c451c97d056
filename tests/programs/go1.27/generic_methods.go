// Generic methods: called, bound, as method expressions, promoted, and kept out of method sets.
package main

import (
	"reflect"
	"runtime"
	"strconv"
)

type list[E any] []E

func (l list[E]) Map[R any](f func(E) R) (mapped list[R]) {
	for _, item := range l {
		mapped = append(mapped, f(item))
	}
	return mapped
}

// The constraint mentions the receiver's parameter.
func (l *list[E]) add[S ~[]E](more S) { *l = append(*l, more...) }

// The receiver's argument is the method's own parameter, and the other way round.
func (l list[E]) swap[U any](rounds int, other list[U]) (E, U) {
	if rounds == 0 {
		return l[0], other[0]
	}
	theirs, ours := other.swap(rounds-1, l)
	return ours, theirs
}

func (list[E]) local[U any]() any {
	type own struct{}
	return own{}
}

type named int

func (named) Plain() {}

func (named) Name[T any]() string {
	pc, _, _, _ := runtime.Caller(0)
	return runtime.FuncForPC(pc).Name()
}

func (named) rescue[T any](into *T) { *into = recover().(T) }

// Its generic method hides the one that it embeds, and so it has no method Plain.
type hiding struct{ named }

func (hiding) Plain[T any]() {}

type outer struct {
	pad int
	*list[int]
}

func rescued() (text string) {
	defer (*hiding).rescue[string](&hiding{}, &text)
	panic("caught")
}

func viaParameter[T any](value T) T {
	bound := list[T]{value}.Map[T]
	return bound(func(item T) T { return item })[0]
}

func check(what string, holds bool) {
	if !holds {
		println("wrong:", what)
	}
}

func main() {
	numbers := list[int]{1}
	numbers.add([]int{2})
	outer{list: &numbers}.add(list[int]{3})
	outer.add[[]int](outer{list: &numbers}, []int{4})
	check("calls", reflect.DeepEqual(numbers.Map(strconv.Itoa), list[string]{"1", "2", "3", "4"}))

	var bound func(func(int) string) list[string] = numbers.Map
	numbers = nil
	check("a bound receiver is a copy", len(bound(strconv.Itoa)) == 4)
	check("in a generic function", viaParameter("x") == "x")

	inferred := []func(func(int) string) list[string]{list[int]{5}.Map}
	check("inferred in a literal", inferred[0](strconv.Itoa)[0] == "5")

	number, text := list[int]{7}.swap(3, list[string]{"s"})
	check("recursion", number == 7 && text == "s")
	check("local types", numbers.local[int]() == numbers.local[int]())
	check("local types by argument", numbers.local[int]() != numbers.local[bool]())
	check("recover through a wrapper", rescued() == "caught")
	check("name", named(0).Name[int]() == "main.named.Name[...]")

	_, isPlain := any(hiding{}).(interface{ Plain() })
	check("hidden method", !isPlain)
	check("method sets", reflect.TypeFor[named]().NumMethod() == 1)
}
