// Channels. A goroutine that has to wait queues a sudog, and the goroutine that ends the wait
// completes the operation for it, copying straight between the two stacks.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/math"
	"internal/runtime/sys"
	"unsafe"
)

// Debuggers know the fields of hchan, waitq and sudog by name.
type hchan struct {
	qcount       uint // values in buf
	dataqsiz     uint
	buf          unsafe.Pointer
	sendx, recvx uint
	elemtype     *_type
	lock         mutex
	closed       uint32
	recvq, sendq waitq
	timer        *timer // the one that sends on it
	bubble       *bubble
}

// A sudog is a goroutine's place in a queue of waiters. The waiter's frame keeps alive whatever
// the addresses in it name.
type sudog struct {
	_          sys.NotInHeap
	next, prev *sudog
	g          *g
	elem       uintptr // the value to send or receive, or the semaphore
	channel    uintptr
	nextOfG    *sudog
	index      int32 // of its case in a select
	ticket     uint32
	inSelect   bool
	success    bool // a value or a semaphore was handed over, as opposed to a close

	// For semaphores.
	children [2]*sudog
	since    int64
}

type waitq struct{ first, last *sudog }

func (q *waitq) push(w *sudog) {
	if w.next, w.prev = nil, q.last; q.last == nil {
		q.first = w
	} else {
		q.last.next = w
	}
	q.last = w
}

// remove takes w out of the queue, if it is still there.
func (q *waitq) remove(w *sudog) {
	if w.prev != nil {
		w.prev.next = w.next
	} else if q.first == w {
		q.first = w.next
	}
	if w.next != nil {
		w.next.prev = w.prev
	} else if q.last == w {
		q.last = w.prev
	}
	w.next, w.prev = nil, nil
}

// claim takes the first waiter that another channel has not woken already.
func (q *waitq) claim() *sudog {
	for w := q.first; w != nil; w = q.first {
		q.remove(w)
		if !w.inSelect || atomic.Cas(&w.g.selectDone, 0, 1) {
			w.g.winner = w
			return w
		}
	}
	return nil
}

func makechan64(t *abi.ChanType, size int64) *hchan { return makechan(t, int(size)) }

func makechan(t *abi.ChanType, size int) *hchan {
	bytes, overflow := math.MulUintptr(t.Elem.Size_, uintptr(size))
	if overflow || bytes > maxAlloc-unsafe.Sizeof(hchan{}) || size < 0 {
		panic(plainError("makechan: size out of range"))
	}
	var c *hchan
	if bytes > 0 && bytes <= 16 && !t.Elem.Pointers() {
		small := new(struct {
			hchan
			buf [16]byte
		})
		c, small.hchan.buf = &small.hchan, unsafe.Pointer(&small.buf)
	} else {
		c = &hchan{buf: mallocgc(bytes, t.Elem, true)}
	}
	c.elemtype, c.dataqsiz, c.bubble = t.Elem, uint(size), getg().bubble
	return c
}

func (c *hchan) slot(i uint) unsafe.Pointer { return unsafe.Add(c.buf, uintptr(i)*c.elemtype.Size_) }

func (c *hchan) after(i uint) uint {
	if i+1 == c.dataqsiz {
		return 0
	}
	return i + 1
}

func (c *hchan) pushValue(src unsafe.Pointer) {
	typedmemmove(c.elemtype, c.slot(c.sendx), src)
	c.sendx = c.after(c.sendx)
	c.qcount++
}

func (c *hchan) popValue(dst unsafe.Pointer) {
	slot := c.slot(c.recvx)
	if dst != nil {
		typedmemmove(c.elemtype, dst, slot)
	}
	if c.elemtype.Pointers() {
		typedmemclr(c.elemtype, slot)
	}
	c.recvx = c.after(c.recvx)
	c.qcount--
}

// trySend sends on an open channel if it can without waiting. The channel is locked. The caller
// must ready the goroutine that it returns, if any, after unlocking.
func (c *hchan) trySend(src unsafe.Pointer) (woken *g, done bool) {
	if w := c.recvq.claim(); w != nil {
		if w.success = true; w.elem != 0 {
			typedmemmove(c.elemtype, pointerTo(w.elem), src)
		}
		return w.g, true
	}
	if c.qcount == c.dataqsiz {
		return nil, false
	}
	c.pushValue(src)
	return nil, true
}

// tryReceive is the counterpart of trySend. dst may be nil.
func (c *hchan) tryReceive(dst unsafe.Pointer) (woken *g, done, received bool) {
	w := c.sendq.claim()
	if w != nil {
		woken, w.success = w.g, true
	}
	switch {
	case c.qcount > 0:
		if c.popValue(dst); w != nil {
			c.pushValue(pointerTo(w.elem))
		}
	case w != nil:
		if dst != nil {
			typedmemmove(c.elemtype, dst, pointerTo(w.elem))
		}
	case c.closed != 0:
		if dst != nil {
			typedmemclr(c.elemtype, dst)
		}
		return nil, true, false
	default:
		return nil, false, false
	}
	return woken, true, true
}

// wait parks the goroutine in one of the queues of c, which is locked, and reports whether a value
// was handed over.
func (c *hchan) wait(q *waitq, elem unsafe.Pointer, reason waitReason) bool {
	gp, start := getg(), blockProfileStart()
	w := &gp.sudog
	w.inSelect, w.nextOfG, w.channel, w.elem = false, nil, addressOf(c), uintptr(elem)
	gp.waiting = w
	q.push(w)
	parkUnlocking(reason, &c.lock)
	gp.waiting = nil
	KeepAlive(elem)
	KeepAlive(c)
	success := w.success
	if start != 0 {
		profileBlocking(start, 2)
	}
	return success
}

func (c *hchan) checkBubble(operation string) {
	if c.bubble != nil && c.bubble != getg().bubble {
		fatalOutsideBubble(operation, "channel")
	}
}

func chansend1(c *hchan, src unsafe.Pointer) { chansend(c, src, true) }

func selectnbsend(c *hchan, src unsafe.Pointer) bool { return chansend(c, src, false) }

func chansend(c *hchan, src unsafe.Pointer, block bool) bool {
	if c == nil {
		if block {
			park(waitNilSend, nil, 0)
		}
		return false
	}
	c.checkBubble("send on")
	if !block && c.sendWouldWait() && atomic.Load(&c.closed) == 0 {
		return false // it was open when it was full, as a channel never reopens
	}
	c.lock.lock()
	if c.closed != 0 {
		c.lock.unlock()
		panicSendOnClosed()
	}
	woken, done := c.trySend(src)
	if done || !block {
		if c.lock.unlock(); woken != nil {
			ready(woken)
		}
		return done
	}
	reason := waitChanSend
	if c.bubble != nil {
		reason = waitBubbleSend
	}
	if !c.wait(&c.sendq, src, reason) {
		panicSendOnClosed()
	}
	return true
}

func panicSendOnClosed() { panic(plainError("send on closed channel")) }

// These need no lock, as each depends on one word.
func (c *hchan) sendWouldWait() bool {
	if c.dataqsiz == 0 {
		return atomic.Loadp(unsafe.Pointer(&c.recvq.first)) == nil
	}
	return atomic.Loaduint(&c.qcount) == c.dataqsiz
}

func (c *hchan) receiveWouldWait() bool {
	if c.dataqsiz == 0 {
		return atomic.Loadp(unsafe.Pointer(&c.sendq.first)) == nil
	}
	return atomic.Loaduint(&c.qcount) == 0
}

func chanrecv1(c *hchan, dst unsafe.Pointer) { chanrecv(c, dst, true) }

func chanrecv2(c *hchan, dst unsafe.Pointer) (received bool) {
	_, received = chanrecv(c, dst, true)
	return received
}

// selectnbrecv is mostly asked whether a context is done, and answers that without a call.
func selectnbrecv(dst unsafe.Pointer, c *hchan) (done, received bool) {
	if c != nil && c.bubble == nil && c.timer == nil && c.receiveWouldWait() {
		if atomic.Load(&c.closed) == 0 {
			return false, false
		}
		if dst == nil && c.isDrained() {
			return true, false
		}
	}
	return chanrecv(c, dst, false)
}

// isDrained needs no lock, as nothing is added to a channel once it is closed.
func (c *hchan) isDrained() bool {
	return atomic.Load(&c.closed) != 0 && atomic.Loaduint(&c.qcount) == 0
}

func chanrecv(c *hchan, dst unsafe.Pointer, block bool) (done, received bool) {
	if c == nil {
		if block {
			park(waitNilReceive, nil, 0)
		}
		return false, false
	}
	c.checkBubble("receive on")
	if c.timer != nil {
		c.timer.catchUp()
	}
	if !block && c.receiveWouldWait() && atomic.Load(&c.closed) == 0 {
		return false, false
	}
	if c.isDrained() {
		if dst != nil {
			typedmemclr(c.elemtype, dst)
		}
		return true, false
	}

	watched := block && c.timer != nil
	if watched {
		c.timer.watch(1)
	}
	c.lock.lock()
	woken, done, received := c.tryReceive(dst)
	switch {
	case done || !block:
		if c.lock.unlock(); woken != nil {
			ready(woken)
		}
	case c.bubble != nil:
		done, received = true, c.wait(&c.recvq, dst, waitBubbleReceive)
	default:
		done, received = true, c.wait(&c.recvq, dst, waitChanReceive)
	}
	if watched {
		c.timer.watch(-1)
	}
	return done, received
}

func closechan(c *hchan) {
	if c == nil {
		panic(plainError("close of nil channel"))
	}
	c.checkBubble("close of")
	c.lock.lock()
	if c.closed != 0 {
		c.lock.unlock()
		panic(plainError("close of closed channel"))
	}
	storeRelease(&c.closed, 1)
	var woken gQueue
	for w := c.recvq.claim(); w != nil; w = c.recvq.claim() {
		if w.success = false; w.elem != 0 {
			typedmemclr(c.elemtype, pointerTo(w.elem))
		}
		woken.pushFront(w.g)
	}
	for w := c.sendq.claim(); w != nil; w = c.sendq.claim() {
		w.success = false
		woken.pushFront(w.g)
	}
	c.lock.unlock()
	for woken.size > 0 {
		ready(woken.pop())
	}
}

// A timer's channel has a buffer, but passes for unbuffered.
func (c *hchan) hidesBuffer() bool { return c == nil || c.timer != nil }

func chanlen(c *hchan) int {
	if c.hidesBuffer() {
		return 0
	}
	return int(c.qcount)
}

func chancap(c *hchan) int {
	if c.hidesBuffer() {
		return 0
	}
	return int(c.dataqsiz)
}
