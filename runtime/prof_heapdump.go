// debug.WriteHeapDump, in the format that go.dev/wiki/heapdump15-through-heapdump17 describes: a
// series of records, each a tag and then varints and byte strings.

package runtime

import (
	"internal/abi"
	"unsafe"
)

const (
	dumpEnd             = 0
	dumpObject          = 1
	dumpOtherRoot       = 2
	dumpType            = 3
	dumpGoroutine       = 4
	dumpFrame           = 5
	dumpParameters      = 6
	dumpFinalizer       = 7
	dumpItab            = 8
	dumpThread          = 9
	dumpMemStats        = 10
	dumpQueuedFinalizer = 11
	dumpData            = 12
	dumpBSS             = 13
	dumpDefer           = 14
	dumpPanic           = 15
	dumpProfileBucket   = 16
	dumpProfileSample   = 17
)

// A heapDump is written with the world stopped, and allocates nothing.
type heapDump struct {
	fd     uintptr
	stats  MemStats
	len    int
	buffer [32 << 10]byte
}

//go:linkname debug_WriteHeapDump runtime/debug.WriteHeapDump
func debug_WriteHeapDump(fd uintptr) {
	d := new(heapDump)
	d.fd = fd
	withWorldStopped(func() {
		d.stats.read()
		d.raw("go1.7 heap dump\n")
		d.numbers(dumpParameters, 0, wordSize, heap.base, heap.base+heap.size) // 0 for little-endian
		d.text(GOARCH)
		d.text(buildVersion)
		d.numbers(uintptr(numCPU))

		d.itabs()
		d.spans()
		for gp := nextG(nil); gp != nil; gp = nextG(gp) {
			d.goroutine(gp)
		}
		for mp := threads.all; mp != nil; mp = mp.nextAll {
			d.numbers(dumpThread, uintptr(unsafe.Pointer(mp)), uintptr(mp.id), uintptr(mp.procid))
		}
		d.roots()
		d.memStats()
		d.profile()
		d.numbers(dumpEnd)
		d.flush()
	})
}

func (d *heapDump) flush() {
	writeAll(d.fd, d.buffer[:d.len])
	d.len = 0
}

func (d *heapDump) raw(s string) {
	for s != "" {
		n := copy(d.buffer[d.len:], s)
		d.len += n
		if s = s[n:]; s != "" {
			d.flush()
		}
	}
}

func (d *heapDump) numbers(values ...uintptr) {
	for _, value := range values {
		var digits [maxVarintSize]byte
		d.raw(viewAsString(appendVarints(digits[:0], uint64(value))))
	}
}

func (d *heapDump) text(s string) {
	d.numbers(uintptr(len(s)))
	d.raw(s)
}

func (d *heapDump) memory(addr, size uintptr) { d.text(unsafe.String(byteAt(addr), size)) }

// pointers lists the offsets below size that hold pointers.
func (d *heapDump) pointers(size uintptr, holdsPointer func(offset uintptr) bool) {
	const pointerField, endOfFields = 1, 0
	for offset := uintptr(0); offset < size; offset += wordSize {
		if holdsPointer(offset) {
			d.numbers(pointerField, offset)
		}
	}
	d.numbers(endOfFields)
}

func flagOf(b bool) uintptr {
	if b {
		return 1
	}
	return 0
}

func (d *heapDump) itabs() {
	eachItab(func(tab *abi.ITab) {
		t := tab.Type
		d.numbers(dumpType, addressOf(t), t.Size_)
		d.text(typeString(t))
		d.numbers(flagOf(!t.IsDirectIface() || t.Pointers()))
		d.numbers(dumpItab, addressOf(tab), addressOf(t))
	})
}

func (d *heapDump) spans() {
	for addr := heap.base; inHeap(addr); addr += pageSize {
		s := *spanEntry(addr)
		if s == nil || s.base != addr {
			continue
		}
		for slot := range uintptr(s.slots) {
			if s.inUse(slot) && (s.swept == gc.finished || *s.mark(slot)&gc.color != 0) {
				object := s.base + slot*s.slotSize
				d.numbers(dumpObject, object)
				d.memory(object, s.slotSize)
				d.pointers(s.slotSize*min(s.scanTag, 1), func(offset uintptr) bool { return s.holdsPointer(object, offset) })
			}
		}
		for sp := s.specials; sp != nil; sp = sp.next {
			d.special(sp, dumpFinalizer)
		}
	}
}

// special leaves a finalizer's two types as 0, since they are not kept.
func (d *heapDump) special(sp *special, finalizerTag uintptr) {
	switch sp.kind {
	case specialFinalizer:
		d.numbers(finalizerTag, sp.addr, sp.fn, *wordAt(sp.fn), 0, 0)
	case specialCleanup:
		d.otherRoot("cleanup", sp.fn)
	case specialWeak:
		d.otherRoot("weak handle", sp.data)
	}
}

func (d *heapDump) otherRoot(description string, target uintptr) {
	d.numbers(dumpOtherRoot)
	d.text(description)
	d.numbers(target)
}

func (d *heapDump) goroutine(gp *g) {
	var f frame
	f.startAt(gp)
	self, reason := uintptr(unsafe.Pointer(gp)), ""
	if gp.status() == gWaiting {
		reason = waitReasonText[gp.waitreason]
	}
	d.numbers(dumpGoroutine, self, f.sp, uintptr(gp.goid), gp.gopc, uintptr(gp.status()), flagOf(gp.system), 0, uintptr(gp.waitsince))
	d.text(reason)
	d.numbers(gp.sched.ctxt, uintptr(unsafe.Pointer(gp.m)), addressOf(gp._defer), addressOf(gp._panic))
	d.frames(&f)

	for call := gp._defer; call != nil; call = call.link {
		closure, code := *wordAt(addressOf(&call.fn)), uintptr(0)
		if closure != 0 {
			code = *wordAt(closure)
		}
		d.numbers(dumpDefer, addressOf(call), self, call.sp, 0, closure, code, addressOf(call.link))
	}
	for p := gp._panic; p != nil; p = p.link {
		value := efaceOf(&p.arg)
		d.numbers(dumpPanic, addressOf(p), self, addressOf(value._type), uintptr(value.data), 0, addressOf(p.link))
	}
}

// frames counts a function's arguments as part of its caller's frame, which is where they are.
func (d *heapDump) frames(f *frame) {
	var calleeArgs bitvector
	for depth, calleeSP := uintptr(0), uintptr(0); f.fn != nil; depth++ {
		d.numbers(dumpFrame, f.sp, depth, calleeSP)
		d.memory(f.sp, f.fp-f.sp)
		d.numbers(f.fn.entry(), f.pc, f.pc)
		d.text(f.fn.name())

		var locals, args bitvector
		var objects []stackObjectRecord
		unmapped := interrupts(f.callee) || interrupts(f.fn.funcID)
		if !unmapped {
			locals, args, objects = f.pointerMaps()
		}
		d.pointers(f.varp()-f.sp, func(offset uintptr) bool {
			addr := f.sp + offset
			found := unmapped || calleeArgs.covers(f.sp+linkSize, addr) || locals.covers(f.varp()-uintptr(locals.n)*wordSize, addr)
			for i := range objects {
				found = found || objects[i].mask().covers(f.objectAddress(&objects[i]), addr)
			}
			return found
		})

		calleeArgs, calleeSP = args, f.sp
		f.next()
	}
}

// covers reports whether v, for memory that begins at start, has a pointer at addr.
func (v bitvector) covers(start, addr uintptr) bool {
	word := (addr - start) / wordSize
	return word < uintptr(v.n) && maskBit(v.bits, word) != 0
}

func (d *heapDump) roots() {
	prepareGlobalMasks()
	segment := func(tag, start, end, mask uintptr) {
		d.numbers(tag, start)
		d.memory(start, end-start)
		d.pointers(end-start, func(offset uintptr) bool { return maskBit(mask, offset/wordSize) != 0 })
	}
	md := &firstmoduledata
	segment(dumpData, md.data, md.edata, roots.dataMask)
	segment(dumpBSS, md.bss, md.ebss, roots.bssMask)

	for _, queue := range [...]*callQueue{&finalizers, &cleanups} {
		for sp := queue.head; sp != nil; sp = sp.next {
			d.special(sp, dumpQueuedFinalizer)
		}
	}
}

func (d *heapDump) memStats() {
	// The format has the fields in their order, as far as the pauses.
	const words = unsafe.Offsetof(d.stats.PauseEnd) / wordSize
	d.numbers(dumpMemStats)
	d.numbers((*[words]uintptr)(unsafe.Pointer(&d.stats))[:]...)
	d.numbers(uintptr(d.stats.NumGC))
}

func (d *heapDump) profile() {
	for b := profiles.lists[heapProfile]; b != nil; b = b.next {
		d.numbers(dumpProfileBucket, uintptr(unsafe.Pointer(b)), b.size, b.depth)
		for _, pc := range b.stack() {
			c := callReturningTo(pc)
			file, line := c.fn.fileLine(c.pc)
			d.text(c.name())
			d.text(file)
			d.numbers(uintptr(line))
		}
		d.numbers(uintptr(b.allocs.Load()), uintptr(b.frees.Load()))
	}

	for i := range specials.spans.len {
		for sp := (*span)(pointerTo(*specials.spans.at(i))).specials; sp != nil; sp = sp.next {
			if sp.kind == specialProfile {
				d.numbers(dumpProfileSample, sp.addr, uintptr(sp.id))
			}
		}
	}
}
