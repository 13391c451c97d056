// The scheduler's three kinds of record, and the life of a goroutine.
//
// A g is a goroutine, an m a thread, and a p a processor: the right to run Go code, with the caches
// that go with it. There are GOMAXPROCS processors. All three live outside the heap and are reused
// but never freed, so pointers to them need no write barrier. Debuggers know the first fields of g
// and m, and this file, by name.

package runtime

import (
	"internal/abi"
	"internal/chacha8rand"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

type stack struct{ lo, hi uintptr }

//go:nosplit
func (s stack) contains(addr uintptr) bool { return addr-s.lo < s.hi-s.lo }

func (s stack) size() uintptr { return s.hi - s.lo }

// A gobuf is where a stopped goroutine resumes.
type gobuf struct {
	sp, pc uintptr
	ctxt   uintptr // the closure register
	bp     uintptr
	lr     uintptr // the link register, if there is one
}

// A goroutine's status, numbered as debuggers expect. Only its current owner writes it.
const (
	gRunnable = 1
	gRunning  = 2
	gSyscall  = 3
	gWaiting  = 4
	gDead     = 6
)

type g struct {
	_           sys.NotInHeap
	stack       stack
	stackguard0 uintptr // compiled code calls morestack when SP is below this
	stackguard1 uintptr // the same, for go:systemstack functions
	_panic      *_panic
	_defer      *_defer
	m           *m
	sched       gobuf
	syscallsp   uintptr // nonzero during a system call
	syscallpc   uintptr
	next        *g // in a gQueue
	lockedm     *m
	waiting     *sudog // its places in channel queues, in locking order
	scanned     uint32 // see ensureScanned
	selectDone  uint32

	atomicstatus struct{ value uint32 }
	index        uint32 // in allgs
	goid         uint64 // assembly in several modules reads this at offset 152

	winner *sudog // the place in a queue that woke it

	waitreason   waitReason
	preempt      bool // it has been asked to stop
	system       bool // it belongs to the runtime
	leaked       bool // as the last search found
	paniconfault bool
	resumedOpen  bool // a recovery left open-coded defers for deferreturn
	readies      uint8
	fipsState    uint8
	fipsBypass   bool
	noCallback   bool // its call of C has promised not to call Go
	fixedTiming  bool // see sched_timing.go

	// Where a thread's own stack starts. In sched.sp, Delve would take it for C's frames.
	systemSP uintptr

	trace goroutineTrace

	waitsince  int64 // when a collection first saw it blocked
	readySince int64 // nonzero if this wait for a processor is being timed
	parentGoid uint64
	gopc       uintptr // the go statement that made it
	startpc    uintptr
	registers  *registers // if a signal stopped it; its top frame then has no pointer map
	fault      fault
	sudog      sudog // for every wait but select

	// These point into the heap, and are scanned with the stack.
	labels    unsafe.Pointer
	bubble    *bubble
	timer     *timer
	coro      *coro
	ancestors *[]ancestor
}

//go:nosplit
func (gp *g) status() uint32 { return gp.atomicstatus.value }

//go:nosplit
func (gp *g) setStatus(status uint32) { storeRelease(&gp.atomicstatus.value, status) }

type m struct {
	_       sys.NotInHeap
	tls     *g // the thread-local g, unless C is linked
	self    *m
	g0      *g // the system stack
	gsignal *g // the signal stack
	curg    *g
	p       *p
	procid  uint64
	id      int64
	pins    int32
	alive   uint32 // the kernel clears this when the thread has gone

	wake     event
	nextp    *p // given to it while it slept
	next     *m // in the idle, requested or retired list
	nextAll  *m
	spinning bool // it is looking for work to steal

	fixedTiming bool // as it last set the switch

	lockedg        *g
	lockedInternal uint32
	lockedExternal uint32
	interrupted    *g // those that wait for a debugger's calls, innermost first

	// The arguments of park.
	commit    func(*g, uintptr)
	commitArg uintptr

	registers    *registers // ready for the next goroutine that a signal stops
	preemptSent  uint32
	syscallOwed  uint32  // doAllThreadsSyscall waits for it
	sampleTimer  uint32  // one more than the kernel's id, while a CPU profile runs
	clockSP      uintptr // the goroutine's SP during readClock
	forkMask     sigset
	forking      bool
	crashContext uintptr // the signalContext of a fatal signal
	crashSignal  uint32
	dying        int32
	throwing     bool // dying of the runtime's own fault
	printDepth   int32
	capture      capture

	cheapState uint64
	seeded     bool
	random     chacha8rand.State
	frames     frameCache
	trace      *traceWriter
	cgo        cgoThread
}

// A processor's status, guarded by sched.lock.
const (
	pIdle = iota
	pOwned
	pPaused // its thread waits for the world to restart
)

type p struct {
	_         sys.NotInHeap
	id        int32
	status    uint32
	m         *m
	next      *p // in the idle list
	idleSince int64

	syscaller  uintptr // its thread, while that is in a system call and may lose it
	slices     uint32  // time slices begun
	syscalls   uint32
	observed   observation // the monitor's notes
	wasAwaited bool        // by a pause that was called off

	generator generator

	traceGeneration uint32 // the last that described it
	traceSequence   uint64
	traceWorker     *g // see startWorker

	queue     runQueue
	deadGs    gQueue
	nextGoid  uint64
	created   uint64
	mutexWait int64 // how long the goroutines that it woke had waited for mutexes
	lastLoss  mutexLoss
	sudogs    *sudog
	nsudogs   int32
	stacks    [stackOrders]stackCache

	profileRate int       // the MemProfileRate that its runs were planned for
	pages       pageRange // taken from the heap, and not yet in a span
	runs        [classCount]run
	heldClasses classSet // those whose run has a span
	sweepClass  int      // where it last found a span to sweep
	marker      marker
	barrier     barrierBuffer

	cgoCalls int64
}

// A gQueue is a first-in, first-out list of goroutines.
type gQueue struct {
	head, tail *g
	size       int32
}

func (q *gQueue) push(gp *g) {
	gp.next = nil
	if q.head == nil {
		q.head = gp
	} else {
		q.tail.next = gp
	}
	q.tail = gp
	q.size++
}

func (q *gQueue) pushFront(gp *g) {
	if gp.next = q.head; q.head == nil {
		q.tail = gp
	}
	q.head = gp
	q.size++
}

func (q *gQueue) pop() *g {
	gp := q.head
	if gp != nil {
		q.head = gp.next
		q.size--
	}
	return gp
}

// takeAll moves the goroutines of other to the end of q.
func (q *gQueue) takeAll(other *gQueue) {
	if other.head == nil {
		return
	}
	if q.head == nil {
		q.head = other.head
	} else {
		q.tail.next = other.head
	}
	q.tail = other.tail
	q.size += other.size
	*other = gQueue{}
}

var (
	// allgs lists every g ever made. It only grows, and an outgrown array stays valid.
	allgs   []*g
	allglen uintptr

	goroutines struct {
		lock     mutex
		dead     gQueue  // without stacks
		inUse    uintptr // the address of a bitset of the others, by index
		lastGoid atomic.Uint64
		system   atomic.Int32
	}
)

// everyG returns the goroutines so far, dead ones included. It needs no lock.
func everyG() []*g {
	n := atomic.Loaduintptr(&allglen)
	return unsafe.Slice((**g)(atomic.Loadp(unsafe.Pointer(&allgs))), n)
}

// goroutinesInUse leaves out all but a few of the dead, which may far outnumber the living.
func goroutinesInUse() bitset {
	words := (atomic.Loaduintptr(&allglen) + 63) / 64
	return unsafe.Slice((*uint64)(pointerTo(atomic.Loaduintptr(&goroutines.inUse))), words)
}

// nextG returns the living goroutine that follows gp, or the first if gp is nil. It needs no lock.
func nextG(gp *g) *g {
	inUse, from := goroutinesInUse(), 0
	if gp != nil {
		from = int(gp.index) + 1
	}
	all := everyG()
	for i := inUse.next(from); i >= 0 && i < len(all); i = inUse.next(i + 1) {
		if atomic.Load(&all[i].atomicstatus.value) != gDead { // and so sees where it stopped
			return all[i]
		}
	}
	return nil
}

func allocateG() *g {
	gp := (*g)(allocateMetadata(unsafe.Sizeof(g{})))
	gp.setStatus(gDead)
	gp.sudog.g = gp
	gp.stackguard1 = ^uintptr(0)

	goroutines.lock.lock()
	if len(allgs) == cap(allgs) {
		growGoroutineLists()
	}
	gp.index, gp.readies = uint32(allglen), uint8(allglen)
	allgs = allgs[:len(allgs)+1]
	allgs[gp.index] = gp
	storeRelease(&allglen, allglen+1)
	goroutinesInUse().set(gp.index)
	goroutines.lock.unlock()
	return gp
}

func growGoroutineLists() {
	size := max(4*allglen, 64)
	list := unsafe.Slice((**g)(allocateMetadata(size*wordSize)), size)
	publishReference(&allgs, list[:copy(list, allgs)])

	inUse := allocateMetadata(size / 8)
	memmove(inUse, pointerTo(goroutines.inUse), allglen/8)
	storeRelease(&goroutines.inUse, uintptr(inUse))
}

// deadBatch is how many dead goroutines move at once between a processor and the shared list.
const deadBatch = 64

func (pp *p) reuseG() *g {
	if pp.deadGs.size == 0 && goroutines.dead.size > 0 {
		goroutines.lock.lock()
		inUse := goroutinesInUse()
		for pp.deadGs.size < deadBatch && goroutines.dead.size > 0 {
			gp := goroutines.dead.pop()
			inUse.set(gp.index)
			pp.deadGs.push(gp)
		}
		goroutines.lock.unlock()
	}
	if gp := pp.deadGs.pop(); gp != nil {
		return gp
	}
	return allocateG()
}

func (pp *p) retireG(gp *g) {
	if debug.clobberfree != 0 {
		poison(gp.stack.lo, gp.stack.size())
	}
	if gp.stack.size() != startingStackSize {
		pp.dropStack(gp)
	}
	pp.deadGs.pushFront(gp)
	if pp.deadGs.size < 4*deadBatch {
		return
	}
	var surplus gQueue
	for range deadBatch {
		gp := pp.deadGs.pop()
		pp.dropStack(gp)
		surplus.push(gp)
	}
	goroutines.lock.lock()
	inUse := goroutinesInUse()
	for gp := surplus.head; gp != nil; gp = gp.next {
		inUse.unset(gp.index)
	}
	goroutines.dead.takeAll(&surplus)
	goroutines.lock.unlock()
}

// newproc implements the go statement.
func newproc(fn *funcval) {
	parent, pc := getg(), sys.GetCallerPC()
	if fn == nil {
		fatal("go of nil func value")
	}
	var ancestors *[]ancestor
	if debug.tracebackancestors != 0 {
		ancestors = describeAncestors(parent)
	}
	systemstack(func() {
		newg := newGoroutine(fn, parent, pc)
		newg.ancestors = ancestors
		runqput(getg().m.p, newg, true) // Delve reads newg here, to step into a go statement
		ensureMonitor()
		wakeProcessor()
	})
}

// newGoroutine makes a runnable goroutine that will call fn. It runs on the system stack.
func newGoroutine(fn *funcval, parent *g, pc uintptr) *g {
	pp := getg().m.p
	gp := pp.reuseG()
	if writeBarrier.enabled {
		ensureScanned(gp) // while it is empty: all that it will hold is in the snapshot already
	}
	if gp.stack.lo == 0 {
		gp.stack = pp.allocateStack(startingStackSize)
	}

	// The words above the return address are room for a callee to spill into.
	sp := gp.stack.hi - 4*wordSize
	gp.sched.sp, gp.sched.pc, gp.sched.ctxt, gp.sched.bp = sp, fn.fn, addressOf(fn), 0
	if exit := abi.FuncPCABIInternal(goexit) + sys.PCQuantum; hasLinkRegister {
		gp.sched.lr = exit
	} else {
		*wordAt(sp) = exit
	}
	gp.startpc, gp.gopc, gp.parentGoid = fn.fn, pc, parent.goid
	gp.labels, gp.fipsBypass = parent.labels, parent.fipsBypass
	gp.inheritTiming(parent)
	if gp.bubble = parent.bubble; gp.bubble != nil {
		gp.bubble.join()
	}

	gp.goid = pp.newGoid()
	pp.created++
	trace(goroutineCreated, gp, 0)
	gp.countWait()
	gp.setStatus(gRunnable)
	return gp
}

func (pp *p) newGoid() uint64 {
	const batch = 16
	if pp.nextGoid%batch == 0 {
		pp.nextGoid = goroutines.lastGoid.Add(batch) - batch
	}
	pp.nextGoid++
	return pp.nextGoid
}

// startSystemGoroutine starts a goroutine that NumGoroutine and tracebacks leave out.
// fn must not be a closure.
func startSystemGoroutine(fn func()) {
	systemstack(func() {
		gp := newGoroutine(*(**funcval)(unsafe.Pointer(&fn)), &noParent, 0)
		gp.setSystem(true)
		runqput(getg().m.p, gp, false)
		ensureMonitor()
		wakeProcessor()
	})
}

var noParent g

func (gp *g) setSystem(system bool) {
	if gp.system = system; system {
		goroutines.system.Add(1)
	} else {
		goroutines.system.Add(-1)
	}
}

// exitGoroutine is where a goroutine's first function returns to.
func exitGoroutine() {
	if getg().coro != nil {
		mcall(exitCoroutine)
	}
	mcall(endGoroutine)
}

func endGoroutine(gp *g) {
	locked := gp.lockedm != nil
	destroy(gp)
	if locked {
		exitThread() // the goroutine may have changed the thread in ways that others must not see
	}
	schedule()
}

// destroy recycles the thread's goroutine.
func destroy(gp *g) {
	mp := gp.m
	trace(goroutineEnds, gp, 0)
	gp.setStatus(gDead)
	mp.curg, mp.lockedg, gp.m, gp.lockedm = nil, nil, nil, nil
	if gp.bubble != nil {
		gp.bubble.leave(gp)
	}
	if gp.system {
		gp.setSystem(false)
	}
	gp._panic, gp._defer = nil, nil
	gp.labels, gp.bubble, gp.timer, gp.coro = nil, nil, nil, nil // nothing scans a dead goroutine
	gp.ancestors, gp.leaked = nil, false
	gp.paniconfault, gp.fipsState, gp.fault.signal = false, 0, 0
	mp.p.retireG(gp)
}

// NumGoroutine returns the number of goroutines that exist.
func NumGoroutine() int {
	n := int32(atomic.Loaduintptr(&allglen)) - goroutines.dead.size - goroutines.system.Load()
	for _, pp := range everyP() {
		n -= pp.deadGs.size
	}
	return int(max(n, 1)) // the counts change while we read them
}
