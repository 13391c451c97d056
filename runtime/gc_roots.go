// The roots: global variables, finalizers and the like, and goroutine stacks.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// The roots are cut into numbered jobs, which markers claim in turn.
const (
	globalsPerJob    = 64 << 10
	spansPerJob      = 128
	goroutinesPerJob = 32
)

var roots struct {
	next atomic.Uintptr
	// The job after the last of each kind.
	dataEnd, bssEnd, specialsEnd, end uintptr

	spans, goroutines uintptr // how many there were when marking began
	dataMask, bssMask uintptr
}

func globalBytes() uintptr {
	md := &firstmoduledata
	return md.edata - md.data + md.ebss - md.bss
}

// prepareGlobalMasks need not have the world stopped. Threads that race build equal masks.
func prepareGlobalMasks() {
	if md := &firstmoduledata; atomic.Loaduintptr(&roots.bssMask) == 0 {
		roots.dataMask = runMaskProgram(md.gcdata, md.edata-md.data)
		atomic.Storeuintptr(&roots.bssMask, runMaskProgram(md.gcbss, md.ebss-md.bss))
	}
}

// listRoots is called with the world stopped.
func listRoots() {
	jobs := func(n, perJob uintptr) uintptr { return (n + perJob - 1) / perJob }
	md := &firstmoduledata
	roots.spans, roots.goroutines = specials.spans.len, allglen
	roots.dataEnd = jobs(md.edata-md.data, globalsPerJob)
	roots.bssEnd = roots.dataEnd + jobs(md.ebss-md.bss, globalsPerJob)
	roots.specialsEnd = roots.bssEnd + jobs(roots.spans, spansPerJob)
	roots.end = roots.specialsEnd + jobs(roots.goroutines, goroutinesPerJob) + 1
	roots.next.Store(0)
}

func rootsRemain() bool { return roots.next.Load() < roots.end }

// claimRootJob passes over the jobs that have only dead goroutines.
func claimRootJob() uintptr {
	for {
		next := roots.next.Load()
		job, last := next, roots.end-1
		if roots.specialsEnd <= next && next < last {
			job = last
			if i := goroutinesInUse().next(int(next-roots.specialsEnd) * goroutinesPerJob); i >= 0 {
				job = min(roots.specialsEnd+uintptr(i)/goroutinesPerJob, last)
			}
		}
		if roots.next.CompareAndSwap(next, job+1) {
			return job
		}
	}
}

// scanRoot does one job, and reports whether there was one.
func (k *marker) scanRoot() bool {
	if !rootsRemain() {
		return false
	}
	md := &firstmoduledata
	switch job := claimRootJob(); {
	case job < roots.dataEnd:
		k.scanGlobals(md.data, md.edata, roots.dataMask, job)
	case job < roots.bssEnd:
		k.scanGlobals(md.bss, md.ebss, roots.bssMask, job-roots.dataEnd)
	case job < roots.specialsEnd:
		first := (job - roots.bssEnd) * spansPerJob
		for i := first; i < min(first+spansPerJob, roots.spans); i++ {
			k.scanSpecials((*span)(pointerTo(*specials.spans.at(i))))
		}
	case job < roots.end-1:
		first := (job - roots.specialsEnd) * goroutinesPerJob
		inUse := goroutinesInUse()
		batch := everyG()[first:min(first+goroutinesPerJob, roots.goroutines)]
		prefetchGoroutines(batch)
		for i, gp := range batch {
			if !inUse.has(int(first) + i) {
				continue // if it is reused in this cycle, newGoroutine stamps it
			}
			switch k.color {
			case verifyColor:
				k.scanGoroutine(gp)
			case leakColor: // the search chooses its goroutines
			default:
				k.claimGoroutine(gp)
			}
		}
	case job == roots.end-1:
		k.scanQueue(&finalizers)
		k.scanQueue(&cleanups)
	}
	return true
}

// prefetchGoroutines overlaps the cache misses of a batch. A blocked goroutine is seldom cached,
// and its scan would otherwise wait for each frame in turn.
func prefetchGoroutines(batch []*g) {
	const topBytes = 8 * cacheLine
	for _, gp := range batch {
		for offset := uintptr(0); offset < unsafe.Sizeof(g{}); offset += cacheLine {
			sys.Prefetch(uintptr(unsafe.Pointer(gp)) + offset)
		}
	}
	// A goroutine that is running has no use for this, but no address makes a prefetch fault.
	for _, gp := range batch {
		for addr, end := gp.sched.sp, min(gp.stack.hi, gp.sched.sp+topBytes); addr < end; addr += cacheLine {
			sys.Prefetch(addr)
		}
	}
}

func (k *marker) scanGlobals(start, end, mask, job uintptr) {
	from, to := job*globalsPerJob, min((job+1)*globalsPerJob, end-start)
	k.scanMasked(start, mask, from, to)
	k.scanned += to - from
}

// A goroutine's scanned field is twice the last cycle that scanned it, less one during the scan.
func scannedStamp() uint32 { return 2 * gc.started }

// claimGoroutine scans gp unless another thread has done so or is doing so.
func (k *marker) claimGoroutine(gp *g) {
	done := scannedStamp()
	if old := atomic.Load(&gp.scanned); old != done && old != done-1 && atomic.Cas(&gp.scanned, old, done-1) {
		shrinkStack(gp)
		k.scanGoroutine(gp)
		atomic.Store(&gp.scanned, done)
	}
}

// ensureScanned is called before gp runs during marking. Every goroutine was stopped when marking
// began and none runs until it has been scanned, so the stacks form one snapshot, need no write
// barrier, and are never interrupted to be scanned.
func ensureScanned(gp *g) {
	if atomic.Load(&gp.scanned) == scannedStamp() {
		return
	}
	k := &getg().m.p.marker
	k.claimGoroutine(gp)
	k.publish()
	for atomic.Load(&gp.scanned) != scannedStamp() {
		osyield()
	}
}

func (k *marker) scanGoroutine(gp *g) {
	if gp.status() == gDead {
		k.scanned += wordSize
		return
	}
	k.stack, k.stackObjects.len = gp.stack, 0
	for _, word := range [...]uintptr{
		gp.sched.ctxt, addressOf(gp._panic),
		uintptr(gp.labels), addressOf(gp.bubble), addressOf(gp.timer), addressOf(gp.coro),
		addressOf(gp.ancestors),
	} {
		k.visit(word)
	}
	// The compiler's maps do not cover defer records.
	for d := gp._defer; d != nil; d = d.link {
		k.visit(addressOf(d))
		k.visit(*wordAt(addressOf(&d.fn)))
	}
	if gp.registers != nil {
		start := uintptr(unsafe.Pointer(gp.registers))
		k.guessPointers(start, start+unsafe.Sizeof(registers{}))
	}

	var f frame
	f.startAt(gp)
	used := gp.stack.hi - f.sp
	for ; f.fn != nil; f.next() {
		k.scanFrame(&f)
	}
	f.checkComplete(gp)
	k.scanStackObjects()

	k.scanned += used
	k.stackBytes += used
	k.stacks++
}

// visit takes a word from the stack being scanned.
func (k *marker) visit(word uintptr) {
	if k.stack.contains(word) {
		k.stackPointers.push(word)
	} else if inHeap(word) {
		k.shade(word)
	}
}

func (k *marker) visitMasked(addr uintptr, mask bitvector) {
	for i := uintptr(0); i < uintptr(mask.n); i += 8 {
		for bits := mask.byteAt(i); bits != 0; bits &= bits - 1 {
			k.visit(*wordAt(addr + (i+lowestBit(bits))*wordSize))
		}
	}
}

// guessPointers visits every word of memory that has no map. Stale words in it may name objects
// that were rightly left unmarked, so the verifier passes over it.
func (k *marker) guessPointers(start, end uintptr) {
	for addr := start; addr < end && k.color != verifyColor; addr += wordSize {
		k.visit(*wordAt(addr))
	}
}

func (k *marker) scanFrame(f *frame) {
	if interrupts(f.fn.funcID) {
		k.guessPointers(f.sp, f.fp) // it may hold its caller's registers
		return
	}
	if interrupts(f.callee) {
		k.guessPointers(f.sp, f.argp()+uintptr(max(f.fn.args, 0))) // it stopped between calls
		return
	}
	locals, args, objects := f.pointerMaps()
	k.visitMasked(f.varp()-uintptr(locals.n)*wordSize, locals)
	k.visitMasked(f.argp(), args)
	for i := range objects {
		if addr := f.objectAddress(&objects[i]); addr >= f.sp {
			k.stackObjects.push(addr)
			k.stackObjects.push(addressOf(&objects[i]))
		}
	}
}

// scanStackObjects scans those variables whose address was taken that the stack still points to.
// The list holds an address and a record for each, in order of address.
func (k *marker) scanStackObjects() {
	objects := &k.stackObjects
	for k.stackPointers.len > 0 {
		addr := k.stackPointers.pop()
		below, above := uintptr(0), objects.len/2
		for below < above {
			if middle := (below + above) / 2; *objects.at(2 * middle) <= addr {
				below = middle + 1
			} else {
				above = middle
			}
		}
		if below == 0 {
			continue
		}
		start, entry := *objects.at(2*below - 2), objects.at(2*below-1)
		if record := (*stackObjectRecord)(pointerTo(*entry)); record != nil && addr < start+uintptr(record.size) {
			*entry = 0
			k.visitMasked(start, record.mask())
		}
	}
}
