// A slice that is built by append starts in the frame, and must be on the heap once anything else can see it.
package main

import "testing"

var kept []*int

//go:noinline
func squares(n int) []int {
	var result []int
	for i := range n {
		result = append(result, i*i)
	}
	return result
}

//go:noinline
func rows(n int) [][]int {
	var all [][]int
	for i := range n {
		var row []int
		for j := range i {
			row = append(row, j)
		}
		all = append(all, row)
	}
	return all
}

//go:noinline
func firstAddress(n int) *int {
	var numbers []int
	for i := range n {
		numbers = append(numbers, i+7)
	}
	first := &numbers[0]
	numbers[0]++
	return first
}

//go:noinline
func appendAfterHandover(a, b int) int {
	var pointers []*int
	pointers = append(pointers, &a)
	kept = pointers
	pointers = append(pointers, &b)
	return *pointers[1]
}

func main() {
	three, four := squares(3), squares(4)
	if three[2] != 4 || four[3] != 9 || squares(0) != nil {
		panic("squares")
	}
	for i, row := range rows(7) {
		if len(row) != i || i > 0 && row[i-1] != i-1 {
			panic("rows")
		}
	}
	if first, other := firstAddress(2), firstAddress(3); *first != 8 || first == other {
		panic("firstAddress")
	}
	if appendAfterHandover(1, 2) != 2 || len(kept) != 1 || *kept[0] != 1 {
		panic("appendAfterHandover")
	}
	if allocations := testing.AllocsPerRun(10, func() { three = squares(4) }); allocations != 1 {
		panic(allocations)
	}
}
