// A goroutine that stops inside nested loops, or inside a cycle with two entries, goes on where it
// was, with its variables, even if its stack has moved meanwhile.
package main

import "runtime"

//go:noinline
func deep(n int) int {
	var pad [32]int
	if n == 0 {
		runtime.GC()
		return 0
	}
	pad[n%32] = n
	return deep(n-1) + pad[n%32] - n
}

// pause gives x back, after a switch of goroutines and at times a change of stacks.
//
//go:noinline
func pause(x int) int {
	runtime.Gosched()
	if x%29 == 0 {
		x += deep(200)
	}
	return x
}

//go:noinline
func same(x int) int { return x }

func nested(step func(int) int) (sum int) {
	scale := 0.5
	own := &sum
	for i := step(1); i < 4; i++ {
		for j := range 3 {
			*own += i * j
		}
		for j := range 4 {
			for k := j; k < 3; k++ {
				*own += step(*own%31 + k)
			}
			switch step(j) {
			case 0:
				continue
			case 1:
				scale *= 3
			case 2:
				*own += step(i) + step(j)
			}
			for k := range 2 {
				*own += int(scale) + step(k)
			}
		}
		*own += step(i)
	}
	return sum + step(5)
}

func tangled(step func(int) int, n int) (sum int) {
	if n%2 == 0 {
		goto second
	}
first:
	for i := range 3 {
		sum += step(sum%7 + i)
	}
	n--
second:
	sum = sum*3%1001 + step(n)
	if n%5 == 1 {
		n--
		goto second
	}
	if n > 0 {
		goto first
	}
	return sum
}

func main() {
	all := func(step func(int) int) [3]int {
		return [3]int{nested(step), tangled(step, 20), tangled(step, 33)}
	}
	want := [3]int{381, 428, 997}
	if got := all(same); got != want {
		println("without stopping:", got[0], got[1], got[2])
	}

	results := make(chan [3]int)
	for range 3 {
		go func() { results <- all(pause) }()
	}
	for range 3 {
		if got := <-results; got != want {
			println("with stops:", got[0], got[1], got[2])
		}
	}
}
