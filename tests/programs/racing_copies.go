// The memory model lets no read see two values, and no write put a value that the program never wrote.
// The races here are on purpose.
package main

import (
	"runtime"
	"sync/atomic"
)

type record struct {
	state int64
	rest  [20]int64
}

var stop atomic.Bool

//go:noinline
func testThenCopy(to, from *record) bool {
	if x := *from; x.state == 0 {
		*to = x
		return to.state == 0
	}
	return true
}

//go:noinline
func pause() {}

//go:noinline
func readAroundCall(from *record) bool {
	x := *from
	before := x.state
	pause()
	return x.state == before
}

//go:noinline
func readInLoop(from *record, trips int64) bool {
	x := *from
	product := int64(0)
	for i := int64(0); i < trips; i++ {
		if i%3 == 0 {
			product += x.state
		}
	}
	return product == 0 || product == (trips+2)/3
}

//go:noinline
func copyThenRead(to, from *record) int64 {
	*to = *from
	return to.state
}

var idleSeen bool

//go:noinline
func testTwice(r *record) bool {
	idle := r.state == 0
	if idle {
		idleSeen = true
	}
	return idle
}

//go:noinline
func overwrite(r *record) { *r = record{state: 1} }

func main() {
	flipped, rewritten := new(record), &record{state: 1}
	go func() {
		for round := 1; !stop.Load(); round++ {
			if round%(1<<16) == 0 {
				runtime.Gosched()
			}
			atomic.StoreInt64(&flipped.state, 1)
			overwrite(rewritten)
			atomic.StoreInt64(&flipped.state, 0)
		}
	}()
	defer stop.Store(true)

	private := new(record)
	for range 1_000_000 {
		idleSeen = false
		switch {
		case testTwice(flipped) != idleSeen:
			panic("one comparison had two results")
		case !testThenCopy(private, flipped), !readAroundCall(flipped), !readInLoop(flipped, 30):
			panic("a private copy changed")
		case copyThenRead(private, flipped) != private.state:
			panic("a copy on the heap changed")
		case atomic.LoadInt64(&rewritten.state) != 1:
			panic("a zero that nobody wrote")
		}
	}
}
