// The runtime's own locks. They block the thread, not just the goroutine, so they are held briefly.

package runtime

import "internal/runtime/atomic"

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
// Unlocking is a plain store, which halves the atomic instructions of a channel operation. The price
// is that unlock may read wanted before its store is visible, and so miss a thread that is just
// going to sleep. That is rare, and the sleep is bounded.
type mutex struct {
	held   uint32
	wanted uint32 // a thread may be asleep
}

//go:nosplit
func (l *mutex) lock() {
	getg().m.pins++
	if !atomic.Cas(&l.held, 0, 1) {
		l.wait()
	}
}

//go:nosplit
//go:noinline
func (l *mutex) wait() {
	if numCPU > 1 {
		for range 40 {
			procyield(4)
			if atomic.Load(&l.held) == 0 && atomic.Cas(&l.held, 0, 1) {
				return
			}
		}
	}
	// It leaves wanted set when it succeeds, as others may still be asleep.
	for atomic.Store(&l.wanted, 1); !atomic.Cas(&l.held, 0, 1); atomic.Store(&l.wanted, 1) {
		futexWait(&l.wanted, 1, 5*millisecond)
	}
}

//go:nosplit
func (l *mutex) unlock() {
	if l.held = 0; atomic.Load(&l.wanted) != 0 {
		atomic.Store(&l.wanted, 0)
		futexWake(&l.wanted, 1)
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
