// A processor's queue of runnable goroutines: a ring that only its owner adds to, and that any
// processor may take from.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

const runQueueSize = 256

type runQueue struct {
	head, tail uint32
	// first runs before the ring, in what is left of the current time slice. Two goroutines that
	// wake each other then behave like one, and stay in one cache.
	first uintptr
	ring  [runQueueSize]*g
}

func gAt(addr uintptr) *g { return (*g)(pointerTo(addr)) }

func (q *runQueue) empty() bool {
	// A goroutine on its way from first to the ring is in neither, but then first holds another.
	return atomic.Loaduintptr(&q.first) == 0 && atomic.Load(&q.head) == atomic.Load(&q.tail)
}

// runqput queues gp on pp, ahead of the others if first is set.
//
//go:noinline
func runqput(pp *p, gp *g, first bool) {
	q := &pp.queue
	if first {
		if gp = gAt(atomic.Xchguintptr(&q.first, uintptr(unsafe.Pointer(gp)))); gp == nil {
			return
		}
	}
	for q.tail-atomic.Load(&q.head) == runQueueSize {
		q.spill()
	}
	q.ring[q.tail%runQueueSize] = gp
	atomic.Store(&q.tail, q.tail+1)
}

// spill moves the older half of a full ring to the shared queue.
func (q *runQueue) spill() {
	head := atomic.Load(&q.head)
	if q.tail-head < runQueueSize || !atomic.Cas(&q.head, head, head+runQueueSize/2) {
		return
	}
	var batch gQueue
	for i := range uint32(runQueueSize / 2) {
		batch.push(q.ring[(head+i)%runQueueSize])
	}
	sched.lock.lock()
	sched.runnable.takeAll(&batch)
	sched.lock.unlock()
}

func (q *runQueue) takeFirst() *g {
	if atomic.Loaduintptr(&q.first) == 0 {
		return nil
	}
	return gAt(atomic.Xchguintptr(&q.first, 0))
}

func (q *runQueue) take() *g {
	for {
		head := atomic.Load(&q.head)
		if head == q.tail {
			return nil
		}
		if gp := q.ring[head%runQueueSize]; atomic.Cas(&q.head, head, head+1) {
			return gp
		}
	}
}

// stealHalf moves half of victim's ring into q, which is empty, and returns one of the goroutines.
func (q *runQueue) stealHalf(victim *runQueue) *g {
	for {
		head := atomic.Load(&victim.head)
		n := (atomic.Load(&victim.tail) - head + 1) / 2
		if n == 0 {
			return nil
		}
		if n > runQueueSize/2 {
			continue // head was stale
		}
		for i := range n {
			q.ring[(q.tail+i)%runQueueSize] = victim.ring[(head+i)%runQueueSize]
		}
		if atomic.Cas(&victim.head, head, head+n) {
			gp := q.ring[(q.tail+n-1)%runQueueSize]
			atomic.Store(&q.tail, q.tail+n-1)
			return gp
		}
	}
}

// takeShared returns a goroutine from the shared queue, and moves up to limit more to pp.
func (pp *p) takeShared(limit int32) *g {
	if sched.runnable.size == 0 {
		return nil
	}
	q := &pp.queue
	sched.lock.lock()
	gp := sched.runnable.pop()
	n := uint32(min(limit, sched.runnable.size/gomaxprocs))
	for i := range n {
		q.ring[(q.tail+i)%runQueueSize] = sched.runnable.pop()
	}
	if n > 0 {
		atomic.Store(&q.tail, q.tail+n)
	}
	sched.lock.unlock()
	return gp
}

// share puts runnable goroutines on the shared queue. It needs no processor.
func share(batch *gQueue) {
	if batch.size == 0 {
		return
	}
	sched.lock.lock()
	sched.runnable.takeAll(batch)
	sched.lock.unlock()
	wakeProcessor()
}
