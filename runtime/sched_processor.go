// Processors: the idle list, stopping the world, and GOMAXPROCS.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/cgroup"
	"unsafe"
)

const maxProcs = 1024

var (
	gomaxprocs int32 // changes only while the world is stopped
	allp       [maxProcs]*p
	allpCount  atomic.Int32 // those from gomaxprocs up are out of use
)

func everyP() []*p { return allp[:allpCount.Load()] }

func (mp *m) acquire(pp *p) {
	mp.p = pp
	storeRelease(&pp.m, mp)
	trace(processorStarts, nil, 0)
}

func (mp *m) release() *p {
	trace(processorStops, nil, 0)
	pp := mp.p
	mp.p, pp.m = nil, nil
	return pp
}

func (mp *m) tryAcquire() bool {
	sched.lock.lock()
	pp := takeIdleProcessor()
	sched.lock.unlock()
	if pp != nil {
		mp.acquire(pp)
	}
	return pp != nil
}

// abandonProcessor makes the thread's processor idle although it may have work.
func (mp *m) abandonProcessor() {
	sched.lock.lock()
	putIdleProcessor(mp.release())
	sched.lock.unlock()
	wakeIfNeeded()
}

// takeIdleProcessor and putIdleProcessor are called with sched.lock held.
func takeIdleProcessor() *p {
	pp := sched.idlePs
	if pp == nil || world.stopping.Load() {
		return nil
	}
	sched.idlePs = pp.next
	sched.idleCount.Add(-1)
	sched.active.bits().add(int(pp.id))
	pp.status = pOwned
	if sched.idleCount.Load() == gomaxprocs-1 {
		rouseMonitor()
	}
	stats.idleTime += nanotime() - pp.idleSince
	return pp
}

func putIdleProcessor(pp *p) {
	pp.m, pp.idleSince = nil, nanotime()
	storeRelease(&pp.status, pIdle) // a pause goes ahead on seeing this
	if pp.queue.empty() {
		sched.active.bits().remove(int(pp.id))
	}
	if pp.id < gomaxprocs {
		pp.next, sched.idlePs = sched.idlePs, pp
		sched.idleCount.Add(1)
	}
	if world.stopping.Load() {
		world.progress.signal()
	}
}

// retake makes pp idle if the given thread is still in a system call with it.
func retake(pp *p, syscaller uintptr) bool {
	sched.lock.lock()
	taken := atomic.Casuintptr(&pp.syscaller, syscaller, 0)
	if taken {
		trace(processorRetaken, nil, uintptr(unsafe.Pointer(pp)))
		putIdleProcessor(pp)
	}
	sched.lock.unlock()
	return taken
}

var world struct {
	stopping atomic.Bool // set by the one thread that owns the stop
	progress event       // a processor has stopped
	restarts uint32      // paused threads wait for this to change
	sleepers atomic.Int32
	began    int64
	cause    pauseCause
}

type pauseCause uint8

const (
	pauseForCollector pauseCause = iota
	pauseForOther
)

// tryStopWorld stops every other processor, unless another thread is doing the same or it takes
// longer than limit. It runs on the system stack, with a processor.
func tryStopWorld(cause pauseCause, limit int64) bool {
	sched.lock.lock()
	taken := world.stopping.Load()
	world.stopping.Store(true)
	sched.lock.unlock()
	if taken {
		return false
	}
	world.began, world.cause = nanotime(), cause
	trace(worldStops, nil, uintptr(cause))

	// Most goroutines reach a stack check within microseconds, which is cheaper than a signal.
	const patience = 10 * microsecond
	for waited := int64(0); !stopProcessors(waited > patience); waited = nanotime() - world.began {
		if waited > limit {
			postponePause()
			return false
		} else if waited < 3*patience && numCPU > 1 {
			procyield(10)
		} else {
			world.progress.waitFor(50 * microsecond)
		}
	}
	stats.stopping[cause].record(nanotime() - world.began)
	return true
}

// stopProcessors asks the running processors to stop, and reports whether there were none.
func stopProcessors(bySignal bool) bool {
	stopped, active := true, sched.active.bits()
	for id := active.next(0); id >= 0; id = active.next(id + 1) {
		pp := allp[id]
		if pp == getg().m.p || atomic.Load(&pp.status) != pOwned {
			continue
		}
		if syscaller := atomic.Loaduintptr(&pp.syscaller); syscaller == 0 || !retake(pp, syscaller) {
			requestPreemption(pp, bySignal)
			stopped = false
		}
	}
	return stopped
}

// startWorld ends the pause and returns its length.
func startWorld() int64 {
	length := nanotime() - world.began
	stats.pauses[world.cause].record(length)
	trace(worldStarts, nil, 0)
	sched.lock.lock()
	world.stopping.Store(false)
	atomic.Xadd(&world.restarts, 1)
	sched.lock.unlock()
	if world.sleepers.Load() > 0 {
		futexWake(&world.restarts, maxProcs)
	}
	wakeIfNeeded()
	return length
}

// pause waits, keeping the processor, while the world is stopped. If GOMAXPROCS has left that
// processor out, it waits for another.
func (mp *m) pause() {
	pp := mp.p
	sched.lock.lock()
	for world.stopping.Load() {
		restarts := world.restarts
		atomic.Store(&pp.status, pPaused)
		sched.lock.unlock()
		world.progress.signal()
		for spins := 0; atomic.Load(&world.restarts) == restarts; spins++ {
			if spins < 100 && gomaxprocs <= numCPU {
				procyield(10)
				continue
			}
			world.sleepers.Add(1)
			futexWait(&world.restarts, restarts, -1)
			world.sleepers.Add(-1)
		}
		sched.lock.lock()
	}
	pp.status = pOwned
	if pp.id < gomaxprocs {
		sched.lock.unlock()
		return
	}
	pp.shareQueue()
	putIdleProcessor(mp.release())
	sched.lock.unlock()
	if mp.spinning {
		mp.stopSpinning()
	}
	wakeIfNeeded()
	mp.sleep()
}

// shareQueue empties the queue of a processor that is going out of use. sched.lock is held.
func (pp *p) shareQueue() {
	if gp := pp.queue.takeFirst(); gp != nil {
		sched.runnable.push(gp)
	}
	for gp := pp.queue.take(); gp != nil; gp = pp.queue.take() {
		sched.runnable.push(gp)
	}
}

// withWorldStopped calls fn on the system stack while no other goroutine runs.
func withWorldStopped(fn func()) {
	for done := false; ; Gosched() {
		systemstack(func() {
			if done = tryStopWorld(pauseForOther, maxInt64); done {
				fn()
				startWorld()
			}
		})
		if done {
			return
		}
	}
}

// resizeProcessors is called at start-up or with the world stopped.
func resizeProcessors(n int32) {
	n = min(n, maxProcs)
	for id := allpCount.Load(); id < n; id++ {
		allp[id] = (*p)(allocateMetadata(unsafe.Sizeof(p{})))
		allp[id].id, allp[id].profileRate = id, MemProfileRate
		if writeBarrier.enabled {
			allp[id].marker.prepare()
		}
		allpCount.Add(1)
	}
	sched.lock.lock()
	now := nanotime()
	stats.capacity += int64(gomaxprocs) * (now - stats.resized)
	stats.resized = now
	for pp := sched.idlePs; pp != nil; pp = pp.next {
		stats.idleTime += now - pp.idleSince
	}
	gomaxprocs, sched.idlePs = n, nil
	sched.idleCount.Store(0)
	for id := allpCount.Load() - 1; id >= 0; id-- {
		pp := allp[id]
		if id >= n {
			pp.shareQueue()
		}
		if pp.status == pIdle {
			putIdleProcessor(pp)
		}
	}
	sched.lock.unlock()
}

var procsChoice struct {
	custom  bool // the program or its environment chose a number
	lock    mutex
	opened  bool
	limited bool
	cgroup  cgroup.CPU
}

func initialProcs() int32 {
	if n, ok := parseCount(getenv("GOMAXPROCS")); ok && n > 0 {
		procsChoice.custom = true
		return int32(min(n, maxProcs))
	}
	return defaultProcs(numCPU)
}

func defaultProcs(cpus int32) int32 {
	if debug.containermaxprocs != 0 {
		cpus = withinQuota(cpus)
	}
	return min(cpus, maxProcs)
}

// countProcsSettings is put off until the metrics are first read, to keep it out of start-up.
func countProcsSettings() {
	if !procsChoice.custom && debug.containermaxprocs == 0 && withinQuota(numCPU) < numCPU {
		containermaxprocs.IncNonDefault()
	}
	if !procsChoice.custom && debug.updatemaxprocs == 0 {
		updatemaxprocs.IncNonDefault()
	}
}

// withinQuota lowers a number of CPUs to the cgroup's quota, rounded up and at least 2.
func withinQuota(cpus int32) int32 {
	if cpus <= 2 {
		return cpus
	}
	c := &procsChoice
	c.lock.lock()
	if !c.opened {
		scratch := unsafe.Slice((*byte)(allocateMetadata(cgroup.ScratchSize)), cgroup.ScratchSize)
		group, err := cgroup.OpenCPU(scratch)
		c.cgroup, c.opened, c.limited = group, true, err == nil
	}
	c.lock.unlock()
	if !c.limited {
		return cpus
	}
	quota, ok, err := cgroup.ReadCPULimit(c.cgroup)
	if err != nil || !ok || quota >= float64(cpus) {
		return cpus
	}
	whole := int32(quota)
	if float64(whole) < quota {
		whole++
	}
	return max(whole, 2)
}

//go:linkname cgroup_throw internal/runtime/cgroup.throw
func cgroup_throw(s string) { throw(s) }

func setProcs(n int32) {
	if n != gomaxprocs {
		withWorldStopped(func() {
			resizeProcessors(n)
			trace(processorsChange, nil, 0)
		})
		mcall(yield) // our own processor may be out of use now
	}
}

// GOMAXPROCS sets the number of threads that may run Go code at once, and returns the previous
// number. If n is less than 1 it changes nothing.
func GOMAXPROCS(n int) int {
	previous := int(gomaxprocs)
	if n > 0 {
		procsChoice.custom = true
		setProcs(int32(min(n, maxProcs)))
	}
	return previous
}

// SetDefaultGOMAXPROCS makes GOMAXPROCS follow the CPU affinity and the cgroup's quota again.
func SetDefaultGOMAXPROCS() {
	procsChoice.custom = false
	followDefaultProcs()
}

func followDefaultProcs() {
	if !procsChoice.custom {
		setProcs(defaultProcs(countCPUs()))
	}
}

// NumCPU returns the number of CPUs that the process could use when it started.
func NumCPU() int { return int(numCPU) }
