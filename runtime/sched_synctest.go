// Bubbles, for testing/synctest: groups of goroutines with a fake clock, which advances only when
// all of them are durably blocked.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

type bubble struct {
	lock    mutex
	id      uint64
	now     int64
	timers  timerQueue
	root    *g // called Run, and drives the clock
	main    *g // nil once it has exited
	waiter  *g // is in Wait
	members int
	active  int // members that are not durably blocked, and holds from outside
}

var lastBubbleID atomic.Uint64

// durableBubble returns gp's bubble if only that bubble can end gp's wait.
func (gp *g) durableBubble() *bubble {
	if gp.waitreason.durable() {
		return gp.bubble
	}
	return nil
}

func (b *bubble) join() {
	b.lock.lock()
	b.members++
	b.active++
	b.lock.unlock()
}

func (b *bubble) leave(gp *g) {
	b.lock.lock()
	if b.members--; gp == b.main {
		b.main = nil
	}
	b.lock.unlock()
	b.deactivate()
}

func (b *bubble) activate() {
	b.lock.lock()
	b.active++
	b.lock.unlock()
}

// deactivate wakes the waiter or the root if that leaves nothing active.
func (b *bubble) deactivate() {
	b.lock.lock()
	if b.active--; b.active == 0 {
		gp := b.root
		if next := b.timers.earliest.Load(); b.waiter != nil && (next == 0 || next > b.now) {
			gp, b.waiter = b.waiter, nil
		}
		b.active++
		gp.markRunnable()
		runqput(getg().m.p, gp, true)
		wakeProcessor()
	}
	b.lock.unlock()
}

func fatalOutsideBubble(operation, thing string) {
	fatal(operation + " synctest " + thing + " from outside bubble")
}

type bubbleDeadlock struct{ reason string }

func (e bubbleDeadlock) Error() string { return "deadlock: " + e.reason }

//go:linkname synctest_Run internal/synctest.Run
func synctest_Run(fn func()) {
	const year2000 = 946684800 * second
	gp, pc := getg(), sys.GetCallerPC()
	if debug.asynctimerchan != 0 {
		panic("synctest.Run not supported with asynctimerchan!=0")
	}
	if gp.bubble != nil {
		panic("synctest.Run called from within a synctest bubble")
	}
	b := &bubble{id: lastBubbleID.Add(1), now: year2000, root: gp, members: 1, active: 1}
	b.timers.bubble, gp.bubble = b, b
	systemstack(func() {
		b.main = newGoroutine(*(**funcval)(unsafe.Pointer(&fn)), gp, pc)
		runqput(gp.m.p, b.main, true)
		ensureMonitor()
	})
	for {
		park(waitBubbleRun, nil, 0)
		next := b.timers.earliest.Load()
		if next == 0 || b.main == nil && next > b.now {
			break
		}
		b.now = max(b.now, next)
		b.timers.runDue()
	}
	gp.bubble = nil
	switch {
	case b.members == 1:
	case b.main == nil:
		panic(bubbleDeadlock{"main bubble goroutine has exited but blocked goroutines remain"})
	default:
		panic(bubbleDeadlock{"all goroutines in bubble are blocked"})
	}
}

//go:linkname synctest_Wait internal/synctest.Wait
func synctest_Wait() {
	gp := getg()
	b := gp.bubble
	if b == nil {
		panic("goroutine is not in a bubble")
	}
	b.lock.lock()
	if b.waiter != nil {
		b.lock.unlock()
		panic("wait already in progress")
	}
	b.waiter = gp
	parkUnlocking(waitBubbleWait, &b.lock)
}

//go:linkname synctest_IsInBubble internal/synctest.IsInBubble
func synctest_IsInBubble() bool { return getg().bubble != nil }

//go:linkname synctest_acquire internal/synctest.acquire
func synctest_acquire() any {
	b := getg().bubble
	if b == nil {
		return nil
	}
	b.activate()
	return b
}

//go:linkname synctest_release internal/synctest.release
func synctest_release(b any) { b.(*bubble).deactivate() }

//go:linkname synctest_inBubble internal/synctest.inBubble
func synctest_inBubble(b any, fn func()) {
	gp := getg()
	if gp.bubble != nil {
		panic("goroutine is already bubbled")
	}
	gp.bubble = b.(*bubble)
	defer func() { gp.bubble = nil }()
	fn()
}

// Which bubble an object such as a WaitGroup belongs to, as internal/synctest numbers it.
const (
	ownedByNone = iota
	ownedByCurrent
	ownedByOther
)

func bubbleOwning(object unsafe.Pointer, claim bool) (owner int) {
	s, _ := findObject(uintptr(object))
	if s == nil {
		return ownedByNone
	}
	id := getg().bubble.id
	s.specialLock.lock()
	switch sp := *s.find(specialBubble, uintptr(object), 0); {
	case sp == nil && claim:
		s.attach(specialBubble, uintptr(object), 0, 0, id)
		owner = ownedByCurrent
	case sp == nil:
	case sp.id == id:
		owner = ownedByCurrent
	default:
		owner = ownedByOther
	}
	s.specialLock.unlock()
	KeepAlive(object)
	return owner
}

//go:linkname synctest_associate internal/synctest.associate
func synctest_associate(object unsafe.Pointer) int { return bubbleOwning(object, true) }

//go:linkname synctest_isAssociated internal/synctest.isAssociated
func synctest_isAssociated(object unsafe.Pointer) bool {
	return bubbleOwning(object, false) == ownedByCurrent
}

//go:linkname synctest_disassociate internal/synctest.disassociate
func synctest_disassociate(object unsafe.Pointer) { detach(specialBubble, uintptr(object), 0) }
