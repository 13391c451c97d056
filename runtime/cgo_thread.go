// Threads in a program with C. The C library must make ours, and may make others that call Go.
//
// Such a foreign thread gets a locked goroutine, hostThread, at its first call. That goroutine
// "calls" the C that is already running, so every call from the thread is an ordinary callback.
// When the thread ends, a last callback ends the goroutine.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

type cgoThread struct {
	sp       uintptr // the end of what C has on its stack
	exitMask sigset  // for the C that runs once we have left the thread
	dyingOf  uint32  // the signal that dieAmongC has sent it
	foreign  bool
	launched bool // the C library made it for us
}

var (
	// spareThread is the record for the next foreign thread, which makes another once it can run Go.
	spareThread *m
	// initialized is nonzero once the packages are.
	initialized uint32
	// constructorSP is set if the runtime is part of a library for C.
	constructorSP uintptr
)

func shareFirstThread()
func pthreadEntry()
func resumeForeign()
func leaveThread(mp *m)
func leaveConstructor()

func threadID() uintptr { return uintptr(syscall3(sysGettid, 0, 0, 0)) }

func inLibrary() bool { return iscgo && constructorSP != 0 }

// snapshot copies the arguments or the environment, which C may change in place.
func snapshot(list []*byte) []*byte {
	copied := unsafe.Slice((**byte)(allocateMetadata(uintptr(len(list)+1)*wordSize)), len(list))
	n := 0
	for ; n < len(list) && list[n] != nil; n++ {
		copied[n] = list[n]
	}
	return copied[:n]
}

// launchPthread runs on the system stack.
func launchPthread(mp *m) {
	start := [...]uintptr{uintptr(unsafe.Pointer(mp.g0)), 0, abi.FuncPCABIInternal(pthreadEntry)}
	mp.cgo.foreign, mp.cgo.exitMask = false, allSignals&^libcSignals
	threads.lock.lock()
	callBriefly(_cgo_thread_start, addressOf(&start))
	threads.lock.unlock()
}

func startPthread() {
	gp := getg()
	gp.stack.hi = gp.stack.lo + systemStackSize // runtime/cgo wrote over it
	if gp.m.cgo.launched = true; gp.m == &m0 {
		m0.procid = uint64(threadID())
	} else {
		gp.m.enlist()
	}
	mstart()
}

// enlist adds the running thread to the list. Until then, nobody knows its id.
func (mp *m) enlist() {
	mp.procid = uint64(threadID())
	threads.lock.lock()
	if !mp.cgo.foreign {
		threads.count++
		checkThreadLimit()
	}
	mp.alive, mp.nextAll = 1, threads.all
	storeRelease(&threads.all, mp)
	mp.startSampleTimer()
	threads.lock.unlock()
}

// returnThreadToC is the last step of exitThread. Signals are blocked.
func returnThreadToC(mp *m) {
	if currentSignalStack().base == mp.gsignal.stack.lo {
		none := signalStack{flags: signalStackDisabled}
		syscall3(sysSigaltstack, addressOf(&none), 0, 0)
	}
	leaveThread(mp)
}

func admitForeignThreads() {
	atomic.Store(&initialized, 1)
	futexWake(&initialized, 1<<31-1)
}

// adoptThread runs on the new g0 of a foreign thread, and does not return.
func adoptThread() {
	mp := getg().m
	mp.cgo.foreign = true
	mp.enlist()
	storeRelease(&spareThread, newThread())
	for atomic.Load(&initialized) == 0 {
		futexWait(&initialized, 0, -1)
	}

	// It keeps its own signal stack and mask, as far as Go can run with them.
	if currentSignalStack().flags&signalStackDisabled != 0 {
		ours := signalStack{base: mp.gsignal.stack.lo, size: mp.gsignal.stack.size()}
		syscall3(sysSigaltstack, addressOf(&ours), 0, 0)
	}
	mp.cgo.exitMask = setSignalMask(allSignals)
	setSignalMask(mp.cgo.exitMask &^ admittedSignals())
	if *(*uintptr)(_cgo_pthread_key_created) != 0 {
		callBriefly(_cgo_bindm, uintptr(unsafe.Pointer(mp))) // asks for a callback at its end
	}

	mp.queueForProcessor()
	body := hostThread
	gp := newGoroutine(*(**funcval)(unsafe.Pointer(&body)), &noParent, 0)
	mp.lockedInternal = 1
	mp.bind(gp)
	execute(gp)
}

// queueForProcessor is for a thread that has no goroutine yet. Its g0 stands in line as a locked
// goroutine, so that whoever finds it hands over a processor.
func (mp *m) queueForProcessor() {
	sched.lock.lock()
	sched.awake++
	if pp := takeIdleProcessor(); pp != nil {
		sched.lock.unlock()
		mp.acquire(pp)
		return
	}
	mp.g0.lockedm = mp
	sched.runnable.push(mp.g0)
	mp.awaitProcessor()
}

func hostThread() {
	mp := pin()
	mp.p.cgoCalls-- // the program did not make this one
	unpin(mp)
	cgocall(abi.FuncPCABIInternal(resumeForeign), 0)
}

// endForeignThread does not return. The goroutine may still be in callbacks whose C is gone, if the
// thread was cancelled or called pthread_exit under them.
func endForeignThread() {
	gp := getg()
	mp := gp.m
	mp.cgo.sp = addressOf(&mp.callback().resume) // for leaveThread
	mp.lockedInternal, gp.noCallback = 0, false  // for the records' next users
	mcall(endGoroutine)
}

// awaitsForeignCall reports whether gp is only a foreign thread's place in Go, and is not in use.
func (gp *g) awaitsForeignCall() bool {
	mp := gp.lockedm
	return mp != nil && mp.cgo.foreign && mp.lockedInternal <= 1
}
