// A vectorized loop keeps its sums in registers, and every collection preempts it.
package main

import (
	"runtime"
	"sync/atomic"
)

//go:noinline
func total(numbers []uint32) (sum uint32) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}

func main() {
	var stop atomic.Bool
	done := make(chan bool)
	for worker := range uint32(3) {
		numbers := make([]uint32, 1<<16)
		for i := range numbers {
			numbers[i] = worker + 5
		}
		go func() {
			for round := 1; !stop.Load(); round++ {
				// The collector's own check turns signals off, and then only a call can stop this loop.
				if round%256 == 0 {
					runtime.Gosched()
				}
				if total(numbers) != (worker+5)<<16 {
					panic("a wrong sum")
				}
			}
			done <- true
		}()
	}

	for range 10 {
		runtime.GC()
	}
	stop.Store(true)
	for range 3 {
		<-done
	}
}
