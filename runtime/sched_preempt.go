// Stopping a goroutine that has not asked to stop: at its next stack check, or by a signal.
//
// A signal may find it in a frame that has no stack check and little room below it, and its stack
// cannot grow there. So its registers go to a record outside the stack.

package runtime

import (
	"internal/abi"
	"internal/bytealg"
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

// preempted stops a goroutine that was asked to. If that was only to stop the world, and its time
// slice is not over, it keeps its turn.
func preempted(gp *g) {
	trace(goroutinePreempted, gp, 0)
	pp := gp.m.p
	if !world.stopping.Load() || pp.observed.expired == pp.slices+1 {
		sendToBack(gp)
	}
	runqput(stopRunning(gp), gp, true)
	schedule()
}

// requestPreemption asks the goroutine on pp to stop: at its next stack check, or by a signal if it
// makes no calls. The request may be lost, so callers repeat it.
func requestPreemption(pp *p, bySignal bool) {
	mp := pp.m
	if mp == nil || mp == getg().m {
		return
	}
	gp := mp.curg
	if gp == nil {
		return
	}
	gp.preempt = true
	atomic.Storeuintptr(&gp.stackguard0, stackPreempt)
	if bySignal && debug.asyncpreemptoff == 0 && pp.syscaller == 0 && atomic.Cas(&mp.preemptSent, 0, 1) {
		signalThread(mp, sigURG)
	}
}

var registerRecords struct {
	lock mutex
	pool pool
}

func newRegisters() *registers {
	registerRecords.lock.lock()
	record := (*registers)(registerRecords.pool.get(unsafe.Sizeof(registers{})))
	registerRecords.lock.unlock()
	return record
}

// preemptStackNeed is room for the faked call, and on amd64 for the flags on their way back.
const preemptStackNeed = 2 * wordSize

// preemptFromSignal diverts the interrupted goroutine to saveVectors, if it may stop where it is.
func preemptFromSignal(gp *g, context *signalContext) {
	mp := gp.m
	if gp != mp.curg || !gp.preempt || mp.pins != 0 || gp.status() != gRunning {
		return
	}
	if !gp.stack.contains(context.sp) || context.sp-gp.stack.lo < preemptStackNeed {
		return
	}
	resume, ok := resumePoint(context.pc)
	if !ok {
		return
	}

	mp.registers.general, mp.registers.flags = context.general, context.flags
	context.fakeCall(abi.FuncPCABIInternal(saveVectors), resume)
}

// resumePoint reports whether code may be stopped at pc, and where it must then go on from.
func resumePoint(pc uintptr) (resume uintptr, ok bool) {
	fn := findFunc(pc)
	if fn == nil || fn.flag&abi.FuncFlagAsm != 0 || fn.funcdata(abi.FUNCDATA_LocalsPointerMaps) == 0 {
		return 0, false
	}
	if hidesPointers(fn.name()) || hidesPointers(innermostCall(fn, pc).name()) {
		return 0, false
	}

	switch point, start := fn.pcdataRange(abi.PCDATA_UnsafePoint, pc); point {
	case abi.UnsafePointUnsafe:
		return 0, false
	case abi.UnsafePointRestart1, abi.UnsafePointRestart2:
		return start, true
	case abi.UnsafePointRestartAtEntry:
		return fn.entry(), true
	}
	return pc, true
}

// hidesPointers reports whether a function's package holds addresses in integers between calls.
func hidesPointers(function string) bool {
	return inPackage(function, "runtime.") || inPackage(function, "reflect.") ||
		stringslite.HasPrefix(function, "internal/runtime/")
}

// inPackage tells runtime.F from a function of a module such as runtime.example/a.
func inPackage(function, prefix string) bool {
	rest, ok := stringslite.CutPrefix(function, prefix)
	rest, _, _ = stringslite.Cut(rest, "[")
	return ok && bytealg.IndexByteString(rest, '/') < 0
}

// saveVectors completes the thread's record, and calls yieldToSignal on the system stack.
func saveVectors()

// asyncPreempt loads the thread's record and returns to the interrupted frame. It is the innermost
// frame of every goroutine that a signal has stopped.
func asyncPreempt()

func yieldToSignal(gp *g) {
	mp := gp.m
	gp.registers, mp.registers = mp.registers, newRegisters()
	preempted(gp)
}

// takeRegisters prepares to resume a goroutine that a signal stopped.
func (mp *m) takeRegisters(gp *g) {
	registerRecords.lock.lock()
	registerRecords.pool.put(unsafe.Pointer(mp.registers))
	registerRecords.lock.unlock()
	mp.registers, gp.registers = gp.registers, nil
}
