// Calls that a debugger makes, as for Delve's call command. arch_debug_*.s has the protocol.
//
// The debugger may stop a goroutine where its frame has no pointer map, so that stack cannot move.
// The call therefore runs on a new goroutine, which borrows the thread: debuggers follow the call by
// its thread.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// The room for a call's arguments and results. A large stack's pages go back to the heap, where Delve
// would still take them for a stack, so most calls get a small one.
const (
	debugCallSmallRoom = 512
	debugCallLargeRoom = 64 << 10
)

func debugCallV2()
func debugCallSmall()
func debugCallLarge()
func debugCallPanicked(value any)

// serveDebugger makes the call for a debugger that stopped the goroutine at pc, or says why not.
// Only 256 bytes of stack are promised.
//
//go:nosplit
func serveDebugger(pc, argumentBytes uintptr) (refusal string) {
	gp := getg()
	if gp != gp.m.curg || !gp.stack.contains(sys.GetCallerSP()) {
		return "executing on Go runtime stack"
	}
	if argumentBytes > debugCallLargeRoom {
		return "call frame too large"
	}
	systemstack(func() { refusal = checkDebuggerStop(gp, pc) })
	if refusal != "" {
		return refusal
	}

	// The call can neither undo this goroutine's LockOSThread nor leave it one of its own.
	mp := gp.m
	locks := mp.lockedExternal
	mp.lockedExternal = 0
	mp.lockedInternal++

	mp.commitArg = argumentBytes
	mcall(startDebuggerCall)
	gp.waitreason = 0 // its stack may shrink again

	mp.lockedExternal = locks
	mp.lockedInternal--
	mp.unbindIfUnlocked()
	return ""
}

// checkDebuggerStop returns the reason, if there is one, why other code cannot run while gp is at pc.
func checkDebuggerStop(gp *g, pc uintptr) string {
	fn := findFunc(pc)
	switch {
	case fn == nil:
		return "call from unknown function"
	case fn.entry() == abi.FuncPCABI0(debugCallSmall), fn.entry() == abi.FuncPCABI0(debugCallLarge):
		return "" // it is pinning the results of another call
	case inPackage(fn.name(), "runtime.") || gp.m.pins != 0 || gp.status() != gRunning:
		return "call from within the Go runtime"
	}
	if resume, ok := resumePoint(pc); !ok || resume != pc {
		return "call not at safe point"
	}
	return ""
}

// startDebuggerCall parks gp, and locks a new goroutine to the thread in its place.
func startDebuggerCall(gp *g) {
	mp, entry := gp.m, func() { runDebuggerCall(debugCallSmall) }
	if mp.commitArg > debugCallSmallRoom {
		entry = func() { runDebuggerCall(debugCallLarge) }
	}
	ensureMonitor() // as for any locked thread
	helper := newGoroutine(*(**funcval)(unsafe.Pointer(&entry)), gp, gp.sched.pc)

	gp.waitreason = waitDebugger
	trace(goroutineBlocks, gp, 0)
	mp.curg, gp.m, gp.lockedm = nil, nil, nil
	gp.setStatus(gWaiting)
	gp.next, mp.interrupted = mp.interrupted, gp

	mp.bind(helper)
	execute(helper)
}

func runDebuggerCall(withRoom func()) {
	defer mcall(endDebuggerCall) // also after Goexit
	func() {
		defer func() {
			if value := recover(); value != nil {
				debugCallPanicked(value)
			}
		}()
		withRoom()
	}()
}

// endDebuggerCall gives the thread back to the goroutine that the debugger stopped.
func endDebuggerCall(helper *g) {
	mp := helper.m
	gp := mp.interrupted
	mp.interrupted = gp.next
	gp.markRunnable()
	destroy(helper)

	mp.bind(gp)
	execute(gp)
}

// A debugPinner holds the results of calls that are still to be used in a debugger's expression.
type debugPinner struct {
	Pinner
	next *debugPinner
}

// debugPinners keeps them all alive, since only the debugger knows when it has done with one.
var debugPinners struct {
	lock mutex
	last *debugPinner

	methods [2]any // so that the linker keeps them
}

// debugPinnerV1 is what Delve calls before an expression that needs a Pinner.
func debugPinnerV1() *Pinner {
	pinner := new(debugPinner)
	debugPinners.lock.lock()
	pinner.next, debugPinners.last = debugPinners.last, pinner
	debugPinners.methods = [...]any{(*Pinner).Pin, (*Pinner).Unpin}
	debugPinners.lock.unlock()
	return &pinner.Pinner
}
