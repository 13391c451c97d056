// Huge pages make a large heap much cheaper to fault in and to mark, but make untouched memory
// resident. So a step of the heap gets them only if the program filled the step before it.

package runtime

// maxHugeRun is the longest run of pages that may open a step with huge pages. Earlier objects say
// little about whether the program will fill a larger one.
const maxHugeRun = stepPages / 4

var hugePages struct {
	lock    mutex
	seams   int    // places where the advice changes
	revisit uint32 // the page where restoreHugePages goes on
}

// looksFull samples the step that a page is in, and reports whether most of it was written to.
// A page that was new when it was taken, and is still blank, counts as untouched.
func looksFull(page uint32) bool {
	const (
		samples  = 32
		maxBlank = 6                  // so huge pages add less than a quarter to what is resident
		stride   = 31 * minOSPageSize // odd, so that it does not keep meeting the starts of buffers
	)
	start := pageAddress(page/stepPages*stepPages + 1)
	blank := 0
	for i := uintptr(0); i < samples && blank <= maxBlank; i++ {
		addr := start + i*stride
		if pageAt(pageIndex(addr)).state == pageZero && isBlank(addr, minOSPageSize) {
			blank++
		}
	}
	return blank <= maxBlank
}

func isBlank(start, size uintptr) bool {
	for addr := start; addr < start+size; addr += wordSize {
		if *wordAt(addr) != 0 {
			return false
		}
	}
	return true
}

// adviseStep asks for huge pages in the step that a page is in, or takes that back.
func adviseStep(page, advice uint32) {
	// Each seam splits a mapping, and a process may have only about 65,000 of those.
	const maxSeams = 8192
	s := stepOf(page)
	if debug.disablethp != 0 || s.advice == advice || s.advice == 0 && advice == adviseNoHugePage {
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

// restoreHugePages looks at some of the steps that lost their huge pages to a release, and gives
// them back to those that are full again. The monitor calls it.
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
