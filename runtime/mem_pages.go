// The page heap: one range of addresses, handed out in runs of 8 KB pages.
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
	pages      uintptr // table: a page for each page
	steps      uintptr // table: a step for each heapStep
	bins       [64]uint32
	fullBins   uint64
	usedPages  uintptr
	dirtyPages uintptr // free, but still backed by memory
	dirtyTop   uint32  // no dirty page is this high
	lastOpened uint32  // a page of the step that was last found empty

	releasing atomic.Uint64 // the pageRange that is on its way back to the system, or 0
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

// A pageRange is the pages from first up to end, in one word.
type pageRange uint64

func pagesFrom(first, end uint32) pageRange { return pageRange(first)<<32 | pageRange(end) }
func (r pageRange) first() uint32           { return uint32(r >> 32) }
func (r pageRange) end() uint32             { return uint32(r) }
func (r pageRange) count() uint32           { return r.end() - r.first() }

func (r pageRange) contains(page uint32) bool { return page-r.first() < r.count() }

// A step counts the free pages of each state in its part of the heap.
type step struct {
	dirty, zero uint16
	advice      uint32 // about huge pages; guarded by hugePages.lock
}

func stepOf(page uint32) *step {
	return (*step)(pointerTo(heap.steps + uintptr(page/stepPages)*unsafe.Sizeof(step{})))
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

// allocatePages returns the address of n pages. Unless mayGrow is set, it returns 0 rather than
// enlarge the heap. It runs on the system stack, as do the functions below.
func allocatePages(n uintptr, mayGrow bool) uintptr {
	if n >= maxHeapSize>>pageShift {
		outOfMemory(n << pageShift)
	}
	taken := takePages(uint32(n), uint32(n), mayGrow)
	if taken == 0 {
		return 0
	}
	return pageAddress(taken.first())
}

// takePages takes from least to most adjacent pages, or none.
func takePages(least, most uint32, mayGrow bool) pageRange {
	heap.lock.lock()
	first := findExtent(least)
	for ; first == 0; first = findExtent(least) {
		size := heap.size
		heap.lock.unlock()
		if !mayGrow {
			return 0
		}
		if !growHeap(uintptr(least), size) {
			outOfMemory(uintptr(least) << pageShift)
		}
		heap.lock.lock()
	}

	length := unlinkExtent(first)
	n := min(length, most)
	end := first + n
	if n < length {
		linkExtent(end, length-n)
	}

	opened, previous := firstInEmptyStep(first, end), heap.lastOpened
	if opened < end {
		heap.lastOpened = end - 1
		if n > maxSmallRun {
			heap.lastOpened = first + n/2 // most of its last step may be free
		}
	}
	fresh := markTaken(first, end)
	releasing := pageRange(heap.releasing.Load())
	heap.lock.unlock()

	if first < releasing.end() && releasing.first() < end {
		awaitRelease(releasing)
	}
	if opened < end && n > maxSmallRun {
		openStepsForOne(opened, end, previous)
	} else if opened < end {
		openStep(opened, previous)
	}
	if fresh > 0 && heap.dirtyPages > 0 {
		tradeHoles(fresh)
	}
	return pagesFrom(first, end)
}

// firstInEmptyStep returns the first page of a run whose whole step is free and untouched, or end.
func firstInEmptyStep(page, end uint32) uint32 {
	for page < end && stepOf(page).zero != stepPages {
		page += stepPages - page%stepPages
	}
	return min(page, end)
}

// markTaken returns how many of the pages are new memory.
func markTaken(first, end uint32) (fresh uintptr) {
	for i := first; i < end; i++ {
		if p := pageAt(i); p.state == pageDirty {
			p.state = pageReused
			stepOf(i).dirty--
		} else {
			stepOf(i).zero--
			fresh++
		}
	}
	heap.usedPages += uintptr(end - first)
	heap.dirtyPages -= uintptr(end-first) - fresh
	return fresh
}

// anyReused reports whether any of n pages had old contents when it was taken.
func anyReused(addr, n uintptr) bool {
	for i := range uint32(n) {
		if pageAt(pageIndex(addr)+i).state == pageReused {
			return true
		}
	}
	return false
}

func freePages(addr, n uintptr) {
	heap.lock.lock()
	putPages(pageIndex(addr), uint32(n), true)
	heap.lock.unlock()
}

// putPages frees pages that were written to, or else are as they were taken. The heap is locked.
func putPages(first, n uint32, written bool) {
	for i := first; i < first+n; i++ {
		if p := pageAt(i); written || p.state == pageReused {
			p.state = pageDirty
			stepOf(i).dirty++
			heap.dirtyPages++
		} else {
			stepOf(i).zero++
		}
	}
	heap.usedPages -= uintptr(n)
	heap.dirtyTop = max(heap.dirtyTop, first+n)
	addExtent(first, n)
}

// Each processor takes pages for several small spans at once.
const (
	pageCacheSize = 16
	maxCachedSpan = pageCacheSize / 4
)

// allocatePages is like the function of that name, but seldom locks the heap.
func (pp *p) allocatePages(n uintptr, mayGrow bool) uintptr {
	if n > maxCachedSpan {
		return allocatePages(n, mayGrow)
	}
	if uintptr(pp.pages.count()) < n {
		pp.flushPages()
		// A whole number of spans, so that a run of one class leaves nothing to give back.
		pp.pages = takePages(uint32(n), uint32(pageCacheSize/n*n), mayGrow)
		if pp.pages == 0 {
			return 0
		}
	}

	first := pp.pages.first()
	pp.pages = pagesFrom(first+uint32(n), pp.pages.end())
	return pageAddress(first)
}

func (pp *p) flushPages() {
	if pp.pages.count() > 0 {
		heap.lock.lock()
		putPages(pp.pages.first(), pp.pages.count(), false)
		heap.lock.unlock()
	}
	pp.pages = 0
}
