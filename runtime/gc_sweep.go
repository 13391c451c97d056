// Sweeping: after marking, each span forgets its dead objects. That touches only its mark bytes.
// The allocator sweeps the spans it needs, and the scheduler the rest.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

var sweeping struct {
	remaining atomic.Int32 // spans
	classes   classSet     // those that may have some left
}

// sweepBatch is how many spans a sweeper takes, and gives back, for one hold of each lock.
const sweepBatch = 8

// beginSweeping is called with the world stopped and no processor holding a span.
func beginSweeping() {
	for class := range centrals {
		if c := &centrals[class]; c.partial != nil || c.full != nil {
			c.unswept = [2]*span{c.partial, c.full}
			c.partial, c.full = nil, nil
			sweeping.classes.bits().add(class)
		}
	}
	sweeping.remaining.Store(heap.spanCount.Load())
	gc.busy = heap.spanCount.Load() > 0
}

func (c *central) popUnswept() *span {
	if s := popSpan(&c.unswept[0]); s != nil {
		return s
	}
	return popSpan(&c.unswept[1])
}

func countSwept(spans int) {
	if sweeping.remaining.Add(-int32(spans)) == 0 {
		storeRelease(&gc.busy, false)
	}
}

// sweep frees the unmarked objects of a span that is in no list, and returns their number.
// The caller reports sweepEnds after its last span.
func (s *span) sweep() (freed uint64) {
	trace(sweepReaches, nil, uintptr(s.pages)<<pageShift)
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
	storeRelease(&s.swept, gc.finished)
	trace(sweepFrees, nil, uintptr(freed)*s.slotSize)
	return freed
}

// sweepSome sweeps about n spans, and reports whether there were any. It runs on the system stack.
func sweepSome(n int) bool {
	pp, swept := getg().m.p, 0
	for swept < n && sweeping.remaining.Load() > 0 && pp.chooseSweepClass() {
		swept += sweepSpans(pp.sweepClass)
	}
	trace(sweepEnds, nil, 0)
	return swept > 0
}

// chooseSweepClass reports whether any has spans left. Processors spread over the classes by their
// ids, so that they do not meet at one lock.
func (pp *p) chooseSweepClass() bool {
	classes := sweeping.classes.bits()
	if classes.has(pp.sweepClass) {
		return true
	}

	count := 0
	for _, word := range classes {
		count += sys.OnesCount64(word)
	}
	class := classes.next(0)
	if class < 0 {
		return false
	}
	for range int(pp.id) % max(count, 1) {
		class = max(classes.next(class+1), class)
	}
	pp.sweepClass = class
	return true
}

// sweepSpans sweeps a batch from one class, and returns its size.
func sweepSpans(class int) (n int) {
	c := &centrals[class]
	var batch [sweepBatch]*span
	c.lock.lock()
	for ; n < len(batch); n++ {
		if batch[n] = c.popUnswept(); batch[n] == nil {
			sweeping.classes.bits().remove(class)
			break
		}
	}
	c.lock.unlock()
	if n == 0 {
		return 0
	}

	freed := uint64(0)
	for _, s := range batch[:n] {
		freed += s.sweep()
	}
	freeEmptySpans(batch[:n])

	c.lock.lock()
	c.frees += freed
	for _, s := range batch[:n] {
		c.file(s)
	}
	c.lock.unlock()
	countSwept(n)
	return n
}

func freeEmptySpans(spans []*span) {
	empty := int32(0)
	for _, s := range spans {
		if s.used == 0 {
			s.publish(nil)
			empty++
		}
	}
	if empty == 0 {
		return
	}

	heap.lock.lock()
	for _, s := range spans {
		if s.used == 0 {
			putPages(pageIndex(s.base), s.pages, true)
		}
	}
	heap.lock.unlock()
	heap.spanCount.Add(-empty)
}

// file puts a swept span in the right list. The class is locked.
func (c *central) file(s *span) {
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
