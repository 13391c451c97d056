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

// A mutex is the three-state lock of Drepper's "Futexes are tricky". Holding one pins the thread.
type mutex struct{ state uint32 }

const (
	mutexFree = iota
	mutexHeld
	mutexContended
)

//go:nosplit
func (l *mutex) lock() {
	getg().m.pins++
	if !atomic.Cas(&l.state, mutexFree, mutexHeld) {
		l.wait()
	}
}

//go:nosplit
//go:noinline
func (l *mutex) wait() {
	if numCPU > 1 {
		for range 40 {
			procyield(4)
			if atomic.Load(&l.state) == mutexFree && atomic.Cas(&l.state, mutexFree, mutexHeld) {
				return
			}
		}
	}
	for atomic.Xchg(&l.state, mutexContended) != mutexFree {
		futexWait(&l.state, mutexContended, -1)
	}
}

//go:nosplit
func (l *mutex) unlock() {
	if atomic.Xchg(&l.state, mutexFree) == mutexContended {
		futexWake(&l.state, 1)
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
