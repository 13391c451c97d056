// The heap's address space. Nothing is reserved, as a reservation counts against a limit and costs
// an emulator real memory. The heap and its tables start far from where the kernel puts other
// mappings, and each is extended in place.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

const (
	heapAddress = 0xc000000000 // easy to spot in a traceback, and not valid UTF-8
	maxHeapSize = 1 << 44      // page numbers must fit 31 bits

	heapStep  = 4 << 20 // it grows by whole steps
	stepPages = heapStep >> pageShift
)

// How many bytes of heap one byte of each table describes.
const (
	shapesScale = 8 * wordSize
	spansScale  = pageSize / wordSize
	pagesScale  = pageSize / unsafe.Sizeof(page{})
	stepsScale  = heapStep / unsafe.Sizeof(step{})
)

var growth struct {
	lock    mutex   // is held across system calls, so that the heap's own lock need not be
	limit   uintptr // the most that the heap can be
	covered uintptr // how much heap the tables describe
	holes   uintptr // bytes within the heap's range that something else had mapped
}

func placeHeap() {
	const addressLimit = 1 << 47
	for base := uintptr(heapAddress); base < addressLimit-2*maxHeapSize; base += 2 * maxHeapSize {
		if placeHeapAt(base, maxHeapSize) {
			return
		}
	}

	// Some kernels for arm64 have addresses of 42 or 39 bits. The heap then gets a quarter of them.
	for limit := uintptr(maxHeapSize / 2); limit >= 1<<32; limit /= 2 {
		if placeHeapAt(limit, limit) {
			return
		}
	}
	fatal("cannot find address space for the heap")
}

// placeHeapAt leaves the heap limit bytes to grow into, and puts its tables after those.
func placeHeapAt(base, limit uintptr) bool {
	heap.base, growth.limit = base, limit
	heap.shapes = base + limit
	heap.spans = heap.shapes + limit/shapesScale
	heap.pages = heap.spans + limit/spansScale
	heap.steps = heap.pages + limit/pagesScale
	return extendTables(heapStep)
}

// mapAt maps memory at addr exactly. If it cannot, it says whether something is in the way.
func mapAt(addr, size uintptr) (ok, occupied bool) {
	got := mapMemory(addr, size, 0)
	if got != 0 && got != addr {
		syscall3(sysMunmap, got, size, 0)
		return false, true
	}
	return got != 0, false
}

// extendTables makes them describe a heap of the given size.
func extendTables(size uintptr) bool {
	grain := max(64<<10, osPageSize) // so that the small tables seldom need a system call
	extend := func(table, scale uintptr) bool {
		from, to := alignUp(growth.covered/scale, grain), alignUp(size/scale, grain)
		if from >= to {
			return true
		}
		ok, _ := mapAt(table+from, to-from)
		return ok
	}

	ok := extend(heap.shapes, shapesScale) && extend(heap.spans, spansScale) &&
		extend(heap.pages, pagesScale) && extend(heap.steps, stepsScale)
	if ok {
		growth.covered = size
	}
	return ok
}

// growHeap adds an extent of at least n pages, unless the heap has grown since it had size old.
// It fails if the system has no more memory.
func growHeap(n, old uintptr) (ok bool) {
	growth.lock.lock()
	if heap.size != old {
		growth.lock.unlock()
		return true
	}

	size := alignUp((n+1)<<pageShift, heapStep)
	start, mapped := mapSteps(old, size)
	if !mapped || !extendTables(start+size) {
		growth.lock.unlock()
		return false
	}
	for offset := start; offset < start+size; offset += heapStep {
		stepOf(uint32(offset >> pageShift)).zero = stepPages
	}
	first := uint32(start >> pageShift)
	if old == 0 {
		// Page 0 stands for none. Its step is then never empty, so a small heap has small pages.
		stepOf(first).zero--
		first++
	}

	heap.lock.lock()
	if old == 0 {
		heap.lastOpened = first
	}
	growth.holes += start - old
	atomic.Storeuintptr(&heap.size, start+size)
	addExtent(first, uint32(heap.size>>pageShift)-first)
	heap.lock.unlock()
	growth.lock.unlock()
	return true
}

// mapSteps maps size bytes of heap at the given offset, or after whatever is in the way there, and
// returns the offset. The tables say of a hole what they say of free pages: that no span is there.
func mapSteps(offset, size uintptr) (start uintptr, ok bool) {
	for ; offset+size <= growth.limit; offset += heapStep {
		ok, occupied := mapAt(heap.base+offset, size)
		if ok {
			return offset, true
		}
		if !occupied {
			break
		}
	}
	return 0, false
}

// mappedHeapBytes is the size of the heap without its holes.
func mappedHeapBytes() uintptr { return heap.size - growth.holes }

func tableBytes(heapBytes uintptr) uintptr {
	return heapBytes/spansScale + heapBytes/pagesScale + heapBytes/shapesScale
}
