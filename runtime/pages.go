// The page heap: one reserved range of addresses, handed out in runs of 8 KB pages.
//
// Free extents are kept in bins by length, and merged with their neighbours through boundary tags.
// Because the range is contiguous, everything about an address is found by indexing a flat table.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const (
	pageShift = 13
	pageSize  = 1 << pageShift

	heapAddress = 0xc000000000 // easy to spot in a traceback, and not valid UTF-8
	heapReserve = 1 << 40
	heapStep    = 4 << 20

	maxDensePages = 16 // a longer run is one object, which the program may never fill

	exactBins = 32 // longer extents are binned by powers of two
)

var heap struct {
	// The marker reads these for every pointer.
	base   uintptr
	size   uintptr // how much of the range is accessible
	spans  uintptr // table: the span of each page, or nil
	shapes uintptr // table: see setShape
	_      [cacheLine]byte

	allocated atomic.Uintptr // bytes found live by the last cycle, plus bytes allocated since
	spanCount atomic.Int32
	_         [cacheLine]byte

	lock       mutex
	reserved   uintptr
	pages      uintptr // table: a page for each page
	bins       [64]uint32
	fullBins   uint64
	usedPages  uintptr
	dirtyPages uintptr // free, but still backed by memory
	hugeUpTo   uintptr // huge pages have been forbidden again below this
}

type page struct {
	length     uint32 // of the free extent that starts or ends here, else 0
	next, prev uint32 // extents in the same bin; page 0 is never used, and ends the list
	state      pageState
}

type pageState uint8

const (
	pageZero   pageState = iota // untouched, or returned to the system
	pageDirty                   // free, with old contents
	pageReused                  // in use, and had old contents when it was taken
)

func pageAt(i uint32) *page {
	return (*page)(pointerTo(heap.pages + uintptr(i)*unsafe.Sizeof(page{})))
}

func pageIndex(addr uintptr) uint32 { return uint32((addr - heap.base) >> pageShift) }
func pageAddress(i uint32) uintptr  { return heap.base + uintptr(i)<<pageShift }

// How many bytes of heap one byte of each table describes.
const (
	spansScale  = pageSize / wordSize
	pagesScale  = pageSize / unsafe.Sizeof(page{})
	shapesScale = 8 * wordSize
)

// reserveHeap takes as much address space as the process's limit leaves, up to heapReserve.
func reserveHeap() {
	for size := uintptr(heapReserve); size >= 4*heapStep; size /= 2 {
		base := mapMemory(heapAddress, size+size/32+heapStep, protNone)
		if base == 0 {
			continue
		}
		heap.base, heap.reserved = alignUp(base, heapStep), size
		heap.shapes = heap.base + size
		heap.spans = heap.shapes + size/shapesScale
		heap.pages = heap.spans + size/spansScale
		return
	}
	fatal("cannot reserve address space for the heap")
}

// growHeap makes at least n more pages accessible.
func growHeap(n uintptr) {
	old, size := heap.size, alignUp((n+1)<<pageShift, heapStep)
	commit := func(table, scale uintptr) bool {
		return syscall3(sysMprotect, table+old/scale, size/scale, protReadWrite) == 0
	}
	if size > heap.reserved-old || !commit(heap.base, 1) || !commit(heap.shapes, shapesScale) ||
		!commit(heap.spans, spansScale) || !commit(heap.pages, pagesScale) {
		outOfMemory(n << pageShift)
	}
	// Huge pages make a large heap much cheaper to fault in and to mark. They would bloat a small
	// one, or large buffers that are mostly untouched.
	if old > 0 && n <= maxDensePages && debug.disablethp == 0 {
		syscall3(sysMadvise, heap.base+old, size, adviseHugePage)
	}
	atomic.Storeuintptr(&heap.size, old+size)
	first := max(uint32(old>>pageShift), 1)
	addExtent(first, uint32(heap.size>>pageShift)-first)
}

func binOf(length uint32) int {
	if length < exactBins {
		return int(length)
	}
	return exactBins + sys.Len64(uint64(length/(2*exactBins)))
}

func linkExtent(first, length uint32) {
	bin, head := binOf(length), pageAt(first)
	pageAt(first + length - 1).length = length
	head.length, head.prev, head.next = length, 0, heap.bins[bin]
	pageAt(head.next).prev = first
	heap.bins[bin] = first
	heap.fullBins |= 1 << bin
}

func unlinkExtent(first uint32) (length uint32) {
	head := pageAt(first)
	length = head.length
	pageAt(head.next).prev = head.prev
	if bin := binOf(length); head.prev != 0 {
		pageAt(head.prev).next = head.next
	} else if heap.bins[bin] = head.next; head.next == 0 {
		heap.fullBins &^= 1 << bin
	}
	head.length, pageAt(first+length-1).length = 0, 0
	return length
}

// addExtent frees a run of pages, merging it with its neighbours.
func addExtent(first, length uint32) {
	if end := first + length; uintptr(end) < heap.size>>pageShift && pageAt(end).length != 0 {
		length += unlinkExtent(end)
	}
	if before := pageAt(first - 1).length; before != 0 {
		first -= before
		length += unlinkExtent(first)
	}
	linkExtent(first, length)
}

// findExtent returns a short extent of at least n pages, or 0.
func findExtent(n uint32) uint32 {
	bin := binOf(n)
	for first := heap.bins[bin]; first != 0; first = pageAt(first).next {
		if pageAt(first).length >= n {
			return first
		}
	}
	if longer := heap.fullBins >> (bin + 1); longer != 0 {
		return heap.bins[bin+1+sys.TrailingZeros64(longer)]
	}
	return 0
}

// allocatePages returns the address of n pages, and whether any has old contents. Unless mayGrow
// is set, it returns 0 rather than enlarge the heap. It runs on the system stack.
func allocatePages(n uintptr, mayGrow bool) (addr uintptr, dirty bool) {
	if n >= heap.reserved>>pageShift {
		outOfMemory(n << pageShift)
	}
	heap.lock.lock()
	first := findExtent(uint32(n))
	if first == 0 {
		if !mayGrow {
			heap.lock.unlock()
			return 0, false
		}
		growHeap(n)
		first = findExtent(uint32(n))
	}
	end := first + uint32(n)
	if rest := unlinkExtent(first) - uint32(n); rest > 0 {
		linkExtent(end, rest)
	}
	reused := uintptr(0)
	for i := first; i < end; i++ {
		if p := pageAt(i); p.state == pageDirty {
			p.state = pageReused
			reused++
		}
	}
	heap.dirtyPages -= reused
	heap.usedPages += n
	heap.lock.unlock()
	if reused < n && heap.dirtyPages > 0 {
		releasePages(max(min(n-reused, pagesOverGoal()), pagesOverLimit())) // trade holes for the new memory
	}
	return pageAddress(first), reused > 0
}

func freePages(addr, n uintptr) {
	first := pageIndex(addr)
	heap.lock.lock()
	for i := range uint32(n) {
		pageAt(first + i).state = pageDirty
	}
	heap.dirtyPages += n
	heap.usedPages -= n
	addExtent(first, uint32(n))
	heap.lock.unlock()
}

// overheadBytes is the memory that the runtime holds outside the page heap.
func overheadBytes() uintptr {
	tables := heap.size/spansScale + heap.size/pagesScale + heap.size/shapesScale
	return metadata.mapped + tables + uintptr(stats.threadStacks.Load())
}

func pagesOverGoal() uintptr {
	wanted := max((pacer.goal+pacer.goal/10+stackMemory.bytes.Load())>>pageShift, heap.usedPages) + heapStep>>pageShift/4
	return max(heap.usedPages+heap.dirtyPages, wanted) - wanted
}

func pagesOverLimit() uintptr {
	resident := (heap.usedPages+heap.dirtyPages)<<pageShift + overheadBytes()
	limit := uintptr(pacer.limit)
	return min((max(resident, limit)-limit)>>pageShift, heap.dirtyPages)
}

// surplusPages is how many dirty pages the heap will not need before it next collects.
func surplusPages() uintptr {
	goal, allocated := min(pacer.goal, heap.size), heap.allocated.Load()
	needed := (max(goal, allocated) - allocated + goal/8) >> pageShift
	dirty := heap.dirtyPages
	return max(max(dirty, needed)-needed, pagesOverLimit())
}

// releasePages returns up to n dirty pages to the system, highest first. It runs on the system stack.
func releasePages(n uintptr) {
	const window = 512 // pages examined for each hold of the lock
	for top := uint32(heap.size >> pageShift); n > 0 && top > 0; top -= window {
		heap.lock.lock()
		if heap.hugeUpTo < heap.size {
			// Or the kernel would fill the holes in again.
			heap.hugeUpTo = heap.size
			syscall3(sysMadvise, heap.base, heap.size, adviseNoHugePage)
		}
		for i := top; n > 0 && i > top-window; {
			end := i
			for ; n > 0 && i > top-window && pageAt(i-1).state == pageDirty; i, n = i-1, n-1 {
				pageAt(i - 1).state = pageZero
			}
			if i == end {
				i--
				continue
			}
			heap.dirtyPages -= uintptr(end - i)
			if size := uintptr(end-i) << pageShift; syscall3(sysMadvise, pageAddress(i), size, adviseDontNeed) != 0 {
				memclrNoHeapPointers(pointerTo(pageAddress(i)), size) // the memory is locked
			}
		}
		heap.lock.unlock()
	}
}
