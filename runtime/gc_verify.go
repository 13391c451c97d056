// The heap verifier, for GODEBUG=gcverify=1. When marking ends it marks again, with the world
// stopped, and fails on any reachable object that the collector missed. Sweeping then overwrites
// the garbage, so that a use after free shows quickly. GODEBUG=clobberfree=1 does only that.

package runtime

const verifyColor = 4

func verifyHeap() {
	k := &getg().m.p.marker
	k.color = verifyColor
	listRoots()
	k.finish()

	spans := int32(0)
	for class := range centrals {
		for _, s := range [...]*span{centrals[class].partial, centrals[class].full} {
			for ; s != nil; s = s.next {
				s.verify(class)
				spans++
			}
		}
	}
	if spans != heap.spanCount.Load() {
		throw("gcverify: a span is in no list")
	}
}

// finish does all the work there is, for a second marking, whose counts do not matter.
func (k *marker) finish() {
	for !k.run(markSliceBytes) {
	}
	k.marked, k.scanned, k.stacks, k.stackBytes = 0, 0, 0, 0
}

// verifyFound checks the first n addresses that the second marking has found.
func (k *marker) verifyFound(n uintptr) {
	for _, addr := range k.found[:n] {
		if s := *spanEntry(addr); s != nil {
			verifyMarked(s, s.slotOf(addr), addr)
		}
	}
}

func verifyMarked(s *span, slot, addr uintptr) {
	// A pointer into a stack that has been freed or moved is harmless: nothing follows it.
	if slot < uintptr(s.slots) && *s.mark(slot)&gc.color == 0 {
		print("runtime: ", hex(addr), " points to slot ", slot, " of the span at ", hex(s.base), " (class ", s.class,
			", slot size ", s.slotSize, ", cursor ", s.cursor, ", mark ", *s.mark(slot), ")\n")
		throw("gcverify: a reachable object is not marked")
	}
}

func (s *span) inUse(slot uintptr) bool { return slot < uintptr(s.cursor) || *s.mark(slot) != 0 }

// verify checks a span's count of objects and its place in the page table.
func (s *span) verify(class int) {
	used := uint32(0)
	for slot := range uintptr(s.slots) {
		if s.inUse(slot) {
			used++
		}
	}
	last := s.base + uintptr(s.pages)<<pageShift - 1
	if used != s.used || int(s.class) != class || *spanEntry(s.base) != s || *spanEntry(last) != s {
		print("runtime: the span at ", hex(s.base), " of class ", s.class, " has ", used, " objects and counts ", s.used, "\n")
		throw("gcverify: a span is inconsistent")
	}
}

func poisonsFreeMemory() bool { return debug.gcverify|debug.clobberfree != 0 }

// poison fills memory with the pattern that Go's runtime uses, which is not a valid address.
func poison(start, size uintptr) {
	for addr := start; addr < start+size; addr += wordSize {
		*wordAt(addr) = 0xdeadbeefdeadbeef
	}
}

func (s *span) poisonGarbage() {
	size := s.slotSize
	if debug.clobberfree == 0 {
		size = min(size, pageSize) // the verifier's time is better spent on more cycles
	}
	for slot := range uintptr(s.slots) {
		if s.inUse(slot) && *s.mark(slot)&gc.color == 0 {
			poison(s.base+slot*s.slotSize, size)
		}
	}
}
