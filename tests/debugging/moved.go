// The program for the scripts of this name: optimized code that does not run in the source's order.
package main

var sink int

//go:noinline
func pick(a, b int) int {
	larger, weight := a, 1
	if b > a { // test
		larger = b + 1      // arm
		weight = larger * 2 // arm-end
	}
	sink += weight // joined
	return larger
}

//go:noinline
func clamp(level int) int {
	if level < 0 {
		level = 0
	}
	if level > 255 { // second-test
		level = 255
	}
	sink += level // clamped
	return level
}

//go:noinline
func scale(numbers []int, side int) (total int) {
	for _, number := range numbers {
		area := side * side    // invariant
		total += number / area // divide
	}
	return total
}

//go:noinline
func reset(count int) int { // reset
	count = 7
	return (sink + count) * sink // after-reset
}

//go:noinline
func swap(a, b int) int {
	a, b = b, a
	sink = a - b // after-swap
	return reset(a) + 1
}

type cell struct{ value int }

//go:noinline
func fault(missing *cell, a, b int) int {
	sink = a * b
	return missing.value + a + b
}

func main() {
	pick(50, 7)
	clamp(-5)
	scale([]int{100, 200}, 3)
	swap(1, 2)
	defer func() { recover() }()
	fault(nil, 11, 13)
}
