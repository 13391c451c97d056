// Sets of small numbers, so that a loop over processors, classes or goroutines visits only those
// that matter.

package runtime

import "internal/runtime/atomic"

// A bitset may be read and changed by several threads at once.
type bitset []uint64

func (b bitset) has(i int) bool { return atomic.Load64(&b[i/64])>>(i&63)&1 != 0 }
func (b bitset) add(i int)      { atomic.Or64(&b[i/64], 1<<(i&63)) }
func (b bitset) remove(i int)   { atomic.And64(&b[i/64], ^(uint64(1) << (i & 63))) }

// set and unset are cheaper, for a bitset that one thread at a time changes.
func (b bitset) set(i uint32)   { storeRelease(&b[i/64], b[i/64]|1<<(i%64)) }
func (b bitset) unset(i uint32) { storeRelease(&b[i/64], b[i/64]&^(1<<(i%64))) }

// next returns the least member that is not below from, or -1.
func (b bitset) next(from int) int {
	for i := uint(from); i/64 < uint(len(b)); i = i&^63 + 64 {
		if rest := atomic.Load64(&b[i/64]) >> (i % 64); rest != 0 {
			return int(i) + int(lowestBit(uintptr(rest)))
		}
	}
	return -1
}

// A classSet holds allocation classes.
type classSet [(classCount + 63) / 64]uint64

func (s *classSet) bits() bitset { return s[:] }

// A processorSet holds the ids of processors.
type processorSet [maxProcs / 64]uint64

func (s *processorSet) bits() bitset { return s[:(allpCount.Load()+63)/64] }
