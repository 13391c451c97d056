// The runtime's side of package os/signal, which calls these under its own lock, and receives on
// one goroutine.

package runtime

import (
	"internal/runtime/atomic"
	_ "unsafe" // for go:linkname
)

// queueSignal passes sig to os/signal, and reports whether that wants it.
func queueSignal(sig uint32) bool {
	signals.delivering.Add(1)
	wanted := sigset(signals.wanted.Load()).has(sig)
	if wanted {
		changeSet(&signals.pending, sig, true)
		signals.arrival.signal()
	}
	signals.delivering.Add(-1)
	return wanted
}

func changeSet(set *atomic.Uint64, sig uint32, member bool) {
	for {
		old := set.Load()
		changed := old &^ uint64(signalBit(sig))
		if member {
			changed |= uint64(signalBit(sig))
		}
		if set.CompareAndSwap(old, changed) {
			return
		}
	}
}

//go:linkname signal_recv os/signal.signal_recv
func signal_recv() uint32 {
	for {
		if pending := signals.pending.Load(); pending != 0 {
			sig := uint32(lowestBit(uintptr(pending))) + 1
			changeSet(&signals.pending, sig, false)
			return sig
		}
		signals.receiverIdle.Store(true)
		blockOn(&signals.arrival, -1)
		signals.receiverIdle.Store(false)
	}
}

// signalWaitUntilIdle returns when every signal that has arrived has been passed on.
//
//go:linkname signalWaitUntilIdle os/signal.signalWaitUntilIdle
func signalWaitUntilIdle() {
	for signals.delivering.Load() != 0 || signals.pending.Load() != 0 || !signals.receiverIdle.Load() {
		Gosched()
	}
}

// adjustable reports whether the program may change how sig is handled.
func adjustable(sig uint32) bool {
	return sig-1 < sigCount-1 && !(faultSignals | foreignSignals).has(sig) && sig != sigPROF && sig != sigSyscall
}

// setHandler returns the previous action.
func setHandler(sig uint32, action uintptr) uintptr {
	if !adjustable(sig) {
		return actionDefault
	}
	changeSet(&signals.handled, sig, action == signalEntry())
	return setSignalAction(sig, action)
}

//go:linkname signal_enable os/signal.signal_enable
func signal_enable(sig uint32) {
	if sig-1 >= sigCount-1 {
		return
	}
	changeSet(&signals.wanted, sig, true)
	if inLibrary() && adjustable(sig) && !sigset(signals.handled.Load()).has(sig) {
		replacedHandlers[sig] = currentAction(sig).handler
	}
	ignoredByProgram := sigset(signals.ignored.Load()).has(sig)
	changeSet(&signals.ignored, sig, false)
	if setHandler(sig, signalEntry()) == actionIgnore && !ignoredByProgram {
		signals.startIgnored |= signalBit(sig) // a job signal, which start-up left alone
	}
	updateInheritedMask(sig)
}

//go:linkname signal_disable os/signal.signal_disable
func signal_disable(sig uint32) {
	if sig-1 >= sigCount-1 {
		return
	}
	systemstack(takeWaitingSignals)
	changeSet(&signals.wanted, sig, false)
	switch {
	case !sigset(signals.handled.Load()).has(sig): // there is no Notify to undo
	case inLibrary() && !librarySignals.has(sig):
		setHandler(sig, replacedHandlers[sig])
	case signals.startIgnored.has(sig):
		setHandler(sig, actionIgnore)
	case jobSignals.has(sig):
		setHandler(sig, actionDefault)
	}
	updateInheritedMask(sig)
}

// takeWaitingSignals handles on this thread what the kernel has queued for the process, as a change
// of the mask makes it look there. The thread that it chose may take long to wake, and a signal
// that was sent while the program listened for it would then have its default effect.
func takeWaitingSignals() { setSignalMask(setSignalMask(allSignals)) }

//go:linkname signal_ignore os/signal.signal_ignore
func signal_ignore(sig uint32) {
	if sig-1 >= sigCount-1 {
		return
	}
	changeSet(&signals.wanted, sig, false)
	changeSet(&signals.ignored, sig, true)
	if sig != sigURG { // preemption needs it, and it has no other effect
		setHandler(sig, actionIgnore)
	}
}

//go:linkname signal_ignored os/signal.signal_ignored
func signal_ignored(sig uint32) bool {
	return sig-1 < sigCount-1 && sigset(signals.ignored.Load()).has(sig)
}

// updateInheritedMask deals with a signal that the process was started with blocked. While the
// program listens for it, the monitor's thread lets it in.
func updateInheritedMask(sig uint32) {
	if (signals.inheritedMask &^ admittedSignals()).has(sig) {
		systemstack(ensureMonitor)
		monitor.maskChanged.Store(true)
		for monitor.wake.signal(); monitor.maskChanged.Load(); {
			osyield()
		}
	}
}

// admitWantedSignals runs on the monitor's thread.
func admitWantedSignals() {
	if monitor.maskChanged.Load() {
		setSignalMask(signals.inheritedMask &^ admittedSignals() &^ sigset(signals.wanted.Load()))
		monitor.maskChanged.Store(false)
	}
}
