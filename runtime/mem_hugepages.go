// Huge pages make a large heap much cheaper to fault in and to mark, but make untouched memory
// resident. So a step of the heap gets them only if the program filled the step before it.
//
// Whoever first touches one waits while the kernel clears it, so the monitor does that ahead of a
// growing heap. The wait is far longer if the kernel must compact memory, or a hypervisor supply it.
// Small pages are then the cheaper, and for a while the monitor faults those in instead.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
)

const (
	// Earlier objects say less about whether the program will fill a run of over maxSmallRun
	// pages, and nothing about one of over maxHugeRun.
	maxSmallRun = stepPages / 4
	maxHugeRun  = 16 * stepPages

	// slowHugeFault is about what the same memory costs in small pages.
	slowHugeFault = millisecond
	maxRestSteps  = 32
	maxStepsAhead = 4
)

var hugePages struct {
	lock    mutex
	seams   int    // places where the advice changes
	revisit uint32 // the page where restoreHugePages goes on

	// These only guide guesses, so it does no harm if threads race over them.
	fullSteps atomic.Uint32 // how many in a row the program has filled
	resting   atomic.Int32  // steps that are still to get small pages
	lastRest  atomic.Int32

	wanted   atomic.Uint32 // the first page of a step for the monitor to prepare, or 0
	prepared atomic.Uint64 // the pageRange that it last prepared
	wasUsed  atomic.Bool   // a step has been opened since its last chores
}

// wantsHugePages is false if the kernel's are far larger than a step. One is what a page of the page
// tables maps: 32 MB if pages have 16 KB, and 512 MB if they have 64 KB.
func wantsHugePages() bool {
	return debug.disablethp == 0 && osPageSize/wordSize*osPageSize == hugePageSize
}

// openStep chooses the pages of an empty step, when the given page of it has been taken.
// previous is a page of the step that was opened before.
func openStep(page, previous uint32) {
	if !isFillingSteps(previous) {
		return
	}
	h := &hugePages
	prepared := pageRange(h.prepared.Load())
	if !prepared.contains(page) {
		tryHugePage(page)
	}

	next := page/stepPages*stepPages + stepPages
	if !prepared.contains(next) && willNeedSteps(1) {
		h.wanted.Store(next)
		monitor.wake.signal()
	}
}

// openStepsForOne is openStep for a large object. Nothing is faulted in ahead, so the parts of it
// that the program leaves wholly alone still take no memory.
func openStepsForOne(page, end, previous uint32) {
	// What is in use includes the object, which may thus at most double a heap that is not small.
	n := uintptr(end - page)
	if n > min(max(heap.usedPages/2, 3*stepPages), maxHugeRun) {
		return
	}
	if isFillingSteps(previous) && tryHugePage(page) {
		for ; page/stepPages <= (end-1)/stepPages; page += stepPages {
			adviseStep(page, adviseHugePage)
		}
	}
}

// isFillingSteps notes that steps are being opened, and reports whether the last one was filled.
func isFillingSteps(previous uint32) bool {
	h := &hugePages
	h.wasUsed.Store(true)
	if !wantsHugePages() || !looksFull(previous) {
		h.fullSteps.Store(0)
		return false
	}
	h.fullSteps.Add(1)
	return true
}

// willNeedSteps guesses whether n new steps will be in use, after the open one, by the next cycle.
func willNeedSteps(n uintptr) bool {
	return heap.dirtyPages < stepPages && heap.allocated.Load()+n*heapStep+heapStep/2 < pacer.goal
}

// tryHugePage is faultHugePage, unless huge pages have lately been slow.
func tryHugePage(page uint32) (quick bool) {
	if hugePages.resting.Load() > 0 {
		hugePages.resting.Add(-1)
		adviseStep(page, adviseNoHugePage) // restoreHugePages will come to it
		return false
	}
	return faultHugePage(page)
}

// faultHugePage makes the huge page around a page resident, and reports whether that was quick.
func faultHugePage(page uint32) (quick bool) {
	h := &hugePages
	adviseStep(page, adviseHugePage)
	start := threadTime()
	touchWord(pageAddress(page)) // the page may be in use by now
	if threadTime()-start < slowHugeFault {
		h.lastRest.Store(h.lastRest.Load() / 2)
		return true
	}

	adviseStep(page, adviseNoHugePage)
	rest := min(max(2*h.lastRest.Load(), 2), maxRestSteps)
	h.lastRest.Store(rest)
	h.resting.Store(rest)
	return false
}

// prepareSteps is the monitor's answer to openStep. The longer the program has been filling steps,
// the more it prepares at once, so that little is wasted if the program stops.
func prepareSteps() {
	h := &hugePages
	first := h.wanted.Swap(0)
	if first == 0 {
		return
	}

	abandonPreparedSteps() // the heap may have gone on elsewhere
	steps := min(max(h.fullSteps.Load()/4, 1), maxStepsAhead)
	for n := uint32(1); n <= steps && willNeedSteps(uintptr(n)) && !world.stopping.Load(); n++ {
		page := first + (n-1)*stepPages
		if size := heap.size; uintptr(page) == size>>pageShift && !growHeap(1, size) {
			return
		}
		if uintptr(page) >= heap.size>>pageShift || stepOf(page).zero != stepPages {
			return
		}

		h.prepared.Store(uint64(pagesFrom(first, page+stepPages)))
		prepareStep(page)
	}
}

func prepareStep(first uint32) {
	const hugePagePages = hugePageSize >> pageShift
	page, end := first, first+stepPages
	for page < end && tryHugePage(page) {
		page += hugePagePages
	}

	// A change to the heap's mappings must wait for each call, so they are short. A kernel that
	// lacks the advice leaves the faults to the program.
	const piece = 32
	for ; page < end && !world.stopping.Load(); page += piece {
		syscall3(sysMadvise, pageAddress(page), piece<<pageShift, advisePopulate)
	}
}

// expirePreparedSteps is one of the monitor's chores.
func expirePreparedSteps() {
	if !hugePages.wasUsed.Load() {
		abandonPreparedSteps()
	}
	hugePages.wasUsed.Store(false)
}

// abandonPreparedSteps counts the steps that the heap has stopped short of as dirty, so that they
// are returned like any other spare memory. It runs on the system stack.
func abandonPreparedSteps() {
	prepared := pageRange(hugePages.prepared.Swap(0))
	heap.lock.lock()
	for first := prepared.first(); first < prepared.end(); first += stepPages {
		if s := stepOf(first); s.zero == stepPages {
			for i := range uint32(stepPages) {
				pageAt(first + i).state = pageDirty
			}
			s.zero, s.dirty = 0, stepPages
			heap.dirtyPages += stepPages
			heap.dirtyTop = max(heap.dirtyTop, first+stepPages)
		}
	}
	heap.lock.unlock()
}

// looksFull samples the step that a page is in, and reports whether most of what has been taken
// of it was written to. A page that was new then, and is still blank, counts as untouched.
func looksFull(page uint32) bool {
	const (
		samples  = 32
		maxBlank = 6                  // so huge pages add less than a quarter to what is resident
		stride   = 31 * minOSPageSize // odd, so that it does not keep meeting the starts of buffers
	)
	start := pageAddress(page/stepPages*stepPages + 1)
	blank, allowed := 0, maxBlank+int(stepOf(page).zero)*(samples-maxBlank)/stepPages
	for i := uintptr(0); i < samples && blank <= allowed; i++ {
		addr := start + i*stride
		if pageAt(pageIndex(addr)).state == pageZero && isBlank(addr, minOSPageSize) {
			blank++
		}
	}
	return blank <= allowed
}

func isBlank(start, size uintptr) bool {
	for addr := start; addr < start+size; addr += wordSize {
		if peekWord(addr) != 0 {
			return false
		}
	}
	return true
}

// peekWord reads a word of the heap. It gives 1 if the program has protected the page.
func peekWord(addr uintptr) uintptr

// touchWord writes to a word of the heap without changing it, unless the page is protected.
func touchWord(addr uintptr)

func probeFailed() uintptr

// skipFailedProbe reports whether a fault was in peekWord or touchWord, and if so makes that return.
func skipFailedProbe(context *signalContext) bool {
	fn := findFunc(context.pc)
	if fn == nil || fn.entry() != abi.FuncPCABIInternal(peekWord) && fn.entry() != abi.FuncPCABIInternal(touchWord) {
		return false
	}
	context.pc = abi.FuncPCABIInternal(probeFailed)
	return true
}

// adviseStep asks for huge pages in the step that a page is in, or takes that back.
func adviseStep(page, advice uint32) {
	// Each seam splits a mapping, and a process may have only about 65,000 of those.
	const maxSeams = 8192
	s := stepOf(page)
	if !wantsHugePages() || s.advice == advice {
		return
	}

	hugePages.lock.lock()
	seams := hugePages.seams - seamsAround(page, s.advice) + seamsAround(page, advice)
	if seams <= maxSeams {
		hugePages.seams, s.advice = seams, advice
		syscall3(sysMadvise, pageAddress(page/stepPages*stepPages), heapStep, uintptr(advice))
	}
	hugePages.lock.unlock()
}

// seamsAround counts the neighbours of a page's step that do not have the given advice.
func seamsAround(page, advice uint32) (n int) {
	for _, neighbour := range [...]uint32{page - stepPages, page + stepPages} {
		other := uint32(0)
		if uintptr(neighbour) < heap.size>>pageShift {
			other = stepOf(neighbour).advice
		}
		if other != advice {
			n++
		}
	}
	return n
}

// restoreHugePages looks at some of the steps that were denied huge pages, or lost them to a
// release, and gives them to those that are full. The monitor calls it.
func restoreHugePages() {
	pages, budget := uint32(heap.size>>pageShift), 64
	for left := pages / stepPages; left > 0 && budget > 0; left-- {
		page := (hugePages.revisit + stepPages) % pages
		hugePages.revisit = page
		if s := stepOf(page); s.advice != adviseNoHugePage || s.zero != 0 {
			continue
		}
		if budget--; looksFull(page) {
			adviseStep(page, adviseHugePage)
		}
	}
}
