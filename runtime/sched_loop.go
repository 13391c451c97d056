// The scheduler's loop: choosing the next goroutine, and what a thread does when there is none.
//
// A thread that runs out of work spins: it tries to steal, and then sleeps. Whoever makes work
// wakes a thread only if none is spinning, and a spinner that finds work wakes the next. So a
// spinner must look at every queue once more after it stops counting as one.
//
// The algorithm is that of Go's scheduler, which Dmitry Vyukov designed.

package runtime

import "internal/runtime/atomic"

var sched struct {
	lock     mutex
	runnable gQueue // shared by all processors
	idlePs   *p
	idleMs   *m
	awake    int32 // threads that are not waiting for the scheduler to wake them

	active processorSet // those that are not idle, or went idle with work; changes under the lock

	idleCount atomic.Int32 // of processors
	spinners  atomic.Int32

	// One thread without a processor waits in the poller for I/O and the next timer.
	watching   atomic.Uint32
	watchUntil atomic.Int64
}

// fairnessPeriod is how many time slices pass between looks at work that has no processor.
const fairnessPeriod = 61

// schedule runs the next goroutine. It is called on an empty system stack and never returns.
func schedule() {
	mp := getg().m
	if mp.pins != 0 {
		throw("schedule: the thread is pinned")
	}
	for {
		if gp := mp.lockedg; gp != nil {
			mp.awaitLockedGoroutine()
			execute(gp)
		}
		gp := findRunnable(mp)
		if mp.spinning {
			mp.stopSpinning()
			wakeProcessor()
		}
		if gp.lockedm == nil {
			execute(gp)
		}
		mp.giveProcessorTo(gp.lockedm)
	}
}

// execute runs gp on this thread.
func execute(gp *g) {
	if writeBarrier.enabled {
		ensureScanned(gp)
	}
	trace(goroutineStarts, gp, 0)
	if gp.readySince != 0 {
		stats.latencies.record(nanotime() - gp.readySince)
		gp.readySince = 0
	}
	mp := getg().m
	if gp.registers != nil {
		mp.takeRegisters(gp)
	}
	mp.matchTiming(gp)
	gp.m = mp
	storeRelease(&mp.curg, gp)
	gp.setStatus(gRunning)
	gp.waitsince, gp.syscallsp = 0, 0
	gp.preempt = false
	gp.stackguard0 = gp.stack.lo + stackGuard
	gogo(gp)
}

// findRunnable returns a goroutine to run, sleeping until there is one.
func findRunnable(mp *m) *g {
	for {
		pp := mp.p
		if world.stopping.Load() || pp.id >= gomaxprocs {
			mp.pause()
			continue
		}
		if gc.busy {
			collectOnSchedule()
		}
		if monitor.choresDue.Load() {
			monitor.choresDue.Store(false)
			startSystemGoroutine(runChores)
		}
		runDueTimers(timerQueues[pp.id])
		if gomaxprocs < allpCount.Load() {
			runTimersFrom(int(gomaxprocs), true) // they have no processor of their own any more
		}
		if gp := pp.queue.takeFirst(); gp != nil {
			return gp
		}
		if gp := findInQueues(mp); gp != nil {
			pp.slices++
			return gp
		}
		if !pp.queue.empty() || gc.busy && collectWhileIdle(mp) {
			continue
		}
		idle(mp)
	}
}

func findInQueues(mp *m) *g {
	pp := mp.p
	if pp.slices%fairnessPeriod == 0 {
		runTimersFrom(0, false)
		if gp := pp.takeShared(0); gp != nil {
			return gp
		}
	}
	if gp := pp.queue.take(); gp != nil {
		return gp
	}
	if gp := pp.takeShared(runQueueSize / 2); gp != nil {
		return gp
	}
	if poller.waiters.Load() > 0 && sched.watching.Load() == 0 {
		if ready := poll(0); ready.size > 0 {
			return pp.adopt(&ready)
		}
	}
	return steal(mp)
}

// adopt returns the first goroutine of batch and queues the rest.
func (pp *p) adopt(batch *gQueue) *g {
	first := batch.pop()
	if batch.size > 0 {
		for batch.size > 0 {
			runqput(pp, batch.pop(), false)
		}
		wakeProcessor()
	}
	return first
}

// steal takes work from other processors, unless enough threads are trying already.
func steal(mp *m) *g {
	if !mp.spinning {
		if 2*sched.spinners.Load() >= gomaxprocs-sched.idleCount.Load() {
			return nil
		}
		mp.startSpinning()
	}
	const rounds = 3
	pp := mp.p
	for round := 1; round <= rounds && !world.stopping.Load(); round++ {
		if round == rounds {
			if runTimersFrom(0, true); !pp.queue.empty() {
				return nil
			}
		}
		start := int(cheaprandn(uint32(gomaxprocs)))
		if gp := pp.stealAmong(start, maxProcs, round == rounds); gp != nil {
			return gp
		}
		if gp := pp.stealAmong(0, start, round == rounds); gp != nil {
			return gp
		}
	}
	return nil
}

// stealAmong tries the active processors with ids from first up to end.
func (pp *p) stealAmong(first, end int, lastResort bool) *g {
	active := sched.active.bits()
	for id := active.next(first); id >= 0 && id < end; id = active.next(id + 1) {
		victim := allp[id]
		if victim == pp {
			continue
		}
		gp := pp.queue.stealHalf(&victim.queue)
		if gp == nil && lastResort {
			gp = stealFirst(victim)
		}
		if gp != nil {
			return gp
		}
	}
	return nil
}

// stealFirst takes the goroutine that victim means to run next, after giving it time to do so.
func stealFirst(victim *p) *g {
	first := atomic.Loaduintptr(&victim.queue.first)
	if first == 0 {
		return nil
	}
	if victim.status == pOwned && victim.syscaller == 0 {
		sleepThread(3 * microsecond)
	}
	if atomic.Casuintptr(&victim.queue.first, first, 0) {
		return gAt(first)
	}
	return nil
}

func (mp *m) startSpinning() {
	mp.spinning = true
	sched.spinners.Add(1)
}

func (mp *m) stopSpinning() {
	mp.spinning = false
	sched.spinners.Add(-1)
}

// workAvailable reports whether a processor that woke now would find something to do.
func workAvailable() bool {
	// A plain load could pass the update by which the thread stopped spinning.
	if atomic.Loadint32(&sched.runnable.size) > 0 || markingNeedsHelp() {
		return true
	}
	active := sched.active.bits()
	for id := active.next(0); id >= 0; id = active.next(id + 1) {
		if !allp[id].queue.empty() {
			return true
		}
	}
	return false
}

// idle gives up the thread's processor, and returns when it has one again.
func idle(mp *m) {
	sched.lock.lock()
	if sched.runnable.size > 0 || world.stopping.Load() {
		sched.lock.unlock()
		return
	}
	putIdleProcessor(mp.release())
	sched.lock.unlock()

	if mp.spinning {
		mp.stopSpinning()
	}
	if sched.spinners.Load() == 0 && workAvailable() && mp.tryAcquire() {
		mp.startSpinning()
		return
	}
	if !needsWatcher() || !watch(mp) {
		mp.sleep()
	}
}

// needsWatcher reports whether there are timers or I/O that no thread is waiting for.
func needsWatcher() bool {
	return sched.watching.Load() == 0 && (poller.waiters.Load() > 0 || nextTimer() != maxInt64)
}

// watch waits for I/O or the next timer, and reports whether it then got a processor.
func watch(mp *m) bool {
	if !sched.watching.CompareAndSwap(0, 1) {
		return false
	}
	// Until the deadline is published, every new timer interrupts the wait.
	until := nextTimer()
	sched.watchUntil.Store(until)
	timeout := int64(-1)
	if until != maxInt64 {
		timeout = max(until-nanotime(), 0)
	} else if poller.waiters.Load() == 0 {
		timeout = 0
	}
	ready := poll(timeout)
	sched.watchUntil.Store(maxInt64)
	sched.watching.Store(0)

	if !mp.tryAcquire() {
		share(&ready)
		return false
	}
	if ready.size == 0 {
		mp.startSpinning()
		return true
	}
	runqput(mp.p, mp.p.adopt(&ready), false)
	if until != maxInt64 && until-nanotime() < timeSlice {
		wakeProcessor() // the monitor would notice this timer too late
	}
	return true
}

// wakeProcessor sets an idle processor looking for work, unless one is looking already.
func wakeProcessor() {
	if sched.idleCount.Load() != 0 && sched.spinners.Load() == 0 && sched.spinners.CompareAndSwap(0, 1) {
		systemstack(startSpinner)
	}
}

// wakeIfNeeded is for a thread that has made a processor idle without looking for work first.
func wakeIfNeeded() {
	if workAvailable() || needsWatcher() || gc.busy && sched.idleCount.Load() == gomaxprocs {
		wakeProcessor()
	}
}

func startSpinner() {
	if debug.preemptstress != 0 && getg().m == monitor.thread {
		sleepThread(millisecond) // widen the gap in which no thread may count as awake
	}
	sched.lock.lock()
	pp := takeIdleProcessor()
	if pp == nil {
		sched.spinners.Add(-1) // under the lock, so that the next processor to go idle sees it
		sched.lock.unlock()
		return
	}
	sched.awake++
	mp := sched.idleMs
	if mp != nil {
		sched.idleMs = mp.next
	}
	sched.lock.unlock()

	if mp == nil {
		mp = newThread()
		mp.nextp, mp.spinning = pp, true
		launch(mp)
		return
	}
	mp.nextp, mp.spinning = pp, true
	mp.wake.signal()
}
