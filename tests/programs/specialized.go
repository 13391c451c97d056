// Calls that tell their callee what it calls are inlined or specialized, and nobody can tell.
package main

import (
	"container/heap"
	"runtime"
	"slices"
	"testing"
)

type order func(a, b int) int

func rising(a, b int) int { return a - b }

// fold is too large to inline, calls itself, and gives its parameter another value on the way.
//
//go:noinline
func fold[T any](values []T, first, second func(a, b T) T) T {
	if len(values) == 1 {
		return values[0]
	}
	result := first(values[0], fold(values[1:], second, first))
	first = second
	return first(result, values[0])
}

func add(a, b int) int { return a + b }

//go:noinline
func opaque[F any](f F) F { return f }

type ints []int

func (h ints) Len() int           { return len(h) }
func (h ints) Less(i, j int) bool { return h[i] < h[j] }
func (h ints) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *ints) Push(x any)        { *h = append(*h, x.(int)) }
func (h *ints) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func frames() (names []string) {
	defer func() {
		recover()
		pcs := make([]uintptr, 20)
		for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)]), true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			names = append(names, frame.Function)
		}
	}()
	fold([]int{1, 0}, func(a, b int) int { return a / b }, add)
	return nil
}

func main() {
	values := []int{3, 1000, 4, 1, 500, 9, 2, 6, 5, 35, 8, 97, 93, 23, 84, 62, 64}
	var named order = rising
	slices.SortFunc(values, named)
	if !slices.IsSorted(values) {
		println("not sorted by a named function")
	}
	slices.SortFunc(values, func(a, b int) int { return b - a })
	if values[0] != 1000 || values[16] != 1 {
		println("not sorted by a literal")
	}
	pivot := 60
	slices.SortFunc(values, func(a, b int) int { return (a-pivot)*(a-pivot) - (b-pivot)*(b-pivot) })
	if values[0] != 62 {
		println("not sorted by a closure")
	}

	mix := func(a, b int) int { return a*3 ^ b }
	if fold(values, add, mix) != fold(values, opaque(add), opaque(mix)) ||
		fold(values, opaque(mix), add) != fold(values, opaque(mix), opaque(add)) {
		println("a parameter is confused with another")
	}

	names := frames()
	if at := slices.Index(names, "main.fold[...]"); at < 1 || names[at-1] != "main.frames.func2" {
		println("the frames are", len(names), at)
	}

	queue := make(ints, 0, len(values))
	allocations := testing.AllocsPerRun(1, func() {
		for _, value := range values {
			heap.Push(&queue, value)
		}
		for least := 0; len(queue) > 0; {
			next := heap.Pop(&queue).(int)
			if next < least {
				println("out of order")
			}
			least = next
		}
	})
	if allocations > 0 {
		println("a heap of integers boxes them")
	}
}
