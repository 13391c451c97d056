// Signals in a program with C, which may have handlers, signal stacks and threads of its own.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

const (
	// The C library cancels threads and changes their credentials with these.
	libcSignals sigset = (1<<32 | 1<<33 | 1<<34) >> 1
	// A library handles only these, unless it asks os/signal for more.
	librarySignals = panicSignals | (1<<sigPIPE|1<<sigURG)>>1
)

var (
	// replacedHandlers are those that C's constructors had installed.
	replacedHandlers [sigCount]uintptr
	// strayThread is the record that threads without one take turns to handle signals with.
	strayThread *m
)

func cgoSigtramp()

type signalStack struct{ base, flags, size uintptr }

const signalStackDisabled = 2

func currentSignalStack() (s signalStack) {
	syscall3(sysSigaltstack, 0, addressOf(&s), 0)
	return s
}

func currentAction(sig uint32) (action sigaction) {
	syscall6(sysSigaction, uintptr(sig), 0, addressOf(&action), unsafe.Sizeof(action.mask), 0, 0)
	return action
}

// prepareSignalsForC returns the signals that we may handle. Handlers that stay C's must run on the
// signal stack, as a goroutine's has no room for them.
func prepareSignalsForC() (ours sigset) {
	const onStack = 0x8000000
	for sig := uint32(1); sig < sigCount; sig++ {
		action := currentAction(sig)
		if replacedHandlers[sig] = action.handler; action.handler > actionIgnore {
			action.flags |= onStack
			syscall6(sysSigaction, uintptr(sig), addressOf(&action), 0, unsafe.Sizeof(action.mask), 0, 0)
		}
	}

	stray := newThread()
	stray.cgo.foreign = true
	storeRelease(&strayThread, stray)
	storeRelease(&spareThread, newThread())
	if inLibrary() {
		return librarySignals
	}
	return ^libcSignals
}

func (mp *m) isStray() bool { return mp.cgo.foreign && mp.alive == 0 }

// sampleStrayThreads lets a CPU profile see the threads that have no timer of their own.
func sampleStrayThreads(interval int64) {
	// Our handler stays afterwards, for the signals that are on their way.
	if interval != 0 && !sigset(signals.handled.Load()).has(sigPROF) {
		replacedHandlers[sigPROF] = setSignalAction(sigPROF, signalEntry())
		changeSet(&signals.handled, sigPROF, true)
	}
	armProcessTimer(interval)
}

// runsC reports whether a signal found the goroutine in a call of C.
func (gp *g) runsC(context *signalContext) bool {
	return iscgo && gp.syscallsp != 0 && !gp.stack.contains(context.sp)
}

// routeSignal handles a signal, or returns the handler of C's that is to do so.
func routeSignal(sig uint32, info *signalInfo, context *signalContext, gp *g) (forward uintptr) {
	mp, theirs := gp.m, replacedHandlers[sig]
	if mp.isStray() {
		mp.procid = uint64(threadID())
	}
	inC := mp.isStray() || gp.runsC(context)
	fault := faultSignals.has(sig) && !info.fromProcess()

	const fromKernel, sigQUIT = 0x80, 3
	switch {
	// A later handler of C's has passed our own fatal signal back.
	case sig == mp.cgo.dyingOf && theirs > actionIgnore:
		return theirs
	case sig == mp.cgo.dyingOf:
		return 0

	case sig == sigPROF && sampleTimers.interval == 0 && inLibrary() && theirs > actionIgnore:
		return theirs
	case sig == sigPROF && info.code == fromKernel && mp.sampleTimer != 0:
		return 0 // the process's timer is for other threads
	case inC && theirs > actionIgnore && (fault || sig == sigPIPE):
		return theirs
	case !inC || !mp.isStray() && !gp.awaitsForeignCall() || sig == sigPROF:

	// On a thread of C's that is not running Go, Go takes only what it has asked for.
	case sig == sigURG && atomic.Load(&mp.preemptSent) != 0:
	case !fault && queueSignal(sig), !fault && theirs == actionIgnore:
		return 0
	case theirs > actionIgnore:
		return theirs
	case sig == sigURG:
		return 0
	case sig == sigPIPE, dumpSignals.has(sig) && sig != sigQUIT:
		dieFromSignal(sig)
	}
	sigtrampgo(sig, info, context, gp)
	return 0
}

// dieAmongC lets a handler of C's, such as a crash reporter, see the fatal signal first.
func dieAmongC(sig uint32) {
	// C may have forked, so the ids that we know may be another process's.
	process, thread := uintptr(syscall3(sysGetpid, 0, 0, 0)), threadID()
	getg().m.cgo.dyingOf = sig
	if currentAction(sig).handler == signalEntry() {
		setSignalAction(sig, replacedHandlers[sig])
	}
	setSignalMask(allSignals &^ signalBit(sig))
	syscall3(sysTgkill, process, thread, uintptr(sig))
	setSignalAction(sig, actionDefault)
	syscall3(sysTgkill, process, thread, uintptr(sig))
}
