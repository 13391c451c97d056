// The monitor: a thread without a processor that does what no goroutine can be trusted to do in
// time. It preempts long runners, takes processors back from system calls, polls for I/O when
// everyone is busy, and returns unused memory. It starts with the second goroutine.

package runtime

import "internal/runtime/atomic"

const (
	timeSlice       = 10 * millisecond
	minMonitorSleep = 20 * microsecond
	forcedGCPeriod  = 120 * second
)

var monitor struct {
	started  atomic.Uint32
	thread   *m
	wake     event
	dormant  bool // every processor is idle; guarded by sched.lock
	launches *m   // threads for it to start; guarded by sched.lock

	toRelease   uintptr // pages
	nextTrace   int64
	lastChores  int64
	choresDue   atomic.Bool
	maskChanged atomic.Bool // see updateInheritedMask
}

// An observation is what the monitor last saw of a processor.
type observation struct {
	slices, syscalls         uint32
	expired                  uint32 // one more than the slice that it found too long
	sliceSince, syscallSince int64
}

// ensureMonitor runs on the system stack.
func ensureMonitor() {
	if monitor.started.Load() == 0 && monitor.started.CompareAndSwap(0, 1) {
		monitor.thread = newThread()
		launch(monitor.thread)
	}
}

// rouseMonitor is called with sched.lock held.
func rouseMonitor() {
	if monitor.dormant {
		monitor.dormant = false
		monitor.wake.signal()
	}
}

func requestLaunch(mp *m) {
	sched.lock.lock()
	mp.next, monitor.launches = monitor.launches, mp
	sched.lock.unlock()
	monitor.wake.signal()
}

func runMonitor() {
	sleep, quiet := int64(minMonitorSleep), 0
	monitor.lastChores = nanotime()
	for {
		monitor.wake.waitFor(sleep)
		sleepWhileAllIdle(sleep)
		admitWantedSignals()
		launchRequested()
		now := nanotime()
		if !world.stopping.Load() {
			pollIfNeglected(now)
			if superviseProcessors(now) || debug.preemptstress != 0 {
				sleep, quiet = minMonitorSleep, 0
			} else if quiet++; quiet > 20 {
				sleep = min(2*sleep, timeSlice/2)
			}
		}
		if now-monitor.lastChores >= second {
			monitor.lastChores = now
			startChores(now)
		}
		prepareSteps()
		releaseGradually()
		if debug.schedtrace != 0 && now >= monitor.nextTrace {
			monitor.nextTrace = now + int64(debug.schedtrace)*millisecond
			traceScheduler(now)
		}
	}
}

// sleepWhileAllIdle saves power. Waking the monitor costs a system call, so it does not go dormant
// in the short gaps of a busy program.
func sleepWhileAllIdle(lastSleep int64) {
	if sched.idleCount.Load() != gomaxprocs || lastSleep < timeSlice/2 {
		return
	}
	if monitor.toRelease > 0 || monitor.maskChanged.Load() || debug.schedtrace != 0 {
		return
	}
	sched.lock.lock()
	monitor.dormant = sched.idleCount.Load() == gomaxprocs && monitor.launches == nil
	dormant := monitor.dormant
	sched.lock.unlock()
	if !dormant {
		return
	}
	if surplusPages() > 0 || hugePages.prepared.Load() != 0 {
		monitor.wake.waitFor(second)
	} else {
		monitor.wake.waitFor(forcedGCPeriod / 2)
	}
}

func launchRequested() {
	for monitor.launches != nil {
		sched.lock.lock()
		mp := monitor.launches
		monitor.launches = mp.next
		sched.lock.unlock()
		launch(mp)
	}
}

// pollIfNeglected looks for I/O and timers when no thread has had the leisure to.
func pollIfNeglected(now int64) {
	if sched.watching.Load() != 0 {
		return
	}
	if nextTimer() <= now {
		wakeProcessor()
	}
	if poller.waiters.Load() == 0 || now-poller.lastPoll.Load() < timeSlice {
		return
	}
	// While it holds goroutines that are in no queue, it must count as awake.
	sched.lock.lock()
	sched.awake++
	sched.lock.unlock()
	ready := poll(0)
	share(&ready)
	sched.lock.lock()
	countAsleep()
	sched.lock.unlock()
}

// superviseProcessors reports whether it took a processor from a system call.
func superviseProcessors(now int64) (retook bool) {
	for _, pp := range everyP() {
		seen := &pp.observed
		if atomic.Load(&pp.status) != pOwned {
			seen.sliceSince = now
			continue
		}
		overdue := false
		if seen.slices != pp.slices || seen.sliceSince == 0 {
			seen.slices, seen.sliceSince = pp.slices, now
		} else if overdue = now-seen.sliceSince >= timeSlice; overdue || debug.preemptstress != 0 {
			seen.expired = seen.slices + 1
			requestPreemption(pp, true)
		}

		syscaller := atomic.Loaduintptr(&pp.syscaller)
		if syscaller == 0 {
			continue
		}
		if seen.syscalls != pp.syscalls && !overdue {
			seen.syscalls, seen.syscallSince = pp.syscalls, now
			continue
		}
		wanted := !pp.queue.empty() || sched.idleCount.Load()+sched.spinners.Load() == 0
		if (wanted || overdue || now-seen.syscallSince >= timeSlice) && retake(pp, syscaller) {
			wakeIfNeeded()
			retook = true
		}
	}
	return retook
}

// startChores runs once a second. Work that needs a goroutine is left for the next processor that
// enters the scheduler.
func startChores(now int64) {
	expirePreparedSteps()
	monitor.toRelease = surplusPages() / 2
	restoreHugePages()
	if collectionOverdue(now) || procsOutdated() {
		monitor.choresDue.Store(true)
		wakeProcessor()
	}
}

// releaseGradually returns a little memory on each round, so that the monitor's other work goes on.
func releaseGradually() {
	if monitor.toRelease = min(monitor.toRelease, surplusPages()); monitor.toRelease > 0 {
		n := min(monitor.toRelease, 2*stepPages)
		stats.releaseBackgroundTime.Add(releasePages(n))
		monitor.toRelease -= n
	}
}

func collectionOverdue(now int64) bool {
	return pacer.percent >= 0 && gc.lastEnd != 0 && now-gc.lastEnd > forcedGCPeriod
}

func procsOutdated() bool {
	return !procsChoice.custom && debug.updatemaxprocs != 0 && defaultProcs(countCPUs()) != gomaxprocs
}

// runChores is the body of a short-lived system goroutine.
func runChores() {
	if procsOutdated() {
		followDefaultProcs()
	}
	if collectionOverdue(nanotime()) {
		mcall(startCollection)
	}
}
