// The runtime's own locks. They block the thread, not just the goroutine, so they are held briefly.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// pin keeps the goroutine on its thread and processor until unpin. The world cannot stop meanwhile.
//
//go:nosplit
func pin() *m {
	mp := getg().m
	mp.pins++
	return mp
}

//go:nosplit
func unpin(mp *m) {
	mp.pins--
	if gp := getg(); gp.preempt && mp.pins == 0 {
		gp.stackguard0 = stackPreempt // newstack put the request off
	}
}

// A mutex spins briefly and then sleeps. Holding one pins the thread.
//
// Unlocking is a plain store, which halves the atomic instructions of a channel operation. So
// unlock may read wanted before its store is visible. A thread that sets wanted just then is not
// woken, but it does not sleep either: the kernel reads the word again, long after a store lands.
type mutex struct {
	_      [0]uint32
	held   uint8
	wanted uint8 // a thread may be asleep
	_      uint16
}

// The two flags as bits of the whole word.
const (
	mutexHeld   = 1
	mutexWanted = 1 << 8
)

//go:nosplit
func (l *mutex) word() *uint32 { return (*uint32)(unsafe.Pointer(l)) }

//go:nosplit
func (l *mutex) lock() {
	getg().m.pins++
	countLock(l)
	if !atomic.Cas(l.word(), 0, mutexHeld) {
		l.wait()
	}
}

//go:nosplit
//go:noinline
func (l *mutex) wait() {
	if numCPU > 1 {
		for range 40 {
			procyield(4)
			if old := atomic.Load(l.word()); old&mutexHeld == 0 && atomic.Cas(l.word(), old, old|mutexHeld) {
				return
			}
		}
	}

	// It leaves wanted set when it succeeds, as others may still be asleep.
	for {
		old := atomic.Xchg(l.word(), mutexHeld|mutexWanted)
		if old&mutexHeld == 0 {
			return
		}
		// No bound on a store's delay is promised, so whoever sets wanted soon looks again.
		timeout := int64(100 * millisecond)
		if old&mutexWanted == 0 {
			timeout = 100 * microsecond
		}
		futexWait(l.word(), mutexHeld|mutexWanted, timeout)
	}
}

//go:nosplit
func (l *mutex) unlock() {
	storeRelease(&l.held, 0)
	if atomic.Load8(&l.wanted) != 0 {
		atomic.Store8(&l.wanted, 0)
		futexWake(l.word(), 1)
	}
	unpin(getg().m)
}

// An event wakes one sleeping thread. A signal that comes first is remembered.
type event struct{ state uint32 }

const (
	eventClear = iota
	eventSignaled
	eventAwaited
)

//go:nosplit
func (e *event) signal() {
	if atomic.Xchg(&e.state, eventSignaled) == eventAwaited {
		futexWake(&e.state, 1)
	}
}

// waitFor sleeps for at most ns, unless that is negative, and reports whether it took a signal.
// It may return early without one.
//
//go:nosplit
func (e *event) waitFor(ns int64) bool {
	if atomic.Cas(&e.state, eventClear, eventAwaited) {
		futexWait(&e.state, eventAwaited, ns)
	}
	return atomic.Xchg(&e.state, eventClear) == eventSignaled
}

//go:nosplit
func (e *event) wait() {
	for !e.waitFor(-1) {
	}
}
