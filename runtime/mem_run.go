// Runs: the free slots that a processor has claimed from a span, and allocates from with no lock.
//
// Where old objects are scattered over a span, its runs are a few slots long. The holes between the
// next few dozen slots are then claimed together, so that their cache misses overlap, and going from
// one to the next does not touch the span.

package runtime

import (
	"internal/runtime/sys"
	"unsafe"
)

const maxRunSize = 8 << 10 // a run is zeroed at once, and should still be cached when it is used

type run struct {
	next, end   uintptr
	holes       uintptr // a bit for each slot from end on that is claimed too; none is over maxMaskSize
	spare       uint32  // free slots of the span that are not claimed
	untilSample int32   // bytes to go before the heap profiler takes an object; 0 if not yet drawn
}

// ownRun is &getg().m.p.runs[class], without its checks.
//
//go:nosplit
func ownRun(class uintptr) *run {
	pp := getg().m.p
	return (*run)(unsafe.Add(unsafe.Pointer(pp), unsafe.Offsetof(pp.runs)+class*unsafe.Sizeof(run{})))
}

// span is for a run that has been started.
//
//go:nosplit
func (r *run) span() *span { return *spanEntry(r.end - 1) }

// takeHole moves a spent run past the first of its holes, and returns that. One slot at a time is
// quicker than all that are adjacent, as the end of those could not be predicted.
//
//go:nosplit
//tuco:inline
func (r *run) takeHole(slot uintptr) (object uintptr) {
	skipped := lowestBit(r.holes) % 64
	object = r.end + skipped*slot
	r.next, r.end = object+slot, object+slot
	r.holes = r.holes >> skipped >> 1
	return object
}

// advance starts the next run of s, and reports whether its first object is to be profiled.
func (r *run) advance(s *span) (sampled bool) {
	first := s.findMark(uintptr(s.cursor), uintptr(s.slots), true)
	limit := min(first+s.slotOf(s.base+maxRunSize)+1, uintptr(s.slots))
	n := s.findMark(first, limit, false) - first
	if n == 0 {
		throw("a span has fewer free slots than it counts")
	}
	if MemProfileRate > 0 {
		n, sampled = r.limitForSampling(n, s.slotSize)
	}
	r.next = s.base + first*s.slotSize
	r.end = r.next + n*s.slotSize
	r.spare -= uint32(n)

	// Big buffers without pointers are often overwritten at once, so they are zeroed on demand.
	if !s.zeroed && (s.slotSize <= maxMaskSize || s.scanTag != 0) {
		memclrNoHeapPointers(pointerTo(r.next), r.end-r.next)
	}
	if writeBarrier.enabled {
		s.setMarks(first, n, gc.color) // what is born during a cycle survives it
	}

	cursor := first + n
	if r.spare > 0 && s.slotSize <= maxMaskSize && *s.mark(cursor) != 0 {
		cursor = r.claimHoles(s, cursor, limit)
	}
	storeRelease(&s.cursor, uint32(cursor))
	publishObject() // and with it, all that are born from the run
	return sampled
}

// claimHoles claims free slots from the one that ends the run up to limit at most, and returns where
// it stopped.
func (r *run) claimHoles(s *span, first, limit uintptr) (stop uintptr) {
	stop = min(first&^7+64, limit)
	holes, size := s.freeSlots(first, stop), s.slotSize
	count := uintptr(sys.OnesCount64(uint64(holes)))
	if MemProfileRate > 0 {
		if count*size >= uintptr(r.untilSample) {
			return first // a sampled object must start a run
		}
		r.untilSample -= int32(count * size)
	}
	r.holes = holes
	r.spare -= uint32(count)

	if writeBarrier.enabled {
		s.markEach(first, holes, gc.color)
	}
	for ; holes != 0 && !s.zeroed; holes &= holes - 1 {
		memclrNoHeapPointers(pointerTo(r.end+lowestBit(holes)*size), size)
	}
	return stop
}

// freeSlots has a bit for each slot from first up to end whose mark is zero. All of them must lie
// in eight words of marks.
func (s *span) freeSlots(first, end uintptr) (free uintptr) {
	const gatherBytes = 0x0102040810204080 // brings the low bit of each byte to the top one
	start := first &^ 7
	for slot := start; slot < end; slot += 8 {
		marks := *wordAt(s.marks() + slot)
		unmarked := ^(marks | marks>>1) & everyByte
		free |= unmarked * gatherBytes >> 56 << ((slot - start) % 64)
	}
	return free >> (first - start) & (1<<(end-first) - 1)
}

// markEach sets the mark of each slot that has a bit, counting from first.
func (s *span) markEach(first, slots uintptr, color uint8) {
	for ; slots != 0; slots &= slots - 1 {
		*s.mark(first + lowestBit(slots)) = color
	}
}

func (s *span) setMarks(first, n uintptr, color uint8) {
	addr, end := s.marks()+first, s.marks()+first+n
	for ; addr+wordSize <= end; addr += wordSize {
		*wordAt(addr) = uintptr(color) * everyByte
	}
	for ; addr < end; addr++ {
		*byteAt(addr) = color
	}
}

// unclaim frees the slots of s that the run has not reached, and returns their number.
func (r *run) unclaim(s *span) uint32 {
	next, end := (r.next-s.base)/s.slotSize, (r.end-s.base)/s.slotSize
	s.cursor = uint32(next)
	s.setMarks(next, end-next, 0)
	s.markEach(end, r.holes, 0)
	return uint32(end-next) + uint32(sys.OnesCount64(uint64(r.holes)))
}

// flushRuns gives back the slots that pp has not used, which makes the heap's counts exact.
// It is called with the world stopped, or else by pp's owner while no cycle is marking: a marker
// that had read a span's cursor before it fell would mark a free slot.
func (pp *p) flushRuns() {
	if writeBarrier.enabled && !world.stopping.Load() {
		throw("flushRuns: a cycle is marking")
	}
	held := pp.heldClasses.bits()
	for class := held.next(0); class >= 0; class = held.next(class + 1) {
		r := &pp.runs[class]
		s := r.span()
		unused := r.unclaim(s) + r.spare
		s.used -= unused
		heap.allocated.Add(-uintptr(unused) * s.slotSize)

		c := &centrals[class]
		c.lock.lock()
		c.allocs += uint64(s.granted - unused)
		if unused > 0 {
			pushSpan(&c.partial, s)
		} else {
			pushSpan(&c.full, s)
		}
		c.lock.unlock()
		*r = run{}
	}
	pp.heldClasses = classSet{}
	pp.flushPages()
}

func flushAllRuns() {
	for _, pp := range everyP() {
		pp.flushRuns()
	}
}
