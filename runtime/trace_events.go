// The execution tracer's events. Its reader checks every change of a goroutine's or a processor's
// state, and orders the threads' events by a sequence number that each of those carries.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/trace/tracev2"
	"unsafe"
)

// recordHappening is traceHook.
func recordHappening(what happening, gp *g, argument uintptr) {
	mp := getg().m
	if what != goroutineWakes || mp.p != nil {
		mp.writer().record(what, gp, argument)
		return
	}

	// A thread that polls has no processor, so stopping the world does not stop it.
	sched.lock.lock()
	if traceHook != nil {
		mp.writer().wake(gp)
	}
	sched.lock.unlock()
}

func (w *traceWriter) record(what happening, gp *g, argument uintptr) {
	switch pp := getg().m.p; what {
	case processorStarts:
		w.describeProcessor(pp, tracev2.ProcIdle)
		w.event(tracev2.EvProcStart, uint64(pp.id), pp.nextInTrace())
	case processorStops:
		w.event(tracev2.EvProcStop)
	case processorRetaken:
		taken := (*p)(pointerTo(argument))
		w.event(tracev2.EvProcSteal, uint64(taken.id), taken.nextInTrace(), taken.m.procid)
	case processorsChange:
		w.event(tracev2.EvProcsChange, uint64(gomaxprocs), w.stackOf(w.running))

	case goroutineCreated:
		w.create(gp, gp.startpc == abi.FuncPCABIInternal(corostart))
	case goroutineStarts:
		w.start(gp)
	case goroutineYields:
		w.stop(tracev2.EvGoStop, tracev2.GoRunnable, "runtime.Gosched")
	case goroutinePreempted:
		w.stop(tracev2.EvGoStop, tracev2.GoRunnable, "preempted")
	case goroutineBlocks:
		w.stop(tracev2.EvGoBlock, tracev2.GoWaiting, traceReason(gp.waitreason))
	case goroutineWakes:
		w.wake(gp)
	case goroutineEnds:
		if w.running == gp { // a coroutine has ended as it switched
			w.event(tracev2.EvGoDestroy)
			w.running = nil
		}
	case coroutineSwitches:
		w.switchTo(gp, argument != 0)

	case syscallBegins:
		w.event(tracev2.EvGoSyscallBegin, pp.nextInTrace(), w.stackOf(gp))
		gp.setTraceStatus(tracev2.GoSyscall)
	case syscallEnds:
		w.event(tracev2.EvGoSyscallEnd)
		gp.setTraceStatus(tracev2.GoRunning)
	case syscallEndsLate:
		w.event(tracev2.EvGoSyscallEndBlocked)
		gp.setTraceStatus(tracev2.GoRunnable)
		w.running = nil

	default:
		w.recordCollector(what, gp, argument)
	}
}

func (w *traceWriter) recordCollector(what happening, gp *g, argument uintptr) {
	switch pp := getg().m.p; what {
	case worldStops:
		reason := [...]string{pauseForCollector: "GC", pauseForOther: "other"}[argument]
		w.event(tracev2.EvSTWBegin, w.stringID(reason), w.stackOf(w.running))
		w.stopsWorld = true
	case worldStarts:
		if w.stopsWorld {
			w.event(tracev2.EvSTWEnd)
			w.stopsWorld = false
		}
	case cycleBegins:
		w.event(tracev2.EvGCBegin, nextCycleInTrace(), w.stackOf(gp))
	case cycleEnds:
		w.event(tracev2.EvGCEnd, nextCycleInTrace())
		w.describeHeap()
	case heapGrows:
		w.event(tracev2.EvHeapAlloc, uint64(heap.allocated.Load()))

	case markingBegins:
		if markingKind(argument) == markingAssist {
			w.event(tracev2.EvGCMarkAssistBegin, w.stackOf(w.running))
		} else {
			w.startWorker(pp, markingKind(argument))
		}
	case markingEnds:
		if w.running == pp.traceWorker {
			w.stop(tracev2.EvGoBlock, tracev2.GoWaiting, "system goroutine wait")
		} else {
			w.event(tracev2.EvGCMarkAssistEnd)
		}

	case sweepReaches:
		if w.swept == 0 {
			w.event(tracev2.EvGCSweepBegin, w.stackOf(w.running))
		}
		w.swept += uint64(argument)
	case sweepFrees:
		w.reclaimed += uint64(argument)
	case sweepEnds:
		if w.swept != 0 {
			w.event(tracev2.EvGCSweepEnd, w.swept, w.reclaimed)
			w.swept, w.reclaimed = 0, 0
		}
	}
}

func nextCycleInTrace() uint64 {
	tracer.cycleSequence++
	return tracer.cycleSequence
}

func (w *traceWriter) describeHeap() {
	w.event(tracev2.EvHeapAlloc, uint64(heap.allocated.Load()))
	if pacer.goal == maxInt64 {
		w.event(tracev2.EvHeapGoal, 0) // there is none
	} else {
		w.event(tracev2.EvHeapGoal, uint64(pacer.goal))
	}
}

// startWorker makes up a goroutine for the collector's work on pp, as the format demands one.
func (w *traceWriter) startWorker(pp *p, kind markingKind) {
	if pp.traceWorker == nil {
		pp.traceWorker = (*g)(allocateMetadata(unsafe.Sizeof(g{})))
		pp.traceWorker.startpc = abi.FuncPCABIInternal(markSlice)
		pp.traceWorker.goid = pp.newGoid()
	}
	worker := pp.traceWorker
	if worker.trace.stamp != traceStamp() {
		w.create(worker, true) // describeWorld renews the stamp of one that this trace has met
	}

	w.start(worker)
	label := [...]string{markingDedicated: "GC (fractional)", markingIdle: "GC (idle)"}[kind]
	w.event(tracev2.EvGoLabel, w.stringID(label))
}

func (w *traceWriter) describeProcessor(pp *p, status tracev2.ProcStatus) {
	if pp.traceGeneration != w.generation {
		pp.traceGeneration, pp.traceSequence = w.generation, 0
		w.event(tracev2.EvProcStatus, uint64(pp.id), uint64(status))
	}
}

func (pp *p) nextInTrace() uint64 {
	pp.traceSequence++
	return pp.traceSequence
}

func (gp *g) nextInTrace() uint64 {
	gp.trace.sequence++
	return uint64(gp.trace.sequence)
}

func (gp *g) traceStatus() tracev2.GoStatus          { return tracev2.GoStatus(gp.trace.status) }
func (gp *g) setTraceStatus(status tracev2.GoStatus) { gp.trace.status = uint8(status) }

func traceStamp() uint32 { return 2 * tracer.generation }

func (gp *g) inThisTrace() bool { return gp.trace.stamp >= 2*tracer.firstGeneration }

// describe gives a goroutine's status once in each generation, before any event of its. It cannot
// run until that is done, so its stack stays still.
func (w *traceWriter) describe(gp *g) {
	done := traceStamp()
	for stamp := atomic.Load(&gp.trace.stamp); stamp != done; stamp = atomic.Load(&gp.trace.stamp) {
		known := gp.inThisTrace()
		if stamp == done-1 || !atomic.Cas(&gp.trace.stamp, stamp, done-1) {
			osyield()
			continue
		}

		if !known {
			gp.setTraceStatus([...]tracev2.GoStatus{
				gRunnable: tracev2.GoRunnable, gRunning: tracev2.GoRunning,
				gSyscall: tracev2.GoSyscall, gWaiting: tracev2.GoWaiting,
			}[gp.status()])
		}
		thread := noThread
		if status := gp.traceStatus(); status == tracev2.GoRunning || status == tracev2.GoSyscall {
			thread, w.running = w.thread, gp
		}
		gp.trace.sequence = 0
		w.event(tracev2.EvGoStatusStack, gp.goid, thread, uint64(gp.traceStatus()), w.stackOf(gp))
		atomic.Store(&gp.trace.stamp, done)
	}
}

func (w *traceWriter) create(gp *g, blocked bool) {
	kind, status := tracev2.EvGoCreate, tracev2.GoRunnable
	if blocked {
		kind, status = tracev2.EvGoCreateBlocked, tracev2.GoWaiting
	}
	gp.trace = goroutineTrace{stamp: traceStamp(), status: uint8(status)}
	w.event(kind, gp.goid, w.stackID([]uintptr{startOfWrapped(gp.startpc) + 1}), w.stackOf(w.running))
}

// startOfWrapped looks through the wrapper that a go statement with arguments makes.
func startOfWrapped(pc uintptr) uintptr {
	if info := findFunc(pc).funcdata(abi.FUNCDATA_WrapInfo); info != 0 {
		return firstmoduledata.text + uint32At(info)
	}
	return pc
}

// wake does nothing if the status that the trace began with already showed the goroutine awake.
func (w *traceWriter) wake(gp *g) {
	if w.describe(gp); gp.traceStatus() == tracev2.GoWaiting {
		w.event(tracev2.EvGoUnblock, gp.goid, gp.nextInTrace(), w.stackOf(w.running))
		gp.setTraceStatus(tracev2.GoRunnable)
	}
}

func (w *traceWriter) start(gp *g) {
	if w.running == gp {
		return // a coroutine has started as another switched to it
	}
	w.wake(gp) // in case a poller woke it just as the trace began
	w.event(tracev2.EvGoStart, gp.goid, gp.nextInTrace())
	gp.setTraceStatus(tracev2.GoRunning)
	w.running = gp
}

func (w *traceWriter) stop(kind tracev2.EventType, status tracev2.GoStatus, reason string) {
	w.event(kind, w.stringID(reason), w.stackOf(w.running))
	w.running.setTraceStatus(status)
	w.running = nil
}

func (w *traceWriter) switchTo(next *g, ends bool) {
	kind := tracev2.EvGoSwitch
	if ends {
		kind = tracev2.EvGoSwitchDestroy
	}
	w.describe(next)
	w.event(kind, next.goid, next.nextInTrace())
	w.running.setTraceStatus(tracev2.GoWaiting)
	next.setTraceStatus(tracev2.GoRunning)
	w.running = next
}

// traceReason gives the words by which the viewer sorts waits into its profiles.
func traceReason(reason waitReason) string {
	switch reason {
	case waitIO:
		return "network"
	case waitSemaphore, waitMutex, waitRLock, waitRWLock, waitGroup, waitBubbleGroup:
		return "sync"
	case waitCond:
		return "sync.(*Cond).Wait"
	case waitNilReceive, waitNilSend, waitEmptySelect, waitPanic:
		return "forever"
	case waitFinalizer:
		return "system goroutine wait"
	case waitCollection:
		return "wait until GC ends"
	case waitBubbleRun, waitBubbleWait:
		return "synctest"
	}
	return waitReasonText[reason]
}

// Package runtime/trace calls these whether or not a trace is running.

func annotate(write func(w *traceWriter)) {
	if traceHook == nil {
		return
	}
	systemstack(func() {
		if traceHook != nil {
			write(getg().m.writer())
		}
	})
}

//go:linkname trace_userTaskCreate runtime/trace.userTaskCreate
func trace_userTaskCreate(id, parent uint64, kind string) {
	annotate(func(w *traceWriter) {
		w.event(tracev2.EvUserTaskBegin, id, parent, w.stringID(kind), w.stackOf(w.running))
	})
}

//go:linkname trace_userTaskEnd runtime/trace.userTaskEnd
func trace_userTaskEnd(id uint64) {
	annotate(func(w *traceWriter) { w.event(tracev2.EvUserTaskEnd, id, w.stackOf(w.running)) })
}

//go:linkname trace_userRegion runtime/trace.userRegion
func trace_userRegion(id, ends uint64, name string) {
	kind := tracev2.EvUserRegionBegin
	if ends != 0 {
		kind = tracev2.EvUserRegionEnd
	}
	annotate(func(w *traceWriter) { w.event(kind, id, w.stringID(name), w.stackOf(w.running)) })
}

//go:linkname trace_userLog runtime/trace.userLog
func trace_userLog(id uint64, category, message string) {
	annotate(func(w *traceWriter) {
		w.event(tracev2.EvUserLog, id, w.stringID(category), w.stringID(message), w.stackOf(w.running))
	})
}
