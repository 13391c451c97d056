// Waiting for file descriptors, with edge-triggered epoll, on behalf of internal/poll.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"internal/runtime/syscall/linux"
	"unsafe"
)

var poller struct {
	lock        mutex
	opened      atomic.Bool
	epoll       int32
	interrupter int32 // an eventfd
	interrupted atomic.Uint32
	records     pool
	waiters     atomic.Int32
	lastPoll    atomic.Int64
}

// Records are reused, so an event or a timer may arrive for a descriptor that has been closed.
// That can only cause a needless wake-up, after which the caller tries its operation again.
type pollDesc struct {
	_           sys.NotInHeap
	_           uintptr // for the pool
	lock        mutex
	fd          int32
	generation  uint16 // tells its events from those of the record's earlier uses
	closing     bool
	failed      bool
	read, write pollDirection
}

type pollDirection struct {
	waiter   *g
	ready    atomic.Bool // the goroutine that does the operation clears it without the lock
	deadline int64       // 0 for none, negative once it has passed
	timer    timer
}

// What internal/poll expects in return.
const (
	pollOK = iota
	pollClosing
	pollTimeout
	pollNotPollable
)

const generationShift = 48

func openPoller() {
	if poller.opened.Load() {
		return
	}
	poller.lock.lock()
	if !poller.opened.Load() {
		epoll, errno1 := linux.EpollCreate1(linux.EPOLL_CLOEXEC)
		interrupter, errno2 := linux.Eventfd(0, linux.EFD_CLOEXEC|linux.EFD_NONBLOCK)
		event := linux.EpollEvent{Events: linux.EPOLLIN}
		if errno := max(errno1, errno2); errno != 0 || linux.EpollCtl(epoll, linux.EPOLL_CTL_ADD, interrupter, &event) != 0 {
			print("runtime: epollcreate failed with ", errno, "\n")
			fatal("runtime: netpollinit failed")
		}
		poller.epoll, poller.interrupter = epoll, interrupter
		poller.opened.Store(true)
	}
	poller.lock.unlock()
}

// interruptPoll ends the current or next call of poll that waits.
func interruptPoll() {
	openPoller()
	if poller.interrupted.CompareAndSwap(0, 1) {
		one := uint64(1)
		write(uintptr(poller.interrupter), unsafe.Pointer(&one), 8)
	}
}

// poll returns the goroutines whose descriptors are ready. It waits for at most timeout, unless
// that is negative. It needs no processor.
func poll(timeout int64) (runnable gQueue) {
	openPoller()
	milliseconds := int32(-1)
	if timeout >= 0 {
		milliseconds = int32(max(min(timeout/millisecond, 1e9), min(timeout, 1)))
	}
	var events [128]linux.EpollEvent
	n, errno := linux.EpollWait(poller.epoll, events[:], int32(len(events)), milliseconds)
	if errno != 0 && errno != errInterrupted {
		print("runtime: epollwait on fd ", poller.epoll, " failed with ", errno, "\n")
		fatal("runtime: netpoll failed")
	}
	poller.lastPoll.Store(nanotime())
	for i := range n {
		if data := *(*uintptr)(unsafe.Pointer(&events[i].Data)); data != 0 {
			(*pollDesc)(pointerTo(data%(1<<generationShift))).notify(events[i].Events, uint16(data>>generationShift), &runnable)
		} else if timeout != 0 {
			var count [8]byte
			linux.Read(int(poller.interrupter), count[:])
			poller.interrupted.Store(0)
		}
	}
	return runnable
}

func (pd *pollDesc) notify(events uint32, generation uint16, runnable *gQueue) {
	const broken = linux.EPOLLHUP | linux.EPOLLERR
	pd.lock.lock()
	if pd.generation == generation {
		pd.failed = events == linux.EPOLLERR
		if events&(linux.EPOLLIN|linux.EPOLLRDHUP|broken) != 0 {
			pd.read.becomeReady(runnable)
		}
		if events&(linux.EPOLLOUT|broken) != 0 {
			pd.write.becomeReady(runnable)
		}
	}
	pd.lock.unlock()
}

func (d *pollDirection) becomeReady(runnable *gQueue) {
	d.ready.Store(true)
	if gp := d.takeWaiter(); gp != nil {
		gp.markRunnable()
		runnable.push(gp)
	}
}

func (d *pollDirection) takeWaiter() *g {
	gp := d.waiter
	if gp != nil {
		d.waiter = nil
		poller.waiters.Add(-1)
	}
	return gp
}

// interrupt wakes the waiter to find out about a close or a deadline.
func (d *pollDirection) interrupt() {
	if gp := d.takeWaiter(); gp != nil {
		ready(gp)
	}
}

func (pd *pollDesc) direction(mode int) *pollDirection {
	if mode == 'r' {
		return &pd.read
	}
	return &pd.write
}

func (pd *pollDesc) status(d *pollDirection) int {
	switch {
	case pd.closing:
		return pollClosing
	case d.deadline < 0:
		return pollTimeout
	case pd.failed && d == &pd.read: // a write will get a better error from the kernel
		return pollNotPollable
	}
	return pollOK
}

//go:linkname poll_serverInit internal/poll.runtime_pollServerInit
func poll_serverInit() { openPoller() }

//go:linkname poll_isServerDescriptor internal/poll.runtime_isPollServerDescriptor
func poll_isServerDescriptor(fd uintptr) bool {
	return poller.opened.Load() && (fd == uintptr(poller.epoll) || fd == uintptr(poller.interrupter))
}

//go:linkname poll_open internal/poll.runtime_pollOpen
func poll_open(fd uintptr) (*pollDesc, int) {
	poller.lock.lock()
	pd := (*pollDesc)(poller.records.get(unsafe.Sizeof(pollDesc{})))
	poller.lock.unlock()
	pd.lock.lock()
	pd.fd, pd.closing, pd.failed = int32(fd), false, false
	pd.read.ready.Store(false)
	pd.write.ready.Store(false)
	pd.generation++
	pd.lock.unlock()

	event := linux.EpollEvent{Events: linux.EPOLLIN | linux.EPOLLOUT | linux.EPOLLRDHUP | linux.EPOLLET}
	*(*uintptr)(unsafe.Pointer(&event.Data)) = uintptr(unsafe.Pointer(pd)) | uintptr(pd.generation)<<generationShift
	if errno := linux.EpollCtl(poller.epoll, linux.EPOLL_CTL_ADD, pd.fd, &event); errno != 0 {
		pd.free()
		return nil, int(errno)
	}
	return pd, 0
}

func (pd *pollDesc) free() {
	poller.lock.lock()
	poller.records.put(unsafe.Pointer(pd))
	poller.lock.unlock()
}

//go:linkname poll_close internal/poll.runtime_pollClose
func poll_close(pd *pollDesc) {
	var event linux.EpollEvent
	linux.EpollCtl(poller.epoll, linux.EPOLL_CTL_DEL, pd.fd, &event)
	pd.free()
}

//go:linkname poll_unblock internal/poll.runtime_pollUnblock
func poll_unblock(pd *pollDesc) {
	pd.lock.lock()
	pd.closing = true
	for _, d := range [...]*pollDirection{&pd.read, &pd.write} {
		pd.setDeadline(d, 0)
		d.interrupt()
	}
	pd.lock.unlock()
}

// poll_reset precedes each attempt at an operation, which will see whatever is ready now.
//
//go:linkname poll_reset internal/poll.runtime_pollReset
func poll_reset(pd *pollDesc, mode int) int {
	d := pd.direction(mode)
	d.ready.Store(false)
	return pd.status(d)
}

//go:linkname poll_wait internal/poll.runtime_pollWait
func poll_wait(pd *pollDesc, mode int) int {
	d := pd.direction(mode)
	for {
		pd.lock.lock()
		if status := pd.status(d); status != pollOK || d.ready.Load() {
			d.ready.Store(false)
			pd.lock.unlock()
			return status
		}
		d.waiter = getg()
		poller.waiters.Add(1)
		parkUnlocking(waitIO, &pd.lock)
		if d.ready.Load() {
			d.ready.Store(false)
			return pollOK
		}
	}
}

//go:linkname poll_setDeadline internal/poll.runtime_pollSetDeadline
func poll_setDeadline(pd *pollDesc, deadline int64, mode int) {
	if deadline > 0 {
		deadline = deadlineAfter(nanotime(), deadline)
	}
	pd.lock.lock()
	if !pd.closing && mode != 'w' {
		pd.setDeadline(&pd.read, deadline)
	}
	if !pd.closing && mode != 'r' {
		pd.setDeadline(&pd.write, deadline)
	}
	pd.lock.unlock()
}

func (pd *pollDesc) setDeadline(d *pollDirection, deadline int64) {
	if deadline > 0 && d.timer.queue == nil {
		d.timer = timer{queue: processorTimers(), fn: checkDeadlines, word: uintptr(unsafe.Pointer(pd))}
	}
	if deadline > 0 || d.deadline > 0 {
		d.timer.set(max(deadline, 0), 0)
	}
	if d.deadline = deadline; deadline < 0 {
		d.interrupt()
	}
}

// checkDeadlines goes by the clock, as the deadline may have moved since the timer fired.
func checkDeadlines(_ any, desc uintptr, _ int64) {
	pd, now := (*pollDesc)(pointerTo(desc)), nanotime()
	pd.lock.lock()
	for _, d := range [...]*pollDirection{&pd.read, &pd.write} {
		if 0 < d.deadline && d.deadline <= now {
			pd.setDeadline(d, -1)
		}
	}
	pd.lock.unlock()
}
