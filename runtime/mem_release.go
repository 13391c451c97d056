// Returning free pages to the system. The heap is not locked during the system call: the pages stay
// in their extent, and whoever takes one of them meanwhile waits for the call to end.

package runtime

// overheadBytes is the memory that the runtime holds outside the page heap.
func overheadBytes() uintptr {
	return metadata.mapped + tableBytes(mappedHeapBytes()) + uintptr(stats.threadStacks.Load())
}

func pagesOverGoal() uintptr {
	const slack = stepPages // or a small heap would keep trading the same pages
	goal := (pacer.goal + pacer.goal/10 + stackMemory.bytes.Load()) >> pageShift
	wanted := max(goal, heap.usedPages) + slack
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

// tradeHoles makes up for taking new memory while dirty pages lie in extents that are too short.
func tradeHoles(fresh uintptr) {
	overLimit := pagesOverLimit()
	if overLimit == 0 && heap.releasing.Load() != 0 {
		return // not worth waiting for
	}
	if n := max(min(fresh, pagesOverGoal()), overLimit); n > 0 {
		stats.releaseAssistTime.Add(releasePages(n))
	}
}

// releasePages returns about n dirty pages to the system, highest first, and says how long it took.
// It runs on the system stack.
func releasePages(n uintptr) (spent int64) {
	start := nanotime()
	for n > 0 {
		heap.lock.lock()
		if other := pageRange(heap.releasing.Load()); other != 0 {
			heap.lock.unlock()
			awaitRelease(other)
			continue
		}
		run := takeDirtyRun(uint32(min(n, stepPages)))
		if run == 0 {
			heap.lock.unlock()
			break
		}

		// An empty step goes whole, as huge pages make unused parts resident too. Nor has it any
		// use for its part of the largest table.
		held, empty := run, stepOf(run.first()).zero == stepPages
		if empty {
			first := run.first() / stepPages * stepPages
			held = pagesFrom(first, first+stepPages)
		}
		heap.releasing.Store(uint64(held))
		heap.lock.unlock()

		if stepOf(run.first()).advice == adviseHugePage {
			adviseStep(run.first(), adviseNoHugePage) // or the kernel would fill the hole in again
		}
		discardMemory(pageAddress(held.first()), uintptr(held.count())<<pageShift)
		if empty && osPageSize <= heapStep/shapesScale {
			discardMemory(shapeCell(pageAddress(held.first())), heapStep/shapesScale)
		}
		heap.releasing.Store(0)
		n -= min(uintptr(run.count()), n)
	}
	return nanotime() - start
}

func awaitRelease(pages pageRange) {
	for pageRange(heap.releasing.Load()) == pages {
		osyield()
	}
}

// takeDirtyRun marks as zero the highest run of about n dirty pages within one step, if there is
// one. The kernel's pages may be larger than ours, so it goes by groups. The heap is locked.
func takeDirtyRun(n uint32) pageRange {
	group := uint32(max(osPageSize>>pageShift, 1))
	dirtyBelow := func(end uint32) bool {
		for i := end - group; i < end; i++ {
			if pageAt(i).state != pageDirty {
				return false
			}
		}
		return true
	}

	end := uint32(alignUp(uintptr(heap.dirtyTop), uintptr(group)))
	for end > 0 && !dirtyBelow(end) {
		if end -= group; stepOf(end).dirty == 0 {
			end -= end % stepPages
		}
	}
	if end == 0 {
		heap.dirtyTop = 0
		return 0
	}

	first := end - group
	for end-first < n && first%stepPages != 0 && dirtyBelow(first) {
		first -= group
	}
	for i := first; i < end; i++ {
		pageAt(i).state = pageZero
	}
	stepOf(first).dirty -= uint16(end - first)
	stepOf(first).zero += uint16(end - first)
	heap.dirtyPages -= uintptr(end - first)
	heap.dirtyTop = first
	return pagesFrom(first, end)
}

// adviceWorks is set once MADV_DONTNEED has been seen to zero memory. Some emulators and sandboxes
// report success and do nothing.
var adviceWorks bool

// discardMemory gives up the memory behind a range, which then reads as zero.
func discardMemory(addr, size uintptr) {
	if !adviceWorks {
		*wordAt(addr) = 1
	}
	if syscall3(sysMadvise, addr, size, adviseDontNeed) == 0 && (adviceWorks || *wordAt(addr) == 0) {
		adviceWorks = true
		return
	}

	// It also fails if the memory is locked.
	if mapMemory(addr, size, mapFixed) == 0 {
		memclrNoHeapPointers(pointerTo(addr), size)
	}
}
