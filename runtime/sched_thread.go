// Threads: making them, putting them to sleep, locking goroutines to them, and system calls.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const systemStackSize = 256 << 10

// signalStackSize leaves our handler its room below the kernel's frame, which holds every register.
func signalStackSize() uintptr { return 64<<10 + alignUp(auxValue(auxSignalFrameSize), osPageSize) }

var threads struct {
	lock    mutex // held across clone, so holding it keeps the set of threads still
	all     *m
	retired *m
	count   int32 // without those that C made
	limit   int32
	lastID  int64
}

func clone(flags uintptr, mp *m) int

// newSystemG makes a g for one of mp's fixed stacks.
func newSystemG(mp *m, size uintptr) *g {
	lo := mapMemory(0, size, 0)
	if lo == 0 {
		fatal("out of memory for a thread's stack")
	}
	stats.threadStacks.Add(int64(size))
	gp := (*g)(allocateMetadata(unsafe.Sizeof(g{})))
	gp.m, gp.stack = mp, stack{lo, lo + size}
	gp.stackguard0, gp.stackguard1 = lo+stackGuard, lo+stackGuard
	gp.systemSP = gp.stack.hi - 4*wordSize
	return gp
}

func registerFirstThread() {
	m0.self, m0.cheapState = &m0, bootstrapRand()
	m0.gsignal, m0.registers = newSystemG(&m0, signalStackSize()), newRegisters()
	threads.all, threads.count, threads.limit = &m0, 1, 10000
	sched.awake = 1
	sched.watchUntil.Store(maxInt64)
}

// newThread returns the record of a thread that has yet to be launched.
func newThread() *m {
	threads.lock.lock()
	mp := threads.retired
	if mp != nil && atomic.Load(&mp.alive) == 0 {
		threads.retired = mp.next
	} else {
		mp = (*m)(allocateMetadata(unsafe.Sizeof(m{})))
		mp.g0, mp.gsignal = newSystemG(mp, systemStackSize), newSystemG(mp, signalStackSize())
		mp.registers = newRegisters()
	}
	threads.lastID++
	mp.id = threads.lastID
	threads.lock.unlock()
	mp.tls, mp.self, mp.cheapState = mp.g0, mp, bootstrapRand()
	mp.pins, mp.preemptSent, mp.lockedExternal = 0, 0, 0
	return mp
}

// launch starts a thread. A thread that a goroutine has locked may be in a state that must not be
// inherited, such as another namespace, so it leaves the job to the monitor.
func launch(mp *m) {
	if self := getg().m; self.lockedExternal != 0 || self.cgo.foreign {
		requestLaunch(mp)
		return
	}
	if iscgo {
		launchPthread(mp)
		return
	}
	const flags = 0x100 | 0x200 | 0x400 | 0x800 | 0x10000 | 0x40000 | // share all that threads share
		0x80000 | 0x100000 | 0x200000 // set FS, store the id in procid, clear alive on exit
	threads.lock.lock()
	threads.count++
	checkThreadLimit()
	mp.alive, mp.nextAll = 1, threads.all
	mask := setSignalMask(allSignals) // until the child has a signal stack
	result := clone(flags, mp)
	for try := int64(1); result == -errAgain && try <= 20; try++ {
		sleepThread(try * millisecond)
		result = clone(flags, mp)
	}
	setSignalMask(mask)
	if result < 0 {
		print("runtime: failed to create new OS thread (have ", threads.count, " already; errno=", -result, ")\n")
		fatal("newosproc")
	}
	storeRelease(&threads.all, mp)
	mp.startSampleTimer()
	threads.lock.unlock()
}

func checkThreadLimit() {
	if threads.count > threads.limit {
		print("runtime: program exceeds ", threads.limit, "-thread limit\n")
		fatal("thread exhaustion")
	}
}

// exitThread ends the thread. The first one only sleeps, as its exit would look like the process's.
func exitThread() {
	mp := getg().m
	mp.abandonProcessor()
	sched.lock.lock()
	countAsleep()
	sched.lock.unlock()
	for mp == &m0 {
		mp.wake.wait()
	}

	threads.lock.lock()
	setSignalMask(allSignals)
	mp.stopSampleTimer()
	link := &threads.all
	for *link != mp {
		link = &(*link).nextAll
	}
	*link = mp.nextAll
	if !mp.cgo.foreign {
		threads.count--
	}
	mp.next, threads.retired = threads.retired, mp
	threads.lock.unlock()
	if iscgo {
		returnThreadToC(mp)
	}
	syscall3(sysExitThread, 0, 0, 0)
}

// sleep waits, without a processor, until the thread is given one.
func (mp *m) sleep() {
	sched.lock.lock()
	mp.next, sched.idleMs = sched.idleMs, mp
	mp.awaitProcessor()
}

// awaitProcessor is called with sched.lock held, and releases it.
func (mp *m) awaitProcessor() {
	countAsleep()
	sched.lock.unlock()
	mp.wake.wait()
	mp.acquire(mp.nextp)
}

// countAsleep notes that a thread is going to sleep. If it was the last, nothing can wake it.
func countAsleep() {
	// The monitor never counts as awake, but may be on its way to start a spinner.
	if sched.awake--; sched.awake > 0 || sched.spinners.Load() > 0 || crash.count.Load() > 0 {
		return
	}
	sched.lock.unlock()
	for gp := nextG(nil); gp != nil; gp = nextG(gp) {
		if !gp.system {
			fatal("all goroutines are asleep - deadlock!")
		}
	}
	fatal("no goroutines (main called runtime.Goexit) - deadlock!")
}

// LockOSThread wires the calling goroutine to its thread, which runs no other goroutine until
// UnlockOSThread has been called as many times. If the goroutine exits first, so does the thread.
func LockOSThread() {
	if monitor.started.Load() == 0 {
		systemstack(ensureMonitor)
	}
	mp := pin()
	mp.lockedExternal++
	mp.bind(getg())
	unpin(mp)
}

// UnlockOSThread undoes one call to LockOSThread, if there is one to undo.
func UnlockOSThread() {
	mp := pin()
	if mp.lockedExternal > 0 {
		mp.lockedExternal--
		mp.unbindIfUnlocked()
	}
	unpin(mp)
}

//go:nosplit
func (mp *m) bind(gp *g) { mp.lockedg, gp.lockedm = gp, mp }

//go:nosplit
func (mp *m) unbindIfUnlocked() {
	if mp.lockedInternal == 0 && mp.lockedExternal == 0 {
		mp.lockedg, mp.curg.lockedm = nil, nil
	}
}

// awaitLockedGoroutine sleeps until another thread finds mp's goroutine runnable.
func (mp *m) awaitLockedGoroutine() {
	if mp.p != nil {
		mp.abandonProcessor()
	}
	sched.lock.lock()
	mp.awaitProcessor()
}

// giveProcessorTo lets a locked thread run its goroutine, and waits for another processor.
func (mp *m) giveProcessorTo(other *m) {
	other.nextp = mp.release()
	sched.lock.lock()
	sched.awake++
	sched.lock.unlock()
	other.wake.signal()
	mp.sleep()
}

// entersyscall precedes a system call that may block. The thread keeps its processor, but the
// monitor or a stop of the world may take it. The stack must not move until exitsyscall.
//
//go:linkname entersyscall
//go:nosplit
func entersyscall() {
	gp := getg()
	gp.syscallsp, gp.syscallpc = sys.GetCallerSP(), sys.GetCallerPC()
	trace(syscallBegins, gp, 0)
	gp.offerProcessor()
}

//go:nosplit
//tuco:inline
func (gp *g) offerProcessor() {
	gp.setStatus(gSyscall)
	pp := gp.m.p
	pp.syscalls++
	storeRelease(&pp.syscaller, uintptr(unsafe.Pointer(gp.m))) // it lets others take over
}

//go:linkname exitsyscall
//go:nosplit
func exitsyscall() {
	gp := getg()
	if mp := gp.m; mp.p != nil && atomic.Casuintptr(&mp.p.syscaller, uintptr(unsafe.Pointer(mp)), 0) {
		trace(syscallEnds, gp, 0)
		gp.setStatus(gRunning)
		gp.syscallsp = 0
		return
	}
	mcall(returnWithoutProcessor)
}

func returnWithoutProcessor(gp *g) {
	mp := gp.m
	mp.p = nil
	sched.lock.lock()
	trace(syscallEndsLate, gp, 0)
	if pp := takeIdleProcessor(); pp != nil {
		sched.lock.unlock()
		mp.acquire(pp)
		pp.slices++
		execute(gp)
	}
	stopRunning(gp)
	sched.runnable.push(gp)
	if mp.lockedg != nil {
		mp.awaitProcessor()
		execute(gp)
	}
	sched.lock.unlock()
	mp.sleep()
	schedule()
}

// blockOn waits for e like a system call that is known to be long, for at most ns unless that is
// negative. It may return early.
//
//go:nosplit
func blockOn(e *event, ns int64) {
	entersyscall()
	systemstack(releaseInSyscall)
	e.waitFor(ns)
	exitsyscall()
}

func releaseInSyscall() {
	if mp := getg().m; retake(mp.p, uintptr(unsafe.Pointer(mp))) {
		wakeIfNeeded()
	}
}
