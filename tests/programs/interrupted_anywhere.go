// Signals arrive between any two instructions: of prologues, of accesses at far offsets, of block
// moves, of barriers and of atomic updates. Each must leave the registers and the stack as they were.
package main

import (
	"io"
	"math/bits"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

type far struct {
	first *int
	_     [40001]byte
	odd   uint16
	_     [1 << 24]byte
	last  int
}

type node struct {
	links [40]*int
	tail  [13]byte
}

var (
	distant  = new(far)
	counter  int
	updated  atomic.Uint32
	kept     *node
	numbers  [100]uint32
	isOver   atomic.Bool
	failures atomic.Int32
)

//go:noinline
func farFields(f *far, x int) int {
	f.odd, f.last = uint16(x), x^0x123456789abc
	counter += 0x1234567
	return read(f) + counter&0
}

//go:noinline
func read(f *far) int { return f.last ^ 0x123456789abc + int(f.odd) - int(uint16(f.last^0x9abc)) }

//go:noinline
func middling(x int) int {
	var local [70]int
	local[x&63] = x
	return local[x&63] + local[64+x&3]
}

//go:noinline
func large(x int) int {
	var local [5000]int
	local[x&4095] = x
	return middling(local[x&4095]) + local[4999-x&1]
}

// It has a frame only on the rare path.
//
//go:noinline
func late(x int) int {
	if x&3 == 0 {
		var local [600]int
		local[x&511] = x
		return middling(local[x&511])
	}
	return x
}

// The floats are live across both kinds of barrier.
//
//go:noinline
func stores(to, from *node, p *int, a, b float64) float64 {
	c, d := a*2, b*4
	from.links[7] = p
	*to = *from
	return a + b + c + d
}

func barriers(x int) int {
	to, from, p := new(node), new(node), new(int)
	*p = x
	sum := stores(to, from, p, float64(x), 1)
	kept = to
	return *to.links[7] + int(sum) - 3*x - 5
}

func atomics(x int) int {
	before := updated.Load()
	updated.Add(3)
	updated.Or(0)
	updated.And(^uint32(0))
	if !updated.CompareAndSwap(before+3, uint32(x)) {
		return -1
	}
	return int(updated.Swap(0))
}

//go:noinline
func carries(x int) int {
	low, carry := bits.Add64(^uint64(0), 1, 0)
	low, carry = bits.Add64(low+^uint64(x), uint64(x), carry)
	high, _ := bits.Add64(uint64(x), low, carry)
	return int(high) - 1 + bits.OnesCount64(low)
}

//go:noinline
func vectors(x int) int {
	s := numbers[:]
	for i := range s {
		s[i] = uint32(x)
	}
	var sum uint32
	for _, n := range s {
		sum += n ^ uint32(x)
	}
	return x + int(sum)
}

func main() {
	pprof.StartCPUProfile(io.Discard)
	defer pprof.StopCPUProfile()

	var group sync.WaitGroup
	fields := func(x int) int { return farFields(distant, x) }
	for nth, identity := range []func(int) int{fields, large, late, barriers, atomics, carries, vectors} {
		group.Go(func() {
			for x := 0; !isOver.Load(); x = (x + 1) & 0xfffffff {
				// With gccheckmark, Go's runtime stops a goroutine only where it checks its stack.
				if x&0xfff == 0 {
					large(0)
				}
				if got := identity(x); got != x {
					println("case", nth, "made", got, "of", x)
					failures.Add(1)
					return
				}
			}
		})
	}

	// Each collection and each traceback stops the others wherever they are.
	stacks := make([]byte, 1<<16)
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		runtime.GC()
		runtime.Stack(stacks, true)
	}
	isOver.Store(true)
	group.Wait()
	if failures.Load() != 0 {
		panic("wrong results")
	}
}
