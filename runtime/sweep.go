// Sweeping: after marking, each span forgets its dead objects. That touches only its mark bytes.
// The allocator sweeps the spans it needs, and the scheduler the rest.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

var sweeping struct {
	remaining atomic.Int32  // spans
	class     atomic.Uint32 // the classes below this have none left
}

// beginSweeping is called with the world stopped and no processor holding a span.
func beginSweeping() {
	for class := range centrals {
		if c := &centrals[class]; c.partial != nil || c.full != nil {
			c.unswept = [2]*span{c.partial, c.full}
			c.partial, c.full = nil, nil
		}
	}
	sweeping.class.Store(0)
	sweeping.remaining.Store(heap.spanCount.Load())
	gc.busy = heap.spanCount.Load() > 0
}

func (c *central) popUnswept() *span {
	if s := popSpan(&c.unswept[0]); s != nil {
		return s
	}
	return popSpan(&c.unswept[1])
}

func countSwept() {
	if sweeping.remaining.Add(-1) == 0 {
		gc.busy = false
	}
}

// sweep frees the unmarked objects of a span that is in no list, and returns their number.
func (s *span) sweep() (freed uint64) {
	if s.specialIndex != 0 {
		s.sweepSpecials()
	}
	if poisonsFreeMemory() {
		s.poisonGarbage()
	}
	const ones = 0x0101010101010101
	keep, shift, live := uintptr(gc.color)*ones, (gc.color-1)&1, uintptr(0)
	for addr, end := s.marks(), s.marks()+uintptr(s.slots); addr < end; addr += wordSize {
		marks := *wordAt(addr) & keep
		*wordAt(addr) = marks
		live += marks >> shift * ones >> 56
	}
	freed = uint64(s.used) - uint64(live)
	s.used, s.cursor, s.zeroed = uint32(live), 0, s.zeroed && freed == 0
	s.swept = gc.finished
	return freed
}

// sweepOne sweeps any span, and reports whether there was one. It runs on the system stack.
func sweepOne() bool {
	for class := sweeping.class.Load(); sweeping.remaining.Load() > 0 && class < uint32(classCount); class++ {
		c := &centrals[class]
		if c.unswept[0] == nil && c.unswept[1] == nil {
			continue
		}
		c.lock.lock()
		s := c.popUnswept()
		c.lock.unlock()
		if s != nil {
			if class > sweeping.class.Load() {
				sweeping.class.Store(class)
			}
			c.file(s, s.sweep())
			countSwept()
			return true
		}
	}
	return false
}

// file puts a swept span in the right list, or frees it if it is empty.
func (c *central) file(s *span, freed uint64) {
	if s.used == 0 {
		s.publish(nil)
		freePages(s.base, uintptr(s.pages))
		heap.spanCount.Add(-1)
	}
	c.lock.lock()
	c.frees += freed
	switch s.used {
	case 0:
		if s.class == largeClass {
			stats.largeFreed += uint64(s.slotSize)
		}
		c.records.put(unsafe.Pointer(s))
	case s.slots:
		pushSpan(&c.full, s)
	default:
		pushSpan(&c.partial, s)
	}
	c.lock.unlock()
}

// sweepSome sweeps up to n spans, and reports whether there were any.
func sweepSome(n int) bool {
	swept := 0
	for swept < n && sweepOne() {
		swept++
	}
	return swept > 0
}

// finishSweeping returns when the last cycle's spans have all been swept. It may be preempted.
func finishSweeping() {
	for sweeping.remaining.Load() > 0 {
		sweepSlice()
	}
}

//go:noinline
func sweepSlice() {
	systemstack(func() {
		if !sweepSome(64) {
			osyield() // other threads have the last ones
		}
	})
}
