// The write barrier. Marking must find everything that was reachable when it began, so a pointer
// that is about to be overwritten is first noted in the processor's buffer.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// writeBarrier is on while the collector marks. Compiled code tests its first 32 bits.
//
//go:linkname writeBarrier
var writeBarrier struct {
	enabled bool
	_       [3]byte
	_       uint64
}

const barrierBytes = chunkItems * wordSize

type barrierBuffer struct {
	used  uintptr // bytes
	slots [barrierBytes / wordSize]uintptr
}

// flushOwnBarrier is called when the buffer is full.
//
//go:nosplit
func flushOwnBarrier() {
	systemstack(func() {
		pp := getg().m.p
		// One chunk at a time, or a goroutine could keep the markers from all other work.
		if work.idleMarkers.Load() > 0 && work.noted.empty() {
			pp.marker.handOver(&pp.barrier)
			return
		}
		pp.marker.shadeBuffer(&pp.barrier)
		pp.marker.publish()
	})
}

// handOver leaves a buffer's pointers, and their cache misses, to a processor that is marking.
func (k *marker) handOver(b *barrierBuffer) {
	c := k.emptyChunk()
	c.len = uintptr(copy(c.items[:], b.slots[:b.used/wordSize]))
	b.used = 0
	work.noted.push(c)
}

// shadeNoted takes all that has been handed over.
func (k *marker) shadeNoted() {
	for c := work.noted.pop(); c != nil; c = work.noted.pop() {
		k.shadeWords(c.items[:c.len])
		c.len = 0
		work.spare.push(c)
	}
}

func (k *marker) shadeBuffer(b *barrierBuffer) {
	k.shadeWords(b.slots[:b.used/wordSize])
	b.used = 0
}

//go:noinline
func (k *marker) shadeWords(words []uintptr) {
	for _, word := range words {
		if inHeap(word) {
			k.shade(word)
		}
	}
}

// preserve notes the pointers in size bytes at addr, which are about to be overwritten. Any word
// that looks like one will do: the worst result is that some garbage lasts one more cycle.
//
// The goroutine must not be preempted between this call and the write.
//
//go:nosplit
//go:noinline
func preserve(addr, size uintptr) {
	b := &getg().m.p.barrier
	for end := addr + size; addr < end; addr += wordSize {
		word := *wordAt(addr)
		if !inHeap(word) {
			continue
		}
		if b.used == barrierBytes {
			flushOwnBarrier()
		}
		*wordAt(addressOf(&b.slots) + b.used) = word
		b.used += wordSize
	}
}

// keep makes the current cycle keep an object that the program has reached by some path that the
// collector does not follow.
//
//go:nosplit
func keep(object unsafe.Pointer) {
	if writeBarrier.enabled {
		word := uintptr(object)
		preserve(addressOf(&word), wordSize)
	}
}

//go:nosplit
func wbZero(t *_type, dst unsafe.Pointer) { preserve(uintptr(dst), t.PtrBytes) }

//go:nosplit
func wbMove(t *_type, dst, _ unsafe.Pointer) { preserve(uintptr(dst), t.PtrBytes) }

//go:linkname typedmemmove
//go:nosplit
func typedmemmove(t *_type, dst, src unsafe.Pointer) {
	if checksWrites {
		checkCopy(t, dst, src, t.Size_)
	}
	if writeBarrier.enabled && t.PtrBytes != 0 {
		preserve(uintptr(dst), t.PtrBytes)
	}
	memmove(dst, src, t.Size_)
}

//go:linkname typedmemclr
//go:nosplit
func typedmemclr(t *_type, dst unsafe.Pointer) {
	if writeBarrier.enabled && t.PtrBytes != 0 {
		preserve(uintptr(dst), t.PtrBytes)
	}
	memclrNoHeapPointers(dst, t.Size_)
}

//go:linkname typedslicecopy
//go:nosplit
func typedslicecopy(t *_type, dst unsafe.Pointer, dstLen int, src unsafe.Pointer, srcLen int) int {
	n := min(dstLen, srcLen)
	size := uintptr(n) * t.Size_
	if checksWrites {
		checkCopy(t, dst, src, size)
	}
	if writeBarrier.enabled && t.PtrBytes != 0 {
		preserve(uintptr(dst), size)
	}
	memmove(dst, src, size)
	return n
}

//go:linkname memclrHasPointers
//go:nosplit
func memclrHasPointers(dst unsafe.Pointer, size uintptr) {
	if writeBarrier.enabled {
		preserve(uintptr(dst), size)
	}
	memclrNoHeapPointers(dst, size)
}

// The atomic operations on pointers. A value that arrives between the barrier and the operation
// needs no note: it was not there when marking began.

//go:nosplit
func beforeAtomicWrite(slot *unsafe.Pointer, value unsafe.Pointer) *uintptr {
	if checksWrites {
		cgoCheckPtrWrite(slot, value)
	}
	if writeBarrier.enabled {
		preserve(addressOf(slot), wordSize)
	}
	return (*uintptr)(unsafe.Pointer(slot))
}

//go:linkname atomic_storePointer internal/runtime/atomic.storePointer
//go:nosplit
func atomic_storePointer(slot *unsafe.Pointer, value unsafe.Pointer) {
	atomic.Storeuintptr(beforeAtomicWrite(slot, value), uintptr(value))
}

//go:linkname atomic_casPointer internal/runtime/atomic.casPointer
//go:nosplit
func atomic_casPointer(slot *unsafe.Pointer, old, value unsafe.Pointer) bool {
	return atomic.Casuintptr(beforeAtomicWrite(slot, value), uintptr(old), uintptr(value))
}

//go:linkname sync_StorePointer sync/atomic.StorePointer
//go:nosplit
func sync_StorePointer(slot *unsafe.Pointer, value unsafe.Pointer) {
	atomic.Storeuintptr(beforeAtomicWrite(slot, value), uintptr(value))
}

//go:linkname sync_SwapPointer sync/atomic.SwapPointer
//go:nosplit
func sync_SwapPointer(slot *unsafe.Pointer, value unsafe.Pointer) unsafe.Pointer {
	return pointerTo(atomic.Xchguintptr(beforeAtomicWrite(slot, value), uintptr(value)))
}

//go:linkname sync_CompareAndSwapPointer sync/atomic.CompareAndSwapPointer
//go:nosplit
func sync_CompareAndSwapPointer(slot *unsafe.Pointer, old, value unsafe.Pointer) bool {
	return atomic.Casuintptr(beforeAtomicWrite(slot, value), uintptr(old), uintptr(value))
}
