// The runtime's side of package sync: semaphores, condition variables and spinning.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// A semaphore is just a counter in the program's memory. Its waiters are found by its address.
//
// Each bucket is a digital search tree: successive bits of the address's hash choose a child, so it
// is balanced without rotations. A node is the first waiter for one address. The others follow it
// through next, and its prev is the last.
type semaBucket struct {
	lock    mutex
	waiters atomic.Int32
	root    *sudog
	wakes   uint32 // see backOff
	_       [cacheLine - 20]byte
}

var semaTable [256]semaBucket

func semaHash(addr uintptr) uintptr { return addr * 0x9e3779b97f4a7c15 }

func semaBucketOf(sema *uint32) *semaBucket { return &semaTable[semaHash(addressOf(sema))>>56] }

// find returns the link where the node for addr is, or would be.
func (b *semaBucket) find(addr uintptr) **sudog {
	link := &b.root
	for bits := semaHash(addr) << 8; *link != nil && (*link).elem != addr; bits <<= 1 {
		link = &(*link).children[bits>>63]
	}
	return link
}

func (b *semaBucket) push(w *sudog, front bool) {
	link := b.find(w.elem)
	switch first := *link; {
	case first == nil:
		w.next, w.prev, w.children, *link = nil, w, [2]*sudog{}, w
	case front:
		w.next, w.prev, w.children, *link = first, first.prev, first.children, w
	default:
		w.next, first.prev.next, first.prev = nil, w, w
	}
}

func (b *semaBucket) pop(addr uintptr) *sudog {
	link := b.find(addr)
	first := *link
	if first == nil {
		return nil
	}
	heir := first.next
	if heir != nil {
		heir.prev = first.prev
	} else {
		// Any leaf below can take the node's place.
		leaf := link
		for c := &(*leaf).children; c[0] != nil || c[1] != nil; c = &(*leaf).children {
			if leaf = &c[0]; c[0] == nil {
				leaf = &c[1]
			}
		}
		if heir, *leaf = *leaf, nil; heir == first {
			return first
		}
	}
	heir.children, *link = first.children, heir
	return first
}

func tryAcquire(sema *uint32) bool {
	for n := atomic.Load(sema); n > 0; n = atomic.Load(sema) {
		if atomic.Cas(sema, n, n-1) {
			return true
		}
	}
	return false
}

// semacquire waits until *sema is positive and decrements it. skip counts frames of package sync
// that profiles leave out.
func semacquire(sema *uint32, front bool, reason waitReason, skip int) {
	if tryAcquire(sema) {
		return
	}
	b, w, start := semaBucketOf(sema), &getg().sudog, blockProfileStart()
	w.since = 0
	if waitMutex <= reason && reason <= waitRWLock {
		w.since = nanotime()
	}
	if reason == waitMutex {
		b.backOff(w.since)
	}

	for {
		b.lock.lock()
		b.waiters.Add(1) // before looking, so that a release cannot miss us
		if tryAcquire(sema) {
			b.waiters.Add(-1)
			b.lock.unlock()
			break
		}
		w.elem, w.success = addressOf(sema), false
		b.push(w, front)
		parkUnlocking(reason, &b.lock)
		if w.success || tryAcquire(sema) {
			break
		}
	}
	KeepAlive(sema)
	if start != 0 && reason != waitSemaphore {
		profileBlocking(start, 2+skip)
	}
}

// A mutexLoss records when a processor's goroutine last had to wait for a mutex.
type mutexLoss struct {
	time   int64
	bucket uintptr
	wakes  uint32 // the bucket's at that time
}

// backOff slows a processor whose goroutines do nothing but lose a busy mutex, one after another.
// Each of them takes its cache line from the holder, and so the faster they are switched, the less
// gets done. It only guesses, so it does no harm if the goroutine moves meanwhile.
func (b *semaBucket) backOff(now int64) {
	const futileRun = 2 * microsecond
	last := &getg().m.p.lastLoss
	changesHands := last.bucket == addressOf(b) && b.wakes != last.wakes
	if changesHands && now-last.time < futileRun && gomaxprocs-sched.idleCount.Load() > 1 && numCPU > 1 {
		mutex_doSpin()
		now = nanotime()
	}
	*last = mutexLoss{now, addressOf(b), b.wakes}
}

// semrelease increments *sema. With handoff, the first waiter gets the count and the processor.
func semrelease(sema *uint32, handoff bool, skip int) {
	b := semaBucketOf(sema)
	if atomic.Xadd(sema, 1); b.waiters.Load() == 0 {
		return
	}
	b.lock.lock()
	w := b.pop(addressOf(sema))
	if w != nil {
		b.waiters.Add(-1)
		b.wakes++
	}
	b.lock.unlock()
	if w == nil {
		return
	}
	if w.since != 0 {
		now := nanotime()
		profileContention(now-w.since, 2+skip)
		w.since = now
	}
	handoff = handoff && tryAcquire(sema)
	w.success = handoff
	if ready(w.g); handoff && getg().m.pins == 0 {
		mcall(yieldLocally)
	}
}

//go:linkname sync_Semacquire sync.runtime_Semacquire
func sync_Semacquire(sema *uint32) { semacquire(sema, false, waitSemaphore, 0) }

//go:linkname sync_SemacquireRWMutexR sync.runtime_SemacquireRWMutexR
func sync_SemacquireRWMutexR(sema *uint32, front bool, skip int) {
	semacquire(sema, front, waitRLock, skip)
}

//go:linkname sync_SemacquireRWMutex sync.runtime_SemacquireRWMutex
func sync_SemacquireRWMutex(sema *uint32, front bool, skip int) {
	semacquire(sema, front, waitRWLock, skip)
}

//go:linkname sync_SemacquireWaitGroup sync.runtime_SemacquireWaitGroup
func sync_SemacquireWaitGroup(sema *uint32, durable bool) {
	reason := waitGroup
	if durable {
		reason = waitBubbleGroup
	}
	semacquire(sema, false, reason, 0)
}

//go:linkname sync_Semrelease sync.runtime_Semrelease
func sync_Semrelease(sema *uint32, handoff bool, skip int) { semrelease(sema, handoff, skip) }

//go:linkname mutex_Semacquire internal/sync.runtime_SemacquireMutex
func mutex_Semacquire(sema *uint32, front bool, skip int) { semacquire(sema, front, waitMutex, skip) }

//go:linkname mutex_Semrelease internal/sync.runtime_Semrelease
func mutex_Semrelease(sema *uint32, handoff bool, skip int) { semrelease(sema, handoff, skip) }

//go:linkname poll_Semacquire internal/poll.runtime_Semacquire
func poll_Semacquire(sema *uint32) { semacquire(sema, false, waitSemaphore, 0) }

//go:linkname poll_Semrelease internal/poll.runtime_Semrelease
func poll_Semrelease(sema *uint32) { semrelease(sema, false, 0) }

// Spinning on a mutex pays only if its holder may be running, and we have nothing better to do.
//
//go:linkname mutex_canSpin internal/sync.runtime_canSpin
//go:nosplit
func mutex_canSpin(spins int) bool {
	running := gomaxprocs - sched.idleCount.Load() - sched.spinners.Load()
	return spins < 4 && numCPU > 1 && running > 1 && getg().m.p.queue.empty()
}

// Each look at a mutex takes its cache line from the holder, so a spinner looks about as often as it
// could be parked and woken.
//
//go:linkname mutex_doSpin internal/sync.runtime_doSpin
func mutex_doSpin() { procyield(240) }

//go:linkname sync_canSpin sync.runtime_canSpin
func sync_canSpin(spins int) bool { return mutex_canSpin(spins) }

//go:linkname sync_doSpin sync.runtime_doSpin
func sync_doSpin() { mutex_doSpin() }

//go:linkname mutex_nanotime internal/sync.runtime_nanotime
func mutex_nanotime() int64 { return nanotime() }

// A notifyList is the inside of a sync.Cond. A waiter takes a ticket before it releases the
// program's lock, and is woken when that ticket is called, even if it has yet to park.
type notifyList struct {
	issued, called uint32
	lock           mutex
	waiters        waitq
}

//go:linkname notifyListCheck sync.runtime_notifyListCheck
func notifyListCheck(size uintptr) {
	if size != unsafe.Sizeof(notifyList{}) {
		throw("sync.Cond has an unexpected layout")
	}
}

//go:linkname notifyListAdd sync.runtime_notifyListAdd
func notifyListAdd(l *notifyList) uint32 { return atomic.Xadd(&l.issued, 1) - 1 }

//go:linkname notifyListWait sync.runtime_notifyListWait
func notifyListWait(l *notifyList, ticket uint32) {
	start := blockProfileStart()
	l.lock.lock()
	if int32(ticket-l.called) < 0 {
		l.lock.unlock()
		return
	}
	w := &getg().sudog
	w.ticket, w.elem = ticket, addressOf(l)
	l.waiters.push(w)
	parkUnlocking(waitCond, &l.lock)
	if KeepAlive(l); start != 0 {
		profileBlocking(start, 1)
	}
}

func wakeFromCond(gp *g) {
	if gp.bubble != nil && gp.bubble != getg().bubble {
		fatal("semaphore wake of synctest goroutine from outside bubble")
	}
	ready(gp)
}

//go:linkname notifyListNotifyAll sync.runtime_notifyListNotifyAll
func notifyListNotifyAll(l *notifyList) {
	if atomic.Load(&l.issued) == atomic.Load(&l.called) {
		return
	}
	l.lock.lock()
	w := l.waiters.first
	l.waiters, l.called = waitq{}, atomic.Load(&l.issued)
	l.lock.unlock()
	for w != nil {
		next := w.next
		wakeFromCond(w.g)
		w = next
	}
}

//go:linkname notifyListNotifyOne sync.runtime_notifyListNotifyOne
func notifyListNotifyOne(l *notifyList) {
	if atomic.Load(&l.issued) == atomic.Load(&l.called) {
		return
	}
	l.lock.lock()
	var w *sudog
	if atomic.Load(&l.issued) != l.called {
		for w = l.waiters.first; w != nil && w.ticket != l.called; {
			w = w.next
		}
		if l.called++; w != nil {
			l.waiters.remove(w)
		}
	}
	if l.lock.unlock(); w != nil {
		wakeFromCond(w.g)
	}
}

//go:linkname procPin
//go:nosplit
func procPin() int { return int(pin().p.id) }

//go:linkname procUnpin
//go:nosplit
func procUnpin() { unpin(getg().m) }

//go:linkname sync_procPin sync.runtime_procPin
//go:nosplit
func sync_procPin() int { return procPin() }

//go:linkname sync_procUnpin sync.runtime_procUnpin
//go:nosplit
func sync_procUnpin() { procUnpin() }

//go:linkname atomic_procPin sync/atomic.runtime_procPin
//go:nosplit
func atomic_procPin() int { return procPin() }

//go:linkname atomic_procUnpin sync/atomic.runtime_procUnpin
//go:nosplit
func atomic_procUnpin() { procUnpin() }
