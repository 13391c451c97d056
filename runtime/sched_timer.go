// Timers. Each belongs for life to the queue of the processor or synctest bubble that made it, and
// that queue's lock guards it. Any processor may run any queue.
//
// A timer that sends on a channel is queued only while a goroutine waits on that channel. Otherwise
// it fires when the channel is next looked at, so an abandoned one is garbage like anything else.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

type timer struct {
	queue    *timerQueue
	when     int64 // 0 if it is stopped
	period   int64
	fn       func(arg any, word uintptr, late int64)
	arg      any
	word     uintptr
	channel  *hchan
	position int32  // in the queue, plus one
	watchers int32  // goroutines waiting on channel
	lot      uint32 // breaks ties at random in a bubble, where they are common
}

// A timerQueue is a four-way heap.
type timerQueue struct {
	lock     mutex
	earliest atomic.Int64 // 0 if it is empty
	entries  []timerEntry
	bubble   *bubble
	owner    int // the processor's id, if there is no bubble
}

type timerEntry struct {
	when  int64
	timer *timer
}

func (e timerEntry) before(other timerEntry) bool {
	return e.when < other.when || e.when == other.when && e.timer.lot < other.timer.lot
}

// time's tests ask whether short sleeps are precise.
//
//go:linkname haveHighResSleep
var haveHighResSleep = true

var (
	timerQueues [maxProcs]*timerQueue
	timerOwners processorSet // those whose queue has, or lately had, timers; changes under its lock
)

func processorTimers() *timerQueue {
	mp := pin()
	if timerQueues[mp.p.id] == nil {
		publishReference(&timerQueues[mp.p.id], &timerQueue{owner: int(mp.p.id)})
	}
	q := timerQueues[mp.p.id]
	unpin(mp)
	return q
}

func ownTimers() *timerQueue {
	if b := getg().bubble; b != nil {
		return &b.timers
	}
	return processorTimers()
}

func (q *timerQueue) now() int64 {
	if q.bubble != nil {
		return q.bubble.now
	}
	return nanotime()
}

func (q *timerQueue) place(i int, e timerEntry) {
	q.entries[i], e.timer.position = e, int32(i+1)
}

// settle puts e where it belongs, starting from the hole at i.
func (q *timerQueue) settle(i int, e timerEntry) {
	entries := q.entries
	for ; i > 0 && e.before(entries[(i-1)/4]); i = (i - 1) / 4 {
		q.place(i, entries[(i-1)/4])
	}
	for {
		least, first := i, e
		for child := 4*i + 1; child < min(4*i+5, len(entries)); child++ {
			if entries[child].before(first) {
				least, first = child, entries[child]
			}
		}
		if least == i {
			break
		}
		q.place(i, entries[least])
		i = least
	}
	q.place(i, e)
}

// update makes the queue agree with t, and reports whether its first deadline came closer.
func (q *timerQueue) update(t *timer) (sooner bool) {
	i := int(t.position) - 1
	if t.when != 0 && (t.channel == nil || t.watchers > 0) {
		if i < 0 {
			i, q.entries = len(q.entries), append(q.entries, timerEntry{})
		}
		if q.bubble != nil {
			t.lot = cheaprand()
		}
		q.settle(i, timerEntry{t.when, t})
	} else if i >= 0 {
		n := len(q.entries) - 1
		last := q.entries[n]
		q.entries[n], t.position = timerEntry{}, 0
		if q.entries = q.entries[:n]; i < n {
			q.settle(i, last)
		}
	}
	old, earliest := q.earliest.Load(), int64(0)
	if len(q.entries) > 0 {
		earliest = q.entries[0].when
	}
	if earliest != old {
		q.earliest.Store(earliest)
	}
	if old == 0 && earliest != 0 && q.bubble == nil && !timerOwners.bits().has(q.owner) {
		timerOwners.bits().add(q.owner)
	}
	return earliest != 0 && (old == 0 || earliest < old)
}

// updateAndUnlock also makes sure that some thread will wake in time for t.
func (q *timerQueue) updateAndUnlock(t *timer) {
	sooner, when := q.update(t), t.when
	q.lock.unlock()
	switch {
	case !sooner:
	case q.bubble != nil:
		if when <= q.bubble.now {
			q.runDue()
		}
	case sched.watching.Load() == 0:
		systemstack(ensureMonitor)
		wakeProcessor()
	case when < sched.watchUntil.Load():
		interruptPoll()
	}
}

// set schedules t, or stops it if when is 0, and reports whether it was pending. A tick that has
// been sent but not received is taken back.
func (t *timer) set(when, period int64) (pending bool) {
	q := t.queue
	q.lock.lock()
	pending = t.when != 0
	t.when, t.period = min(when, maxInt64-1), period
	if c := t.channel; c != nil && !c.receiveWouldWait() {
		c.lock.lock()
		for c.qcount > 0 {
			c.popValue(nil)
			pending = true
		}
		c.lock.unlock()
	}
	q.updateAndUnlock(t)
	return pending
}

// watch counts the goroutines that are about to wait on t's channel, or have finished.
func (t *timer) watch(delta int32) {
	t.queue.lock.lock()
	t.watchers += delta
	t.queue.updateAndUnlock(t)
}

// catchUp fires a channel's timer if it is due.
func (t *timer) catchUp() {
	q := t.queue
	if t.when == 0 {
		return
	}
	if now := q.now(); t.when <= now {
		systemstack(func() {
			q.lock.lock()
			if t.when != 0 && t.when <= now {
				q.fire(t, now)
			}
			q.lock.unlock()
		})
	}
}

// fire runs on the system stack with the queue locked. A send keeps the lock, so that it cannot
// come after a Stop.
func (q *timerQueue) fire(t *timer, now int64) {
	late, fn, arg, word := now-t.when, t.fn, t.arg, t.word
	if t.when = 0; t.period > 0 {
		if t.when = now + t.period - late%t.period; t.when < 0 || t.when == maxInt64 {
			t.when = maxInt64 - 1
		}
	}
	q.update(t)
	gp := getg()
	gp.bubble = q.bubble // for the time that it reads and the goroutines that it starts
	if t.channel != nil {
		fn(arg, word, late)
	} else {
		q.lock.unlock()
		fn(arg, word, late)
		q.lock.lock()
	}
	gp.bubble = nil
}

func (q *timerQueue) runDue() {
	now := q.now()
	if earliest := q.earliest.Load(); earliest == 0 || earliest > now {
		return
	}
	systemstack(func() {
		q.lock.lock()
		for len(q.entries) > 0 && q.entries[0].when <= now {
			q.fire(q.entries[0].timer, now)
		}
		q.lock.unlock()
	})
}

func runDueTimers(q *timerQueue) {
	if q != nil && q.earliest.Load() != 0 {
		q.runDue()
	}
}

// runTimersFrom runs the due timers of the processors from the given id up. Those that are active
// soon run their own, so they are left out unless all is set.
func runTimersFrom(first int, all bool) {
	owners, now := timerOwners.bits(), int64(0)
	for id := owners.next(first); id >= 0; id = owners.next(id + 1) {
		active := sched.active.bits().has(id)
		if active && !all {
			continue
		}

		q := timerQueues[id]
		earliest := q.earliest.Load()
		if earliest == 0 {
			if !active {
				q.forgetIfEmpty()
			}
			continue
		}
		if now == 0 {
			now = nanotime()
		}
		if earliest <= now {
			q.runDue()
		}
	}
}

func (q *timerQueue) forgetIfEmpty() {
	q.lock.lock()
	if len(q.entries) == 0 {
		timerOwners.bits().remove(q.owner)
	}
	q.lock.unlock()
}

// nextTimer returns the first deadline of any processor, or maxInt64.
func nextTimer() int64 {
	next, owners := int64(maxInt64), timerOwners.bits()
	for id := owners.next(0); id >= 0; id = owners.next(id + 1) {
		if earliest := timerQueues[id].earliest.Load(); earliest != 0 {
			next = min(next, earliest)
		}
	}
	return next
}

// deadlineAfter adds a positive duration to a time without overflowing.
func deadlineAfter(now, duration int64) int64 { return now + min(duration, maxInt64-1-now) }

//go:linkname time_Sleep time.Sleep
func time_Sleep(duration int64) {
	if duration <= 0 {
		return
	}
	gp := getg()
	if gp.timer == nil {
		gp.timer = &timer{fn: wakeSleeper, word: uintptr(unsafe.Pointer(gp))}
	}
	gp.timer.queue = ownTimers()
	park(waitSleep, startSleepTimer, uintptr(deadlineAfter(gp.timer.queue.now(), duration)))
}

func startSleepTimer(gp *g, when uintptr) { gp.timer.set(int64(when), 0) }

func wakeSleeper(_ any, gp uintptr, _ int64) { ready(gAt(gp)) }

// A timeTimer starts like time.Timer and time.Ticker.
type timeTimer struct {
	c           unsafe.Pointer
	initialized bool
	timer
}

//go:linkname time_newTimer time.newTimer
func time_newTimer(when, period int64, fn func(any, uintptr, int64), arg any, c *hchan) *timeTimer {
	t := &timeTimer{initialized: true, timer: timer{queue: ownTimers(), fn: fn, arg: arg}}
	if c != nil && debug.asynctimerchan == 0 {
		t.channel, c.timer = c, &t.timer
	}
	t.set(when, period)
	return t
}

func (t *timer) checkBubble(operation string) {
	if t.queue.bubble != nil && getg().bubble == nil {
		fatalOutsideBubble(operation, "timer")
	}
}

//go:linkname time_stopTimer time.stopTimer
func time_stopTimer(t *timeTimer) bool {
	t.checkBubble("stop of")
	return t.set(0, 0)
}

//go:linkname time_resetTimer time.resetTimer
func time_resetTimer(t *timeTimer, when, period int64) bool {
	t.checkBubble("reset of")
	return t.set(when, period)
}

//go:linkname time_runtimeNow time.runtimeNow
func time_runtimeNow() (sec int64, nsec int32, mono int64) {
	if b := getg().bubble; b != nil {
		return b.now / second, int32(b.now % second), 0
	}
	return time_now()
}

//go:linkname time_runtimeNano time.runtimeNano
func time_runtimeNano() int64 {
	if b := getg().bubble; b != nil {
		return b.now
	}
	return nanotime()
}

//go:linkname time_runtimeIsBubbled time.runtimeIsBubbled
func time_runtimeIsBubbled() bool { return getg().bubble != nil }
