// Blocking, waking and yielding goroutines.

package runtime

type waitReason uint8

// Delve has a table of words for these numbers.
const (
	waitIO            waitReason = 2
	waitPanic         waitReason = 6
	waitFinalizer     waitReason = 10
	waitSemaphore     waitReason = 13
	waitSleep         waitReason = 14
	waitNilReceive    waitReason = 15
	waitNilSend       waitReason = 16
	waitEmptySelect   waitReason = 17
	waitSelect        waitReason = 18
	waitChanReceive   waitReason = 19
	waitChanSend      waitReason = 20
	waitCond          waitReason = 21
	waitMutex         waitReason = 22
	waitRLock         waitReason = 23
	waitRWLock        waitReason = 24
	waitGroup         waitReason = 25
	waitCollection    waitReason = 27
	waitDebugger      waitReason = 31
	waitCoroutine     waitReason = 38
	waitBubbleRun     waitReason = 40
	waitBubbleWait    waitReason = 41
	waitBubbleReceive waitReason = 42
	waitBubbleSend    waitReason = 43
	waitBubbleSelect  waitReason = 44
	waitBubbleGroup   waitReason = 45
)

// durable reports whether only another goroutine of the same synctest bubble can end the wait.
func (r waitReason) durable() bool {
	return waitSleep <= r && r <= waitEmptySelect || r == waitCond || r >= waitCoroutine
}

var waitReasonText = [...]string{
	waitIO:            "IO wait",
	waitChanReceive:   "chan receive",
	waitChanSend:      "chan send",
	waitSelect:        "select",
	waitSemaphore:     "semacquire",
	waitMutex:         "sync.Mutex.Lock",
	waitRLock:         "sync.RWMutex.RLock",
	waitRWLock:        "sync.RWMutex.Lock",
	waitGroup:         "sync.WaitGroup.Wait",
	waitFinalizer:     "finalizer wait",
	waitCollection:    "wait for GC cycle",
	waitPanic:         "panicwait",
	waitDebugger:      "debug call",
	waitNilReceive:    "chan receive (nil chan)",
	waitNilSend:       "chan send (nil chan)",
	waitEmptySelect:   "select (no cases)",
	waitSleep:         "sleep",
	waitCond:          "sync.Cond.Wait",
	waitCoroutine:     "coroutine",
	waitBubbleRun:     "synctest.Run",
	waitBubbleWait:    "synctest.Wait",
	waitBubbleReceive: "chan receive",
	waitBubbleSend:    "chan send",
	waitBubbleSelect:  "select",
	waitBubbleGroup:   "sync.WaitGroup.Wait",
}

// park blocks the goroutine until ready is called on it. commit, if not nil, runs on the system
// stack once the goroutine has stopped, and is what lets a waker find it. arg must not point into
// the goroutine's stack.
//
//go:nosplit
func park(reason waitReason, commit func(*g, uintptr), arg uintptr) {
	gp := getg()
	gp.waitreason = reason
	*wordAt(addressOf(&gp.m.commit)) = *wordAt(addressOf(&commit)) // never a closure, so no barrier
	gp.m.commitArg = arg
	mcall(finishParking)
}

// parkUnlocking is park for a goroutine that holds the lock under which its waker will find it.
//
//go:nosplit
func parkUnlocking(reason waitReason, l *mutex) { park(reason, unlockParked, addressOf(l)) }

func unlockParked(_ *g, l uintptr) { (*mutex)(pointerTo(l)).unlock() }

func finishParking(gp *g) {
	trace(goroutineBlocks, gp, 0)
	mp, bubble := gp.m, gp.durableBubble()
	mp.curg, gp.m = nil, nil
	gp.setStatus(gWaiting)
	if mp.commit != nil {
		mp.commit(gp, mp.commitArg)
	}
	if bubble != nil {
		bubble.deactivate()
	}
	schedule()
}

// ready makes a parked goroutine runnable, next on this processor.
func ready(gp *g) {
	mp := pin()
	if bubble := gp.durableBubble(); bubble != nil {
		bubble.activate()
	}
	gp.markRunnable()
	runqput(mp.p, gp, true)
	wakeProcessor()
	unpin(mp)
}

func (gp *g) markRunnable() {
	if gp.status() != gWaiting {
		throw("ready: the goroutine is not waiting")
	}
	trace(goroutineWakes, gp, 0)
	gp.countWait()
	gp.setStatus(gRunnable)
}

// countWait times one wait for a processor in 64, as the clock costs as much as a switch.
func (gp *g) countWait() {
	if gp.readies++; gp.readies%64 == 1 {
		gp.timeWait()
	}
}

//go:noinline
func (gp *g) timeWait() { gp.readySince = nanotime() }

// Gosched lets other goroutines run.
//
//go:nosplit
func Gosched() { mcall(yield) }

func stopRunning(gp *g) *p {
	mp := gp.m
	mp.curg, gp.m = nil, nil
	gp.countWait()
	gp.setStatus(gRunnable)
	return mp.p
}

// yield puts the running goroutine behind all others.
func yield(gp *g) {
	trace(goroutineYields, gp, 0)
	sendToBack(gp)
}

func sendToBack(gp *g) {
	stopRunning(gp).slices++
	var one gQueue
	one.push(gp)
	share(&one)
	schedule()
}

// yieldLocally puts it behind those of its own processor.
func yieldLocally(gp *g) {
	trace(goroutineYields, gp, 0)
	runqput(stopRunning(gp), gp, false)
	schedule()
}

// goschedguarded is called by loops that gc compiles with preemption checks.
//
//go:nosplit
func goschedguarded() {
	if getg().m.pins == 0 {
		mcall(yield)
	}
}
