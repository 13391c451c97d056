// The allocator. Each processor has, for each class, a run of adjacent free slots, and allocates by
// advancing a pointer through it. Zeroing, counting, marking and profiling are done for whole runs.
//
// The fast paths make no stack check, so nothing can come between taking a slot and returning it.

package runtime

import (
	"internal/abi"
	"internal/runtime/math"
	"unsafe"
)

const maxAlloc = 1 << 48

// zerobase is the address of everything that has no size.
var zerobase uintptr

// newUnshaped allocates a zeroed object of up to 64 words, whose class says all about it.
//
//go:nosplit
//tuco:inline
func newUnshaped(class, slot uintptr) unsafe.Pointer {
	r := ownRun(class)
	if addr := r.next; addr < r.end {
		r.next = addr + slot
		return pointerTo(addr)
	}
	return allocateFromNewRun(class, slot, 0, true)
}

// newSmall and newMasked implement new where the compiler has worked out the class. Its number is
// in code, above 16 bits that hold the size of its slots.
func newSmall(code uintptr) unsafe.Pointer

// newSmallFromNewRun puts two frames of the runtime's in a heap profile, as new does in Go.
//
//go:nosplit
func newSmallFromNewRun(code uintptr) unsafe.Pointer {
	class, slot := code>>16, code&0xffff
	if r := ownRun(class); r.holes != 0 {
		return pointerTo(r.takeHole(slot))
	}
	return newUnshaped(class, slot)
}

//go:nosplit
func newMasked(code, mask uintptr) unsafe.Pointer { return newShaped(code>>16, code&0xffff, mask) }

//go:nosplit
//tuco:inline
func newShaped(class, slot, shape uintptr) unsafe.Pointer {
	r := ownRun(class)
	addr := r.next
	if addr >= r.end {
		return allocateFromNewRun(class, slot, shape, true)
	}
	r.next = addr + slot
	setShape(addr, slot, shape)
	publishObject()
	return pointerTo(addr)
}

// newobject implements new for the other types, and for code from other compilers.
//
//go:linkname newobject
//go:noinline
func newobject(t *_type) unsafe.Pointer { return allocate(t.Size_, t, true) }

// mallocgc allocates size bytes that hold values of type t, or no pointers if t is nil.
// Only memory without pointers can be had without zeroing.
//
//go:linkname mallocgc
//go:noinline
func mallocgc(size uintptr, t *_type, zero bool) unsafe.Pointer {
	// For a literal at its prompt, Delve asks for one byte and then writes the whole value.
	if t != nil && size-1 < t.Size_ {
		size = t.Size_
	}
	return allocate(size, t, zero)
}

// allocate is mallocgc, for its busiest callers. It trusts size.
//
//tuco:inline
func allocate(size uintptr, t *_type, zero bool) unsafe.Pointer {
	hasPointers := t != nil && t.PtrBytes != 0
	if size-1 >= maxMaskSize || hasPointers && t.TFlag&abi.TFlagGCMaskOnDemand != 0 {
		return allocateOther(size, t, zero)
	}

	mask := uintptr(0)
	if hasPointers {
		mask = repeat(*wordAt(addressOf(t.GCData)), t.Size_, size)
	}
	if size <= maxLayoutSize {
		words := (size + wordSize - 1) / wordSize
		return newUnshaped(1<<(words&15)|mask, words*wordSize)
	}
	class, slot := sizedClass(size)
	if hasPointers {
		return newShaped(class+1, slot, mask)
	}
	return newUnshaped(class, slot)
}

// allocateOther is for what has no size, is over 64 words, or has a type that reflect made.
func allocateOther(size uintptr, t *_type, zero bool) unsafe.Pointer {
	if t != nil && t.PtrBytes == 0 {
		t = nil
	}
	switch {
	case size == 0:
		return unsafe.Pointer(&zerobase)
	case size > maxSmallSize:
		return allocateLarge(size, t, zero)
	case size <= maxLayoutSize:
		slot := alignUp(size, wordSize)
		return newUnshaped(1<<(slot/wordSize)|repeatedMask(t, size), slot)
	}

	class, slot := sizedClass(size)
	if t != nil {
		shape := addressOf(t)
		if size <= maxMaskSize {
			shape = repeatedMask(t, size)
		}
		return newShaped(class+1, slot, shape)
	}

	r := ownRun(class)
	addr := r.next
	if addr >= r.end {
		return allocateFromNewRun(class, slot, 0, zero)
	}
	r.next = addr + slot
	if zero {
		memclrNoHeapPointers(pointerTo(addr), slot)
		publishObject()
	}
	return pointerTo(addr)
}

// repeatedMask returns the pointer mask of size bytes filled with values of type t.
func repeatedMask(t *_type, size uintptr) uintptr {
	return repeat(*wordAt(pointerMask(t)), t.Size_, size)
}

// repeat returns the mask of up to 64 words, given the mask and size of the values that fill them.
func repeat(mask, valueSize, size uintptr) uintptr {
	return mask * everyNthBit[min(valueSize/wordSize, 64)] & (^uintptr(0) >> (-(size / wordSize) & 63))
}

// setShape records where an object's pointers are. The table has a bit for each word of the heap.
// An object of up to 64 words puts its mask there. A larger one is the only object that starts in
// its 64 words, so it puts its type in their 64 bits.
//
//go:nosplit
//tuco:inline
func setShape(addr, slot, shape uintptr) {
	first := wordAt(shapeCell(addr))
	if slot > maxMaskSize {
		*first = shape
		return
	}

	// If the mask lies in one cell, the second step finds nothing to change in the same one.
	last := wordAt(shapeCell(addr + slot - 1))
	shift, field := addr/wordSize%64, ^uintptr(0)>>(-(slot/wordSize)&63)
	*first = *first&^(field<<shift) | shape<<shift
	*last = *last&^(field>>1>>(shift^63)) | shape>>1>>(shift^63)
}

//go:nosplit
func shapeCell(addr uintptr) uintptr { return heap.shapes + (addr-heap.base)/maxMaskSize*wordSize }

// shapeMask returns the mask that setShape recorded for an object of up to 64 words.
//
//tuco:inline
func shapeMask(addr, slot uintptr) uintptr {
	shift := addr / wordSize % 64
	mask := *wordAt(shapeCell(addr))>>shift | *wordAt(shapeCell(addr + slot - 1))<<1<<(shift^63)
	return mask & (^uintptr(0) >> (-(slot / wordSize) & 63))
}

func allocateFromNewRun(class, slot, shape uintptr, zero bool) unsafe.Pointer {
	// The stack check may have moved us to another processor. Up to the return, nothing else can.
	if r := ownRun(class); r.holes != 0 && r.next >= r.end {
		object := r.takeHole(slot)
		if shape != 0 {
			setShape(object, slot, shape)
			publishObject()
		}
		return pointerTo(object)
	}

	noticeProfileRate()
	if getg().m.p.runs[class].spare == 0 {
		paceAllocation(max(slot, pageSize))
	}
	mp := pin()
	r := &mp.p.runs[class]
	sampled := false
	switch {
	case r.next < r.end: // pacing may have moved us too
	case r.holes != 0:
		r.next = r.takeHole(slot)
	case r.spare > 0:
		sampled = r.advance(r.span())
	default:
		var s *span
		if r.end == 0 {
			mp.p.heldClasses.bits().set(uint32(class))
		} else {
			s = r.span()
		}
		systemstack(func() { s = takeSpan(class, s) })
		r.spare = s.granted
		sampled = r.advance(s)
	}

	object := pointerTo(r.next)
	r.next += slot
	if shape != 0 {
		setShape(uintptr(object), slot, shape)
	} else if zero && slot > maxMaskSize && !r.span().zeroed {
		memclrNoHeapPointers(object, slot)
	}
	publishObject()
	unpin(mp)
	if sampled {
		profileAllocation(object, slot)
	}
	return object
}

func allocateLarge(size uintptr, t *_type, zero bool) unsafe.Pointer {
	if size > maxAlloc {
		outOfMemory(size)
	}
	slot := alignUp(size, pageSize)
	noticeProfileRate()
	paceAllocation(slot)
	mp := pin()
	var s *span
	systemstack(func() {
		c := &centrals[largeClass]
		c.lock.lock()
		s = c.newRecord(1)
		c.lock.unlock()

		s.init(largeClass, slot, slot>>pageShift)
		s.length, s.used, s.cursor = size, 1, 1
		if writeBarrier.enabled {
			*s.mark(0) = gc.color
		}
		s.publish(s)

		c.lock.lock()
		pushSpan(&c.full, s)
		c.allocs++
		stats.largeAllocated += uint64(slot)
		c.lock.unlock()
		heap.allocated.Add(slot)
		trace(heapGrows, nil, 0)
	})
	object := pointerTo(s.base)
	unpin(mp)

	// Zeroing can take long, so it may be preempted. Until it ends the object counts as having no pointers.
	if !s.zeroed && (zero || t != nil) {
		zeroLarge(object, 0, slot)
	}
	if t != nil {
		setShape(s.base, slot, addressOf(t))
		storeRelease(&s.scanTag, tagShaped)
	}
	publishObject()
	if MemProfileRate > 0 && uintptr(drawSampleDistance()) <= slot {
		profileAllocation(object, slot)
	}
	return object
}

// zeroLarge zeroes the pages of a new large object from offset to end, and may be preempted.
func zeroLarge(object unsafe.Pointer, offset, end uintptr) {
	const piece = 256 << 10
	for ; offset < end; offset += piece {
		zeroReusedPages(unsafe.Add(object, offset), min(piece, end-offset))
	}
}

//go:noinline
func zeroReusedPages(start unsafe.Pointer, size uintptr) {
	first := pageIndex(uintptr(start))
	for i, end := first, first+uint32(size>>pageShift); i < end; i++ {
		from := i
		for i < end && pageAt(i).state == pageReused {
			i++
		}
		memclrNoHeapPointers(pointerTo(pageAddress(from)), uintptr(i-from)<<pageShift)
	}
}

//go:linkname newarray
func newarray(t *_type, n int) unsafe.Pointer {
	if n == 1 {
		return newobject(t)
	}
	size, overflow := math.MulUintptr(t.Size_, uintptr(n))
	if overflow || size > maxAlloc || n < 0 {
		panic(plainError("runtime: allocation size out of range"))
	}
	return mallocgc(size, t, true)
}
