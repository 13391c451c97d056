// Coroutines, on which package iter is built.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// A coro is a place where one goroutine is always parked. Switching swaps it with the running one,
// without going through the scheduler.
type coro struct {
	gp *g          // the parked one
	f  func(*coro) // the body
	// If the creator was locked to its thread, every switch must happen in the same state.
	thread                         *m
	lockedInternal, lockedExternal uint32
}

//go:linkname newcoro
func newcoro(body func(*coro)) *coro {
	c := &coro{f: body}
	parent, pc, start := getg(), sys.GetCallerPC(), corostart
	systemstack(func() {
		if mp := parent.lockedm; mp != nil {
			c.thread, c.lockedInternal, c.lockedExternal = mp, mp.lockedInternal, mp.lockedExternal
		}
		gp := newGoroutine(*(**funcval)(unsafe.Pointer(&start)), parent, pc)
		gp.coro, gp.waitreason, gp.readySince = c, waitCoroutine, 0
		gp.setStatus(gWaiting)
		if gp.bubble != nil {
			gp.bubble.deactivate()
		}
		c.gp = gp
	})
	return c
}

func corostart() {
	c := getg().coro
	c.f(c)
}

//go:linkname coroswitch
func coroswitch(c *coro) {
	getg().m.commitArg = addressOf(c)
	mcall(func(gp *g) {
		mp, bubble := gp.m, gp.bubble
		c := (*coro)(pointerTo(mp.commitArg))
		c.checkThread(gp)
		mp.curg, gp.m, gp.lockedm = nil, nil, nil
		gp.waitreason = waitCoroutine
		gp.setStatus(gWaiting)
		next := c.swap(gp)
		trace(coroutineSwitches, next, 0)
		if bubble != nil {
			bubble.deactivate()
		}
		c.resume(next)
	})
	KeepAlive(c)
}

func exitCoroutine(gp *g) {
	c := gp.coro
	c.checkThread(gp)
	next := c.swap(nil)
	trace(coroutineSwitches, next, 1)
	destroy(gp)
	c.resume(next)
}

func (c *coro) checkThread(gp *g) {
	mp := gp.m
	if (c.thread != nil || gp.lockedm != nil) &&
		(c.thread != mp || c.lockedInternal != mp.lockedInternal || c.lockedExternal != mp.lockedExternal) {
		throw("coro: OS thread locking must match locking at coroutine creation")
	}
}

// swap parks gp in c and returns the goroutine that was there.
func (c *coro) swap(gp *g) *g {
	next := gAt(atomic.Xchguintptr((*uintptr)(unsafe.Pointer(&c.gp)), uintptr(unsafe.Pointer(gp))))
	if next == nil {
		throw("coroswitch on exited coro")
	}
	if next.bubble != nil {
		next.bubble.activate()
	}
	return next
}

func (c *coro) resume(next *g) {
	if c.thread != nil {
		c.thread.bind(next)
	}
	execute(next)
}
