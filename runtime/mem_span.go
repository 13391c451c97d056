// Spans and classes. A span is a run of pages cut into equal slots, with a mark byte for each.
//
// Objects of up to 8 words are segregated by layout as well as size: the class of one is its
// pointer mask with a 1 bit above it. They need no description of their own, and allocating one
// writes nothing but the allocator's cursor. Larger objects use Go's size classes, which programs
// can observe through append, and describe their pointers in a side table (see setShape).
// The compiler works out classes too, in platform/src/layout/heap.rs.

package runtime

import (
	"internal/runtime/sys"
	"unsafe"
)

const (
	maxLayoutSize = 8 * wordSize  // up to here the class gives the layout
	maxMaskSize   = 64 * wordSize // up to here one word holds the pointer mask
	maxSmallSize  = 32 << 10      // larger objects get a span each

	largeClass      = 0
	firstSizedClass = 2 << 8 // then two classes for each size: without pointers, and with
	classCount      = firstSizedClass + 2*len(slotSizes)
)

var slotSizes = [...]uint16{
	0, 8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352,
	384, 416, 448, 480, 512, 576, 640, 704, 768, 896, 1024, 1152, 1280, 1408, 1536, 1792, 2048, 2304,
	2688, 3072, 3200, 3456, 4096, 4864, 5376, 6144, 6528, 6784, 6912, 8192, 9472, 9728, 10240, 10880,
	12288, 13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672, 32768,
}

// The index in slotSizes for each size: in steps of 8 up to 1,024, and of 128 above.
var (
	fineSizeIndex   [1024/8 + 1]uint8
	coarseSizeIndex [maxSmallSize/128 + 1]uint8
)

// Multiplying by everyNthBit[n] repeats a mask of n bits.
var everyNthBit [65]uintptr

func initSizeClasses() {
	for n := 1; n < len(everyNthBit); n++ {
		for bit := 0; bit < 64; bit += n {
			everyNthBit[n] |= 1 << bit
		}
	}

	fill := func(table []uint8, step int) {
		index := uint8(0)
		for i := range table {
			for int(slotSizes[index]) < i*step {
				index++
			}
			table[i] = index
		}
	}
	fill(fineSizeIndex[:], 8)
	fill(coarseSizeIndex[:], 128)
}

//go:nosplit
func sizeIndex(size uintptr) uintptr {
	if size <= 1024 {
		return uintptr(fineSizeIndex[(size+7)/8])
	}
	return uintptr(coarseSizeIndex[(size+127)/128])
}

// sizedClass returns the class without pointers for a size. The next is that with pointers.
//
//go:nosplit
func sizedClass(size uintptr) (class, slot uintptr) {
	index := sizeIndex(size)
	return firstSizedClass + 2*index, uintptr(slotSizes[index])
}

// roundUpSize returns the capacity that Go gives an array of size bytes.
//
//tuco:inline
func roundUpSize(size uintptr, pointers bool) uintptr {
	const header = 8 // Go's allocator keeps a type there, and programs see the odd capacities
	switch {
	case size > maxSmallSize-header:
		return max(alignUp(size, pageSize), size)
	case pointers && size > maxMaskSize:
		return uintptr(slotSizes[sizeIndex(size+header)]) - header
	}
	return uintptr(slotSizes[sizeIndex(size)])
}

func classSlotSize(class uintptr) uintptr {
	if class < firstSizedClass {
		return uintptr(sys.Len64(uint64(class))-1) * wordSize
	}
	return uintptr(slotSizes[(class-firstSizedClass)/2])
}

// spanPages returns a span length that holds a useful number of slots and wastes at most 1/16.
func spanPages(slot uintptr) uintptr {
	n := min(alignUp(16*slot, pageSize), 32<<10) >> pageShift
	for n<<pageShift%slot > n<<pageShift/16 {
		n++
	}
	return n
}

// A span's record is followed by its mark bytes, and at least one more that stays zero.
//
// A slot is in use if it is below cursor or its mark is not zero. Sweeping zeroes the marks of
// dead objects and resets cursor, so the marks double as the free list.
type span struct {
	_ sys.NotInHeap
	// What marking needs comes first.
	next       *span
	base       uintptr
	slotSize   uintptr
	scanTag    uintptr // 0 if the objects hold no pointers; see workItem
	reciprocal uint32  // 2^32/slotSize, rounded up; 0 if there is only one slot
	cursor     uint32

	slots   uint32
	used    uint32 // slots that hold objects, or that a processor may fill
	granted uint32 // how many were free when a processor took the span
	pages   uint32
	swept   uint32 // the last cycle whose garbage is gone
	class   uint16
	zeroed  bool // the free slots are known to be zero

	specialLock  mutex
	specials     *special
	specialIndex uintptr // its place in specials.spans, plus one
	length       uintptr // of a large object

	// A span of goroutine stacks has no slots, and these instead.
	prev       *span
	freeStacks uintptr
}

//go:nosplit
func (s *span) marks() uintptr { return uintptr(unsafe.Pointer(s)) + unsafe.Sizeof(*s) }

//go:nosplit
func (s *span) mark(slot uintptr) *uint8 { return byteAt(s.marks() + slot) }

//go:nosplit
func (s *span) slotOf(addr uintptr) uintptr { return (addr - s.base) * uintptr(s.reciprocal) >> 32 }

func spanRecordSize(slots uintptr) uintptr { return unsafe.Sizeof(span{}) + alignUp(slots+1, wordSize) }

//go:nosplit
func inHeap(addr uintptr) bool { return addr-heap.base < heap.size }

// spanEntry returns the table entry for an address in the heap.
//
//go:nosplit
func spanEntry(addr uintptr) **span {
	return (**span)(pointerTo(heap.spans + (addr-heap.base)>>pageShift*wordSize))
}

// publish records that the span's pages belong to owner.
func (s *span) publish(owner *span) {
	for i := range uintptr(s.pages) {
		storeRelease(spanEntry(s.base+i<<pageShift), owner)
	}
}

// findObject returns the span and the start of the heap object that addr points into, if any.
func findObject(addr uintptr) (s *span, base uintptr) {
	if !inHeap(addr) {
		return nil, 0
	}
	if s = *spanEntry(addr); s == nil || s.slotOf(addr) >= uintptr(s.slots) {
		return nil, 0
	}
	return s, s.base + s.slotOf(addr)*s.slotSize
}

// A central holds the spans of one class that no processor is allocating from.
type central struct {
	lock          mutex
	partial, full *span
	unswept       [2]*span // what partial and full held when marking ended
	records       pool
	allocs, frees uint64 // objects; those of a span count once its processor has given it back
}

var centrals [classCount]central

func pushSpan(list **span, s *span) { s.next, *list = *list, s }

func popSpan(list **span) *span {
	s := *list
	if s != nil {
		*list = s.next
	}
	return s
}

// findSpanPages prefers garbage to new memory.
func findSpanPages(n uintptr) uintptr {
	pp := getg().m.p
	if uintptr(pp.pages.count()) < n {
		for budget := 256 * n; heap.dirtyPages < n && budget > 0 && sweepSome(sweepBatch); {
			budget -= sweepBatch
		}
	}
	base := pp.allocatePages(n, false)
	for base == 0 {
		base = pp.allocatePages(n, !sweepSome(32))
	}
	return base
}

// newRecord is called with the class locked.
func (c *central) newRecord(slots uintptr) *span {
	return (*span)(c.records.get(spanRecordSize(slots)))
}

// init makes s an empty span of the given class, which the caller must publish.
// It runs on the system stack.
func (s *span) init(class, slotSize, pages uintptr) {
	base, slots := findSpanPages(pages), pages<<pageShift/slotSize
	s.base, s.slotSize, s.pages, s.class = base, slotSize, uint32(pages), uint16(class)
	s.slots, s.used, s.cursor, s.swept, s.zeroed = uint32(slots), 0, 0, gc.finished, !anyReused(base, pages)
	s.reciprocal, s.scanTag = 0, 0
	if slots > 1 {
		s.reciprocal = ^uint32(0)/uint32(slotSize) + 1
	}
	if class >= firstSizedClass {
		s.scanTag = class % 2 * tagShaped
	} else if class != largeClass {
		s.scanTag = class &^ (1 << (slotSize / wordSize)) << layoutShift
	}
	if s.scanTag == tagShaped && s.zeroed {
		*wordAt(shapeCell(base)) = 0 // or setShape, which reads first, would take two faults
	}
	heap.spanCount.Add(1)
}

// takeSpan returns a span with free slots, all of which are now counted as allocated.
// spent, if not nil, is the span that it replaces.
func takeSpan(class uintptr, spent *span) *span {
	c := &centrals[class]
	c.lock.lock()
	if spent != nil {
		pushSpan(&c.full, spent)
		c.allocs += uint64(spent.granted)
	}
	s := popSpan(&c.partial)
	for tries := 0; s == nil && tries < 32; tries++ {
		if s = c.popUnswept(); s == nil {
			break
		}
		c.lock.unlock()
		freed := s.sweep()
		c.lock.lock()
		if c.frees += freed; s.used == s.slots {
			pushSpan(&c.full, s)
			s = nil
		}
		countSwept(1)
	}
	trace(sweepEnds, nil, 0)

	if s != nil {
		c.lock.unlock()
	} else {
		slot := classSlotSize(class)
		pages := spanPages(slot)
		s = c.newRecord(pages << pageShift / slot)
		c.lock.unlock()
		s.init(class, slot, pages)
		s.publish(s)
	}
	s.granted, s.used = s.slots-s.used, s.slots
	heap.allocated.Add(uintptr(s.granted) * s.slotSize)
	trace(heapGrows, nil, 0)
	return s
}

// findMark returns the first slot from the given one whose mark is zero, or is not, or else limit.
func (s *span) findMark(slot, limit uintptr, zero bool) uintptr {
	const ones = 0x0101010101010101
	for ; slot < limit; slot = slot&^7 + 8 {
		marks := uint64(*wordAt(s.marks() + slot&^7))
		found := (marks | marks>>1) & ones
		if zero {
			found ^= ones
		}
		if found >>= slot % 8 * 8; found != 0 {
			return min(slot+uintptr(sys.TrailingZeros64(found)/8), limit)
		}
	}
	return limit
}
