// Preempt stops loops that make no calls, with every amount of room left on their stacks, and
// checks that they lose nothing by it. It hangs if one cannot be stopped.
//
//	preempt [loop]
package main

import (
	"os"
	"runtime"
	"sync/atomic"

	lookalike "runtime.example/loop"
)

var (
	stop, started atomic.Bool
	shared        *int
	numbers       [1000]int32
)

// Most of these loops are in functions that have no stack check.
var loops = map[string]func(){
	"no frame":        wait,
	"small frame":     func() { count(3) },
	"nosplit callers": func() { descendUnchecked() },
	"pointer stores":  func() { storePointers(new(int)) },
	"generic":         func() { repeat(new(int)) },
	"method value":    waiter{}.wait,
	"vectors":         sumVectors,
	"floats":          sumFloats,
	"pointers":        holdInRegisters,
	"module's name":   func() { lookalike.Wait(&started, &stop) },
}

//go:noinline
func wait() {
	for started.Store(true); !stop.Load(); {
	}
}

type waiter struct{}

func (waiter) wait() {
	for started.Store(true); !stop.Load(); {
	}
}

//go:noinline
func count(at int) int {
	var counts [13]int
	started.Store(true)
	for i := 0; !stop.Load(); i++ {
		counts[i&7]++
	}
	return counts[at&7]
}

// descendUnchecked takes most of the room that the linker allows below a stack check.
//
//go:nosplit
//go:noinline
func descendUnchecked() int {
	var padding [60]int
	padding[numbers[0]&31] = 1
	return count(1) + padding[numbers[1]&31]
}

//go:noinline
func storePointers(p *int) {
	for started.Store(true); !stop.Load(); {
		shared = p
	}
}

//go:noinline
func repeat[T any](value T) (last T) {
	for started.Store(true); !stop.Load(); {
		last = value
	}
	return last
}

func sumVectors() {
	for started.Store(true); !stop.Load(); {
		sum := int32(0)
		for _, n := range numbers[:] {
			sum += n
		}
		if sum != 999*1000/2 {
			panic("a vector register changed")
		}
	}
}

func sumFloats() {
	var a, b, c float64
	for started.Store(true); !stop.Load(); {
		a, b, c = a+1, b+2, c-1
	}
	if b != 2*a || c != -a {
		panic("a floating-point register changed")
	}
}

//go:noinline
func boxed(n int) *int { return &n }

func holdInRegisters() {
	p := boxed(7)
	for started.Store(true); !stop.Load(); {
	}
	if *p != 7 {
		panic("an object that only a register held was freed")
	}
}

//go:noinline
func atDepth(depth int, loop func()) {
	if depth > 0 {
		atDepth(depth-1, loop)
	} else {
		loop()
	}
}

func main() {
	for i := range numbers {
		numbers[i] = int32(i)
	}
	for name, loop := range loops {
		if len(os.Args) > 1 && name != os.Args[1] {
			continue
		}
		for depth := range 48 { // to beyond the end of a first stack
			stop.Store(false)
			started.Store(false)
			done := make(chan bool)
			go func() {
				atDepth(depth, loop)
				done <- true
			}()
			for !started.Load() {
				runtime.Gosched()
			}

			runtime.ReadMemStats(new(runtime.MemStats)) // stops the world
			if depth%16 == 0 {
				runtime.GC()
			}
			stop.Store(true)
			<-done
		}
	}
}
