// Random numbers. Each thread has a ChaCha8 generator for math/rand, and a cheap one for the
// runtime's own choices. All are seeded from the bytes that the kernel gives a new process.

package runtime

import (
	"internal/chacha8rand"
	_ "unsafe" // for go:linkname
)

var seedSource struct {
	lock  mutex
	state chacha8rand.State
}

func seedRandom(kernelBytes uintptr) {
	seed := [4]uint64{2: uint64(startTime), 3: uint64(processID)}
	if kernelBytes != 0 {
		seed[0], seed[1] = uint64(*wordAt(kernelBytes)), uint64(*wordAt(kernelBytes + wordSize))
	}
	seedSource.state.Init64(seed)
}

func nextRandom(state *chacha8rand.State) uint64 {
	for {
		if x, ok := state.Next(); ok {
			return x
		}
		state.Refill()
	}
}

//go:linkname bootstrapRand
func bootstrapRand() uint64 {
	seedSource.lock.lock()
	x := nextRandom(&seedSource.state)
	seedSource.lock.unlock()
	return x
}

//go:linkname rand
func rand() uint64 {
	mp := pin()
	if !mp.seeded {
		mp.seeded = true
		mp.random.Init64([4]uint64{bootstrapRand(), bootstrapRand(), bootstrapRand(), bootstrapRand()})
	}
	x := nextRandom(&mp.random)
	unpin(mp)
	return x
}

func rand32() uint32 { return uint32(rand()) }

// below scales a random number to the range from 0 up to n.
func below(n, random uint32) uint32 { return uint32(uint64(random) * uint64(n) >> 32) }

//go:linkname randn
func randn(n uint32) uint32 { return below(n, rand32()) }

// cheaprand64 is wyrand.
//
//go:linkname cheaprand64
//go:nosplit
func cheaprand64() uint64 {
	mp := getg().m
	mp.cheapState += 0xa0761d6478bd642f
	return uint64(fold(uintptr(mp.cheapState), uintptr(mp.cheapState^0xe7037ed1a0b428db)))
}

//go:linkname cheaprand
//go:nosplit
func cheaprand() uint32 { return uint32(cheaprand64()) }

//go:linkname cheaprandn
//go:nosplit
func cheaprandn(n uint32) uint32 { return below(n, cheaprand()) }

//go:linkname fastrand
func fastrand() uint32 { return rand32() }

//go:linkname fastrand64
func fastrand64() uint64 { return rand() }

//go:linkname fastrandn
func fastrandn(n uint32) uint32 { return randn(n) }
