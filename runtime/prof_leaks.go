// The goroutine leak profile. A goroutine has leaked if it waits on channels or locks that nothing
// which can still run is able to reach.
//
// When a cycle's marking ends, the heap is marked again in the same pause, from the goroutines that
// are not waiting so. Each waiter whose object is reached then adds its stack, until none does.

package runtime

import (
	"internal/profilerecord"
	"unsafe"
)

const leakColor = 8

var leaks struct {
	search func() // if not nil, the next cycle calls it
	count  int
}

func searchForLeaks() {
	k := &getg().m.p.marker
	k.color = leakColor
	listRoots()
	k.finish()
	for gp := nextG(nil); gp != nil; gp = nextG(gp) {
		gp.leaked = true
	}

	for progress := true; progress; {
		progress, leaks.count = false, 0
		for gp := nextG(nil); gp != nil; gp = nextG(gp) {
			if gp.leaked && mayRunAgain(gp) {
				gp.leaked, progress = false, true
				k.scanGoroutine(gp)
				k.finish()
			}
			if gp.leaked {
				leaks.count++
			}
		}
	}

	// A server's main function often ends in an empty select. That is no leak, though it wakes nobody.
	if first := everyG()[0]; first.goid == 1 && first.leaked && first.waitreason == waitEmptySelect {
		first.leaked = false
		leaks.count--
	}
	leaks.search = nil
}

func mayRunAgain(gp *g) bool {
	if gp.status() != gWaiting || gp.system {
		return true
	}
	switch gp.waitreason {
	case waitNilReceive, waitNilSend, waitEmptySelect:
		return false
	case waitChanReceive, waitChanSend, waitSelect:
		for w := gp.waiting; w != nil; w = w.nextOfG {
			if reachedByLeakSearch(w.channel) {
				return true
			}
		}
		return false
	case waitMutex, waitRLock, waitRWLock, waitGroup, waitCond:
		return reachedByLeakSearch(gp.sudog.elem)
	}
	return true
}

func reachedByLeakSearch(addr uintptr) bool {
	s, _ := findObject(addr)
	return s == nil || *s.mark(s.slotOf(addr))&leakColor != 0
}

//go:linkname pprof_goroutineLeakGC runtime/pprof.runtime_goroutineLeakGC
func pprof_goroutineLeakGC() {
	leaks.search = searchForLeaks
	GC()
}

//go:linkname pprof_goroutineLeakCount runtime/pprof.runtime_goroutineleakcount
func pprof_goroutineLeakCount() int { return leaks.count }

//go:linkname pprof_goroutineLeakProfileWithLabels
func pprof_goroutineLeakProfileWithLabels(dst []profilerecord.StackRecord, dstLabels []unsafe.Pointer) (int, bool) {
	if leaks.count > len(dst) {
		return leaks.count, false
	}
	records, labels := goroutineRecords(func(gp *g) bool { return gp.leaked })
	copy(dstLabels, labels)
	return deliver(dst, records, unchanged)
}
