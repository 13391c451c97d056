// A value method that is reached through a nil pointer panics with its own name, even where its
// wrapper is inlined. Only a call that names the pointer's type is a plain nil dereference.
package main

import (
	"fmt"
	"strings"
)

type sizer interface{ size(scale [4]int) int }

type pair struct{ a, b int }

type box[T any] struct{ item T }

type outer struct{ pair }

func (p pair) size(scale [4]int) int { return p.a * scale[1] }

func (box[T]) size([4]int) int { return 1 }

var scale = [4]int{1: 3}

func direct[P sizer](p P) int { return p.size(scale) }

func boxed[P sizer](p P) int {
	var s sizer = p
	return s.size(scale)
}

//go:noinline
func asserted[P any](p P) int { return any(p).(sizer).size(scale) }

//go:noinline
func bound[P sizer](p P) int {
	size := p.size
	return size(scale)
}

func named[P sizer](p P) int { return P.size(p, scale) }

func boxOf[T any]() int {
	var s sizer = (*box[T])(nil)
	return s.size(scale)
}

func unrelated[T any]() int {
	var s sizer = (*pair)(nil)
	return s.size(scale)
}

func expect(want string, calls ...func() int) {
	outcome := func(call func() int) (text string) {
		defer func() {
			if problem := recover(); problem != nil {
				text = fmt.Sprint(problem)
			}
		}()
		return fmt.Sprint(call())
	}
	for i, call := range calls {
		if got := outcome(call); !strings.HasPrefix(got, want) {
			panic(fmt.Sprintf("call %d: got %q, want %q", i, got, want))
		}
	}
}

func generic[P sizer](want string, p P) {
	expect(want,
		func() int { return direct(p) },
		func() int { return boxed(p) },
		func() int { return asserted(p) },
		func() int { return bound(p) },
		func() int { return named(p) })
}

func main() {
	const (
		ofPair = "value method main.pair.size called using nil *pair pointer"
		ofBox  = "value method main.box[...].size called using nil *box[...] pointer"
		plain  = "runtime error: invalid memory address"
	)
	generic("21", &pair{a: 7})
	generic(ofPair, (*pair)(nil))
	generic(ofBox, (*box[int])(nil))
	generic(plain, (*outer)(nil))
	expect(ofBox, boxOf[string])

	var p *pair
	expect(ofPair,
		func() int { return boxed(p) },
		func() int { return (*pair).size(p, scale) },
		func() int { return sizer.size(p, scale) },
		func() int { size := sizer(p).size; return size(scale) })
	expect(plain,
		unrelated[int],
		func() int { return p.size(scale) },
		func() int { return sizer(p).size(scale) })
}
