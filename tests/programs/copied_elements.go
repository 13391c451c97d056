// Two words of an element are copied as one vector only if no store comes between the loads, and the vector survives
// a write barrier.
package main

import (
	"runtime"
	"sync/atomic"
)

type record struct {
	id, weight int
	name       *string
}

var kept []record

//go:noinline
func swap(records []record, i, j int) { records[i], records[j] = records[j], records[i] }

func swapWhileCollecting() {
	records := []record{{1, -1, new(string)}, {2, -2, new(string)}}
	kept = records
	var cycles atomic.Int32
	go func() {
		for cycles.Add(1) < 50 {
			// Enough to mark that the program runs meanwhile.
			ballast := make([]*string, 1<<18)
			runtime.GC()
			runtime.KeepAlive(ballast)
		}
	}()
	for turn := 0; cycles.Load() < 50; turn++ {
		// gccheckmark turns preemption by signals off.
		if turn%4096 == 0 {
			runtime.Gosched()
		}
		if swap(records, 0, 1); records[0].id != -records[0].weight || records[1].id != -records[1].weight {
			println("half of a vector is lost")
			return
		}
	}
}

type pair struct{ a, b int }

//go:noinline
func rotate(pairs []pair, words []int) {
	for i := 1; i < len(pairs); i++ {
		pairs[i-1], pairs[i] = pairs[i], pairs[i-1]
	}
	for i := 0; i+2 < len(words); i++ {
		to, from := (*[2]int)(words[i+1:]), (*[2]int)(words[i:])
		to[0], to[1] = from[0], from[1]
	}
}

func main() {
	swapWhileCollecting()
	pairs, words := [...]pair{{1, 2}, {3, 4}, {5, 6}}, [...]int{1, 2, 3, 4}
	if rotate(pairs[:], words[:]); pairs != [...]pair{{3, 4}, {5, 6}, {1, 2}} || words != [...]int{1, 1, 1, 2} {
		println("copied wrongly")
	}
}
