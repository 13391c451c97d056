// The program for the scripts of this name, which name lines by the comments that end them.
package main

import "slices"

func shadow[T any](value T, count int) int {
	total, word := count+1, "outer"[:count]
	if count > 0 {
		total, word := 7, "inner"
		copied := count
		println(total, word, copied) // shadowed
	}
	return total + len(word)
}

func same[T any](value T) T {
	return value // same
}

type stack[T any] struct{ items []T }

func (s *stack[T]) push(item T) {
	kept := same(item)              // call-same
	unused := 3                     // unused
	s.items = append(s.items, kept) // append
	_ = unused
}

func main() {
	shadow("a", 3)
	var numbers interface{ push(int) } = &stack[int]{}
	numbers.push(4)
	println(slices.Index([]int{5, 6}, 6)) // library
}
