// Where the scheduler and the collector tell the execution tracer what they do. They reach it only
// through a variable, so a program that cannot start a trace does not carry it.

package runtime

// A happening is what traceHook is told. It concerns the goroutine and the argument noted.
type happening uint8

const (
	processorStarts  happening = iota // the thread has just acquired its processor
	processorStops                    // it is about to release it
	processorRetaken                  // the processor, whose thread is in a system call
	processorsChange

	goroutineCreated
	goroutineStarts
	goroutineYields
	goroutinePreempted
	goroutineBlocks
	goroutineWakes
	goroutineEnds
	coroutineSwitches // the goroutine that goes on, and 1 if the running one ends
	syscallBegins
	syscallEnds
	syscallEndsLate // the thread has lost its processor, and holds sched.lock

	worldStops // the pauseCause
	worldStarts
	cycleBegins // the goroutine that began it
	cycleEnds
	markingBegins // the markingKind
	markingEnds
	heapGrows

	sweepReaches // a span of this many bytes; the first begins a stretch of sweeping
	sweepFrees   // this many of them
	sweepEnds    // the stretch, if one has begun; it must before the thread leaves the system stack
)

// These are set while a trace runs, and change only while the world is stopped.
var (
	traceHook  func(what happening, gp *g, argument uintptr)
	sampleHook func(mp *m, pcs []uintptr) // runs in the signal handler, under the samples' lock

	// traceFlushHook runs before a panic ends the program.
	traceFlushHook func()

	// stacksPinned keeps the collector from moving stacks that the tracer is reading.
	stacksPinned bool
)

// A goroutineTrace is the trace's view of a goroutine.
type goroutineTrace struct {
	stamp    uint32 // twice the last generation that described it, less one meanwhile
	sequence uint32
	status   uint8
}

// trace reports a happening. For a goroutine it must come before the change of status.
//
//go:nosplit
func trace(what happening, gp *g, argument uintptr) {
	if traceHook != nil {
		callTraceHook(what, gp, argument)
	}
}

//go:nosplit
//go:noinline
func callTraceHook(what happening, gp *g, argument uintptr) {
	systemstack(func() {
		if hook := traceHook; hook != nil {
			hook(what, gp, argument)
		}
	})
}
