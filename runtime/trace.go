// The execution tracer: starting it, stopping it and reading it. Its format is Go's.
//
// A trace is a series of generations, each of which can be read alone. A short pause ends one and
// begins the next. The goroutine that asked then describes all others, while they run on, and hands
// the finished generation to the reader.

package runtime

import (
	"internal/trace/tracev2"
	_ "unsafe" // for go:linkname
)

const (
	traceHeader = "go 1.26 trace\x00\x00\x00"
	noThread    = ^uint64(0)
)

var tracer struct {
	// These change only while the world is stopped.
	generation, firstGeneration uint32
	began                       traceClocks
	cycleSequence               uint64

	session      *traceSession // nil once the reader has had everything
	clockRunning bool
	samples      *traceSamples
}

// tracerTurn is a semaphore, held to start, advance or stop the trace.
var tracerTurn uint32 = 1

type traceSession struct {
	headerRead bool
	batches    chan []byte // nil asks only that the reader has dealt with those before
}

type traceClocks struct {
	monotonic, seconds int64
	nanoseconds        int32
}

func takeTracerTurn() { semacquire(&tracerTurn, false, waitSemaphore, 0) }
func endTracerTurn()  { semrelease(&tracerTurn, false, 0) }

// StartTrace starts the execution tracer, whose data ReadTrace returns. Package runtime/trace is
// the usual way to use it.
func StartTrace() error {
	takeTracerTurn()
	defer endTracerTurn()
	if tracer.session != nil {
		return errorString("tracing is already enabled")
	}

	session := &traceSession{batches: make(chan []byte)}
	(*hchan)(pointerTo(*wordAt(addressOf(&session.batches)))).bubble = nil // the clock is in none
	publishReference(&tracer.session, session)
	changeGeneration(true)
	if !tracer.clockRunning {
		tracer.clockRunning = true
		startSystemGoroutine(runTraceClock)
	}
	return nil
}

// StopTrace stops the execution tracer. It returns when ReadTrace has returned all of the trace.
func StopTrace() { traceAdvance(true) }

// ReadTrace waits for the next part of the trace, and returns nil after the last. One goroutine at
// a time may call it.
func ReadTrace() []byte {
	session := tracer.session
	if session == nil {
		return nil
	}
	if !session.headerRead {
		session.headerRead = true
		return []byte(traceHeader)
	}
	for batch := range session.batches {
		if batch != nil {
			return batch
		}
	}
	return nil
}

// runTraceClock ends a generation every second.
func runTraceClock() {
	period := max(int64(setting(getenv("GODEBUG"), "traceadvanceperiod", second)), millisecond)
	for running := true; running; {
		time_Sleep(period)
		traceAdvance(false)

		takeTracerTurn()
		running = tracer.session != nil
		tracer.clockRunning = running
		endTracerTurn()
	}
}

// traceAdvance ends the generation, and returns when the reader has dealt with it.
//
//go:linkname traceAdvance
func traceAdvance(stop bool) {
	takeTracerTurn()
	defer endTracerTurn()
	session := tracer.session
	if session == nil {
		return
	}

	finished := changeGeneration(!stop)
	finished.send(session.batches)
	session.batches <- nil
	if stop {
		tracer.session = nil
		close(session.batches)
	}
}

// flushTrace hands the reader what led up to a panic. The reader may be stuck, or be the goroutine
// that panicked, so the wait has a limit.
func flushTrace() {
	if getg().bubble != nil {
		return // sleeping there would not take real time
	}

	done := make(chan struct{})
	go advanceTraceAndClose(done)
	for range second / millisecond {
		select {
		case <-done:
			return
		default:
			time_Sleep(millisecond)
		}
	}
}

func advanceTraceAndClose(done chan struct{}) {
	traceAdvance(false)
	close(done)
}

// changeGeneration ends the current generation, if any, and begins another if asked to.
func changeGeneration(another bool) *generation {
	finished := new(generation)
	var samples *traceSamples
	var hook func(happening, *g, uintptr)
	var onSample func(*m, []uintptr)
	var flush func()
	if another {
		samples, hook, onSample, flush = new(traceSamples), recordHappening, recordSample, flushTrace
	}

	withWorldStopped(func() {
		trace(worldStarts, nil, 0) // a generation must not begin within a pause
		threads.lock.lock()
		sched.lock.lock()
		finished.take()
		if tracer.generation++; traceHook == nil {
			tracer.firstGeneration = tracer.generation
		}
		withSamples(func() { finished.samples, tracer.samples, sampleHook = tracer.samples, samples, onSample })
		traceHook, traceFlushHook, stacksPinned = hook, flush, another
		if another {
			describeWorld()
		}
		sched.lock.unlock()
		threads.lock.unlock()
	})

	for gp := nextG(nil); gp != nil && another; gp = nextG(gp) {
		describeGoroutine(gp)
	}
	storeRelease(&stacksPinned, false)
	return finished
}

//go:noinline
func describeGoroutine(gp *g) { systemstack(func() { getg().m.writer().describe(gp) }) }

// describeWorld begins a generation with what belongs to each thread. No other thread is writing.
func describeWorld() {
	began := &tracer.began
	began.seconds, began.nanoseconds, began.monotonic = time_now()
	for _, pp := range everyP() {
		if pp.m != nil {
			pp.m.writer().describeProcessor(pp, tracev2.ProcRunning)
		}
	}
	for mp := threads.all; mp != nil; mp = mp.nextAll {
		if mp.curg != nil {
			mp.writer().describe(mp.curg)
		}
	}

	w := getg().m.writer()
	for _, pp := range everyP() {
		w.describeProcessor(pp, tracev2.ProcIdle)
		if worker := pp.traceWorker; worker != nil && worker.inThisTrace() {
			w.describe(worker)
		}
	}
	w.record(processorsChange, nil, 0)
	if writeBarrier.enabled {
		w.event(tracev2.EvGCActive, nextCycleInTrace())
	}
	w.describeHeap()
}

// traceSamples holds a generation's share of the CPU profile: for each sample its time, thread,
// processor and goroutine, the length of its stack, and the stack.
type traceSamples struct {
	len   int
	words [1 << 16]uint64
}

const sampleHeaderWords = 5

// recordSample is sampleHook. It drops the sample if there is no room.
func recordSample(mp *m, pcs []uintptr) {
	s := tracer.samples
	if s.len+sampleHeaderWords+len(pcs) > len(s.words) {
		return
	}
	processor, goid := ^uint64(0), uint64(0)
	if pp := mp.p; pp != nil {
		processor = uint64(pp.id)
	}
	if gp := mp.curg; gp != nil {
		goid = gp.goid
	}

	s.len += copy(s.words[s.len:], []uint64{uint64(nanotime()), mp.procid, processor, goid, uint64(len(pcs))})
	for _, pc := range pcs {
		s.words[s.len] = uint64(pc)
		s.len++
	}
}

//go:linkname trace_clockUnitsPerSecond runtime/trace.runtime_traceClockUnitsPerSecond
func trace_clockUnitsPerSecond() uint64 { return second }

//go:linkname traceClockNow
func traceClockNow() uint64 { return uint64(nanotime()) }
