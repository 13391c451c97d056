// The heap, blocking, mutex and goroutine profiles. The first three count events by call stack.

package runtime

import (
	"internal/profilerecord"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const profileDepth = 128

type profileKind uint8

const (
	heapProfile profileKind = iota
	blockProfile
	mutexProfile
)

// A bucket counts the events of one kind at one stack, which follows it in memory.
type bucket struct {
	_                sys.NotInHeap
	nextInHash, next *bucket
	kind             profileKind
	size, depth      uintptr // size is that of the objects, in the heap profile

	// An object counts in allocs from the first time that it is swept, so that the profile shows
	// the heap as of the last cycle, and not the garbage made since.
	sampled, allocs, frees atomic.Int64
	events                 float64
	delay                  int64
}

func (b *bucket) stack() []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Add(unsafe.Pointer(b), unsafe.Sizeof(*b))), b.depth)
}

func (sp *special) bucket() *bucket { return (*bucket)(pointerTo(uintptr(sp.id))) }

var profiles struct {
	lock  mutex
	table *[1 << 14]*bucket
	lists [3]*bucket // by kind; they only grow, at the front
	bytes uintptr
}

// withBucket calls update, under the lock, on the bucket for the stack of its caller's caller.
func withBucket(kind profileKind, size uintptr, skip int, update func(*bucket)) {
	gp, pc, sp := getg(), sys.GetCallerPC(), sys.GetCallerSP()
	systemstack(func() {
		var f frame
		var buffer [profileDepth + maxAllocatorFrames]uintptr
		f.start(gp.stack, pc, sp, false)
		pcs := buffer[:f.collect(skip+1, buffer[:])]
		if kind == heapProfile {
			pcs = withoutAllocator(pcs)
		} else {
			pcs = pcs[:min(len(pcs), profileDepth)]
		}
		profiles.lock.lock()
		update(findBucket(kind, size, pcs))
		profiles.lock.unlock()
	})
}

// maxAllocatorFrames is the most that lie above a program's own, as when a map grows.
const maxAllocatorFrames = 16

// withoutAllocator leaves two of the runtime's frames on top of a stack, however many the path
// through the allocator took. Readers expect mallocgc and its caller there, and pprof hides them.
func withoutAllocator(pcs []uintptr) []uintptr {
	const kept = 2
	for i, pc := range pcs {
		if fn := findFunc(pc - 1); fn == nil || !inPackage(innermostCall(fn, pc-1).name(), "runtime.") {
			pcs = pcs[max(i-kept, 0):]
			break
		}
	}
	return pcs[:min(len(pcs), profileDepth+kept)]
}

func findBucket(kind profileKind, size uintptr, pcs []uintptr) *bucket {
	if profiles.table == nil {
		*wordAt(addressOf(&profiles.table)) = uintptr(allocateMetadata(unsafe.Sizeof(*profiles.table)))
		profiles.bytes += unsafe.Sizeof(*profiles.table)
	}
	key, bytes := unsafe.Pointer(unsafe.SliceData(pcs)), uintptr(len(pcs))*wordSize
	chain := &profiles.table[memhash(key, size, bytes)%uintptr(len(profiles.table))]
	for b := *chain; b != nil; b = b.nextInHash {
		if b.kind == kind && b.size == size && len(b.stack()) == len(pcs) &&
			memequal(unsafe.Pointer(unsafe.SliceData(b.stack())), key, bytes) {
			return b
		}
	}
	b := (*bucket)(allocateMetadata(unsafe.Sizeof(bucket{}) + bytes))
	b.kind, b.size, b.depth = kind, size, uintptr(len(pcs))
	copy(b.stack(), pcs)
	b.nextInHash, b.next = *chain, profiles.lists[kind]
	*chain = b
	storeRelease(&profiles.lists[kind], b)
	profiles.bytes += unsafe.Sizeof(bucket{}) + bytes
	return b
}

// MemProfileRate is the average number of bytes allocated between samples of the heap profile.
// 1 samples every object and 0 none. Set it once, early.
var MemProfileRate = 512 * 1024

// The linker sets disableMemoryProfiling if the program cannot reach memProfileInternal.
var disableMemoryProfiling bool

// drawSampleDistance draws from the exponential distribution, so that each byte is equally likely
// to be sampled whatever the pattern of allocation.
func drawSampleDistance() int32 {
	if MemProfileRate == 1 {
		return 1
	}
	// -ln(u) for a uniform u = 2^-e * m, with a short series for ln(m).
	const ln2 = 0.6931471805599453
	u := cheaprand64() | 1
	e := sys.LeadingZeros64(u) + 1
	m := float64(u<<(e-1)>>11) / (1 << 52)
	z := (m - 1) / (m + 1)
	lnM := 2 * z * (1 + z*z*(1.0/3+z*z/5))
	return int32(min((float64(e)*ln2-lnM)*float64(MemProfileRate), 1<<31-2)) + 1
}

// limitForSampling shortens a run of n slots so that a sampled object always starts a run.
func (r *run) limitForSampling(n, size uintptr) (limited uintptr, sampled bool) {
	if r.untilSample == 0 {
		r.untilSample = drawSampleDistance()
	}
	if uintptr(r.untilSample) <= size {
		r.untilSample = 0
		return 1, true
	}
	if gc.started == 0 && heap.allocated.Load() < 1<<20 {
		n = 1 // programs set the rate early, and expect the very next allocation to obey it
	}
	if n*size >= uintptr(r.untilSample) {
		n = uintptr(r.untilSample-1) / size
	}
	r.untilSample -= int32(n * size)
	return n, false
}

// noticeProfileRate drops the runs that were planned for another rate, once no cycle is marking.
func noticeProfileRate() {
	if getg().m.p.profileRate != MemProfileRate {
		systemstack(func() {
			if pp := getg().m.p; !writeBarrier.enabled {
				pp.profileRate = MemProfileRate
				pp.flushRuns()
			}
		})
	}
}

func profileAllocation(object unsafe.Pointer, size uintptr) {
	if gp := getg(); gp != gp.m.curg {
		return
	}
	if size <= maxSmallSize {
		size = uintptr(slotSizes[sizeIndex(size)])
	}
	var id uint64
	withBucket(heapProfile, size, 1, func(b *bucket) {
		b.sampled.Add(1)
		id = uint64(uintptr(unsafe.Pointer(b)))
	})
	s, _ := findObject(uintptr(object))
	s.specialLock.lock()
	s.attach(specialProfile, uintptr(object), 0, 0, id)
	s.specialLock.unlock()
	KeepAlive(object)
}

var blockProfileRate, mutexProfileRate int64

// SetBlockProfileRate samples one blocking event for about every rate nanoseconds spent blocked.
// 1 samples them all, and 0 or less none.
func SetBlockProfileRate(rate int) { blockProfileRate = int64(max(rate, 0)) }

// SetMutexProfileFraction samples one in rate contentions on a mutex, or none if it is 0, and
// returns the previous rate. A negative rate changes nothing.
func SetMutexProfileFraction(rate int) int {
	previous := int(mutexProfileRate)
	if rate >= 0 {
		mutexProfileRate = int64(rate)
	}
	return previous
}

func blockProfileStart() int64 {
	if blockProfileRate == 0 {
		return 0
	}
	return nanotime()
}

// profileBlocking records a wait at its caller, or skip frames further out.
func profileBlocking(start int64, skip int) { recordBlocking(max(nanotime()-start, 1), skip+2) }

// recordBlocking samples a short wait in proportion to its length, and scales it up to match.
// With skip 1 it blames its caller.
//
//go:linkname recordBlocking runtime.blockevent
func recordBlocking(delay int64, skip int) {
	rate := blockProfileRate
	if rate == 0 || delay < rate && int64(cheaprand64()>>1)%rate > delay {
		return
	}
	withBucket(blockProfile, 0, skip-1, func(b *bucket) {
		b.events += max(float64(rate)/float64(delay), 1)
		b.delay += max(delay, rate)
	})
}

func profileContention(delay int64, skip int) {
	getg().m.p.mutexWait += delay
	if rate := mutexProfileRate; rate > 0 && cheaprand64()%uint64(rate) == 0 {
		withBucket(mutexProfile, 0, skip, func(b *bucket) {
			b.events += float64(rate)
			b.delay += delay * rate
		})
	}
}

//go:noinline
func memProfileInternal(includeFreed bool) (records []profilerecord.MemProfileRecord) {
	for b := profiles.lists[heapProfile]; b != nil; b = b.next {
		frees, allocs, size := b.frees.Load(), b.allocs.Load(), int64(b.size)
		if gc.finished == 0 {
			allocs = b.sampled.Load()
		}
		if includeFreed || allocs != frees {
			record := profilerecord.MemProfileRecord{AllocObjects: allocs, FreeObjects: frees, Stack: b.stack()}
			setObjectSize(&record, size)
			records = append(records, record)
		}
	}
	return records
}

func delayRecords(kind profileKind) (records []profilerecord.BlockProfileRecord) {
	for b := profiles.lists[kind]; b != nil; b = b.next {
		records = append(records, profilerecord.BlockProfileRecord{Count: max(int64(b.events), 1), Cycles: b.delay, Stack: b.stack()})
	}
	return records
}

// goroutineRecords describes the goroutines that are wanted.
func goroutineRecords(wanted func(*g) bool) (records []profilerecord.StackRecord, labels []unsafe.Pointer) {
	self, pc := getg(), sys.GetCallerPC()
	depth := self.depthOf(sys.GetCallerSP())
	withWorldStopped(func() {
		for gp := nextG(nil); gp != nil; gp = nextG(gp) {
			if !wanted(gp) {
				continue
			}
			var f frame
			var buffer [profileDepth]uintptr
			if f.startAt(gp); gp == self {
				f.start(gp.stack, pc, gp.stack.hi-depth, false)
			}
			pcs := append([]uintptr(nil), buffer[:f.collect(0, buffer[:])]...)
			records, labels = append(records, profilerecord.StackRecord{Stack: pcs}), append(labels, gp.labels)
		}
	})
	return records, labels
}

func isProgramGoroutine(gp *g) bool { return !gp.system }

// deliver follows the convention of the profile readers: it copies all the records or none.
func deliver[From, To any](dst []To, records []From, convert func(From) To) (n int, ok bool) {
	if len(records) > len(dst) {
		return len(records), false
	}
	for i, record := range records {
		dst[i] = convert(record)
	}
	return len(records), true
}

func unchanged[T any](record T) T { return record }

//go:linkname pprof_memProfileInternal
func pprof_memProfileInternal(dst []profilerecord.MemProfileRecord, includeFreed bool) (int, bool) {
	return deliver(dst, memProfileInternal(includeFreed), unchanged)
}

//go:linkname pprof_blockProfileInternal
func pprof_blockProfileInternal(dst []profilerecord.BlockProfileRecord) (int, bool) {
	return deliver(dst, delayRecords(blockProfile), unchanged)
}

//go:linkname pprof_mutexProfileInternal
func pprof_mutexProfileInternal(dst []profilerecord.BlockProfileRecord) (int, bool) {
	return deliver(dst, delayRecords(mutexProfile), unchanged)
}

// Threads are made by the scheduler, so there is no stack to blame for one.
//
//go:linkname pprof_threadCreateInternal
func pprof_threadCreateInternal(dst []profilerecord.StackRecord) (int, bool) {
	return deliver(dst, make([]profilerecord.StackRecord, threads.count), unchanged)
}

//go:linkname pprof_goroutineProfileWithLabels
func pprof_goroutineProfileWithLabels(dst []profilerecord.StackRecord, dstLabels []unsafe.Pointer) (int, bool) {
	if n := NumGoroutine(); n > len(dst) {
		return n, false
	}
	records, labels := goroutineRecords(isProgramGoroutine)
	copy(dstLabels, labels)
	return deliver(dst, records, unchanged)
}

// Our stacks list inlined calls already.
//
//go:linkname pprof_fpunwindExpand
func pprof_fpunwindExpand(dst, src []uintptr) int { return copy(dst, src) }

//go:linkname pprof_makeProfStack
func pprof_makeProfStack() []uintptr { return make([]uintptr, profileDepth+2) }

//go:linkname pprof_cyclesPerSecond runtime/pprof.runtime_cyclesPerSecond
func pprof_cyclesPerSecond() int64 { return second }

//go:linkname pprof_setLabels runtime/pprof.runtime_setProfLabel
func pprof_setLabels(labels unsafe.Pointer) { getg().labels = labels }

//go:linkname pprof_getLabels runtime/pprof.runtime_getProfLabel
func pprof_getLabels() unsafe.Pointer { return getg().labels }
