// The collector's cycle: a pause to begin, concurrent marking, a pause to end, and lazy sweeping.
//
// There are no collector goroutines. Slices of the work are done by idle processors, by busy ones
// as they pass through the scheduler, and by goroutines that allocate faster than those can mark.
// A small heap is marked entirely within the first pause, which wakes no thread at all.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

var gc struct {
	// These change only while the world is stopped.
	started, finished uint32 // cycles
	color             uint8  // the mark of the current or last cycle: 1 and 2 in turn
	began, lastEnd    int64
	pauseTime         int64 // in this cycle

	busy       bool // marking or sweeping
	forced     bool
	background atomic.Int64   // time that this cycle has taken from the scheduler
	bySchedule atomic.Uintptr // bytes scanned in that time
	whileIdle  atomic.Uintptr // and by idle processors alone

	postponements uint8 // pauses called off since the last one that began or ended a cycle
	retryAt       int64

	waitLock mutex
	waiters  gQueue // in GC, for marking to end

	poolCleanup func()
	caches      []unsafe.Pointer // pointers to clear at the start of each cycle
}

const (
	markSliceBytes = 128 << 10
	// pauseBudget is how long a pause may go on marking in the hope of finishing the cycle.
	pauseBudget = 250 * microsecond
)

// A markingKind says whose time the collector is using.
type markingKind uintptr

const (
	markingAssist markingKind = iota
	markingDedicated
	markingIdle
	markingKinds
)

// startCollection begins a cycle if none is running, and then resumes gp. It is called by mcall.
func startCollection(gp *g) {
	trace(goroutinePreempted, gp, 0)
	stopRunning(gp)
	prepareGlobalMasks()
	ensureMonitor()

	trace(markingBegins, nil, uintptr(markingDedicated))
	cycle := gc.started
	paused := !gc.busy && tryPause()
	if paused {
		if cycle == gc.started && !gc.busy {
			trace(cycleBegins, gp, 0)
			beginMarking()
			if pacer.fitsInPause() && markInPause() {
				endMarking()
			}
		}
		resumeAfterPause()
	}
	trace(markingEnds, nil, 0)

	if !paused && world.stopping.Load() {
		runqput(getg().m.p, gp, true)
		schedule()
	}
	execute(gp)
}

// tryPause stops the world for the collector. A thread can take milliseconds to stop, as when the
// kernel is finding it a huge page. While a large heap has room, the others are not kept waiting.
func tryPause() bool {
	const largeScan, maxPostponements = 8 << 20, 8
	pp, limit := getg().m.p, int64(maxInt64)
	hasRoom := heap.allocated.Load() < pacer.goal+pacer.goal/32
	if hasRoom && pacer.scanned > largeScan && gc.postponements < maxPostponements && !gc.forced {
		if !pp.wasAwaited && nanotime() < gc.retryAt {
			return false
		}
		limit = pauseBudget
	}
	pp.wasAwaited = false
	return tryStopWorld(pauseForCollector, limit)
}

// postponePause calls a stop off. Whoever it waited for may try next, or anyone after a while.
func postponePause() {
	for _, pp := range everyP() {
		pp.wasAwaited = pp != getg().m.p && atomic.Load(&pp.status) == pOwned
	}
	gc.retryAt = nanotime() + pauseBudget<<gc.postponements
	gc.postponements++
	stats.recordPause(nanotime() - world.began)
	startWorld()
}

func beginMarking() {
	gc.postponements = 0
	if gc.poolCleanup != nil {
		gc.poolCleanup()
	}
	for _, cache := range gc.caches {
		*(*uintptr)(cache) = 0
	}
	flushAllRuns()
	gc.started++
	gc.color = 1 + uint8(gc.started%2)
	gc.began, gc.pauseTime, gc.busy = world.began, 0, true
	gc.background.Store(0)
	gc.bySchedule.Store(0)
	gc.whileIdle.Store(0)
	work.marked.Store(0)
	work.scanned.Store(0)
	work.stackBytes.Store(0)
	work.stacks.Store(0)
	for _, pp := range everyP() {
		pp.marker.prepare()
	}
	listRoots()
	pacer.beginCycle()
	if debug.gctrace != 0 {
		cycleTrace.begin()
	}
	writeBarrier.enabled = true
}

func (k *marker) prepare() {
	if k.color = gc.color; k.top == nil {
		k.top = k.emptyChunk()
	}
}

// markInPause marks for a short while with the world stopped, and reports whether that finished it.
func markInPause() bool {
	k := &getg().m.p.marker
	for _, pp := range everyP() {
		k.shadeBuffer(&pp.barrier)
	}
	deadline, done := nanotime()+pauseBudget, false
	for !done && nanotime() < deadline {
		done = k.run(16 << 10)
	}
	k.publish()
	return done
}

// markSlice scans about budget bytes and returns how many it did. If it seems to have been the last
// of the work, it tries to end the cycle. It runs on the system stack.
func markSlice(budget uintptr, kind markingKind) (scanned uintptr) {
	trace(markingBegins, nil, uintptr(kind))
	pp, start := getg().m.p, nanotime()
	k := &pp.marker
	work.markers.Add(1)
	k.shadeBuffer(&pp.barrier)
	k.run(budget)
	scanned = k.scanned
	k.publish()

	spent := nanotime() - start
	stats.markTime[kind].Add(spent)
	if kind != markingAssist {
		gc.background.Add(spent)
		gc.bySchedule.Add(scanned)
	}
	if kind == markingIdle {
		gc.whileIdle.Add(scanned)
	}

	// In the pause no marker holds work, so what remains is exactly what is shared or buffered.
	if work.markers.Add(-1) == 0 && !markingNeedsHelp() && tryPause() {
		if markInPause() {
			endMarking()
		}
		resumeAfterPause()
	}
	trace(markingEnds, nil, 0)
	return scanned
}

func markingNeedsHelp() bool {
	return writeBarrier.enabled && (!work.chunks.empty() || !work.noted.empty() || rootsRemain())
}

func endMarking() {
	writeBarrier.enabled, gc.postponements = false, 0
	flushAllRuns()
	pacer.endCycle()
	if debug.gcverify != 0 {
		verifyHeap()
	}
	if leaks.search != nil {
		leaks.search()
	}
	gc.finished, gc.lastEnd = gc.started, nanotime()
	beginSweeping()
	stats.recordCycle()
	trace(cycleEnds, nil, 0)

	// Lazy sweeping would leave garbage readable until its span was next needed.
	for debug.clobberfree != 0 && sweepSome(sweepBatch) {
	}

	gc.waitLock.lock()
	for gp := gc.waiters.pop(); gp != nil; gp = gc.waiters.pop() {
		ready(gp)
	}
	gc.waitLock.unlock()
}

func resumeAfterPause() {
	length := nanotime() - world.began
	stats.recordPause(length)
	if debug.gctrace != 0 {
		cycleTrace.notePause(length)
	}
	startWorld()
}

// collectOnSchedule takes the collector's share of a busy processor: a quarter while marking.
func collectOnSchedule() {
	if !writeBarrier.enabled {
		sweepSome(8)
		return
	}
	start := nanotime()
	for now := start; now-start < timeSlice/4 && markingNeedsHelp() && !world.stopping.Load(); now = nanotime() {
		if gc.background.Load() >= (now-gc.began)*int64(gomaxprocs)/4 {
			return
		}
		markSlice(markSliceBytes, markingDedicated)
	}
	if writeBarrier.enabled && !markingNeedsHelp() && work.markers.Load() == 0 {
		markSlice(markSliceBytes, markingDedicated)
	}
}

// collectWhileIdle does a slice of the collector's work, and reports whether there was any.
func collectWhileIdle(mp *m) bool {
	if !writeBarrier.enabled {
		return sweepSome(64)
	}
	if !markingNeedsHelp() && work.markers.Load() > 0 {
		return false // they will wake us if they find some to share
	}
	if mp.spinning {
		mp.stopSpinning()
		wakeIfNeeded()
	}
	work.idleMarkers.Add(1)
	markSlice(markSliceBytes, markingIdle)
	work.idleMarkers.Add(-1)
	return true
}

// GC runs a whole collection, and returns when its garbage has been swept.
func GC() {
	// In Go's runtime other goroutines run meanwhile, and checks for leaked ones count on it.
	Gosched()
	// A cycle that is already marking may keep what became garbage after it began.
	target := gc.started + 1
	for int32(gc.finished-target) < 0 {
		awaitMarking()
		if int32(gc.started-target) < 0 {
			finishSweeping()
			gc.forced = true
			mcall(startCollection)
		}
	}
	finishSweeping()
	finalizers.giveTime()
	cleanups.giveTime()
	Gosched()
}

// awaitMarking waits for the end of the marking that is under way, if any.
func awaitMarking() {
	gc.waitLock.lock()
	if !writeBarrier.enabled {
		gc.waitLock.unlock()
		return
	}
	gc.waiters.push(getg())
	parkUnlocking(waitCollection, &gc.waitLock)
}

//go:linkname sync_registerPoolCleanup sync.runtime_registerPoolCleanup
func sync_registerPoolCleanup(cleanup func()) { gc.poolCleanup = cleanup }

//go:linkname bcache_registerCache crypto/internal/boring/bcache.registerCache
func bcache_registerCache(cache unsafe.Pointer) { gc.caches = append(gc.caches, cache) }
