// The lines that GODEBUG's gctrace, schedtrace and inittrace print. Tools parse them, so their
// formats are Go's.

package runtime

import (
	"internal/bytealg"
	"internal/stringslite"
)

// printMilliseconds prints a duration with about two significant digits.
func printMilliseconds(ns int64) {
	us := uint64(max(ns, 0) / microsecond)
	if us == 0 || us >= 10_000 {
		print(us / 1000)
		return
	}
	decimals, unit := 3, uint64(1000)
	for ; us >= 100; us /= 10 {
		decimals--
		unit /= 10
	}
	printFixed(us, unit, decimals)
}

func printFixed(value, unit uint64, decimals int) {
	print(value/unit, ".")
	printDigits(value%unit, 10, decimals)
}

// printTimes prints a duration before each character of separators.
func printTimes(separators string, times ...int64) {
	for i, ns := range times {
		printMilliseconds(ns)
		print(separators[i : i+1])
	}
}

// cycleTrace holds what gctrace needs from the start of the cycle.
var cycleTrace cycleNotes

type cycleNotes struct {
	open                        bool
	forced                      bool
	goal                        uintptr
	firstPause                  int64
	assist, dedicated, idleMark int64
}

func (c *cycleNotes) begin() {
	*c = cycleNotes{open: true, forced: gc.forced, goal: pacer.goal}
	c.assist, c.dedicated = stats.markTime[markingAssist].Load(), stats.markTime[markingDedicated].Load()
	c.idleMark = stats.markTime[markingIdle].Load()
}

// notePause is called at the end of each of the collector's pauses. A cycle that fits in one counts
// it as the last.
func (c *cycleNotes) notePause(length int64) {
	switch {
	case !c.open:
	case !writeBarrier.enabled:
		c.open = false
		c.print(length)
	case c.firstPause == 0:
		c.firstPause = length
	}
}

func (c *cycleNotes) print(lastPause int64) {
	procs := int64(gomaxprocs)
	printlock()
	print("gc ", gc.finished, " @")
	printFixed(uint64((gc.began-startTime)/millisecond), 1000, 3)
	print("s ", int64(100*stats.collectorShare()), "%: ")

	printTimes("++ ", c.firstPause, world.began-gc.began-c.firstPause, lastPause)
	print("ms clock, ")
	printTimes("+//+ ", c.firstPause*procs, stats.markTime[markingAssist].Load()-c.assist,
		stats.markTime[markingDedicated].Load()-c.dedicated, stats.markTime[markingIdle].Load()-c.idleMark, lastPause*procs)

	print("ms cpu, ", pacer.startHeap>>20, "->", pacer.endHeap>>20, "->", pacer.live>>20, " MB, ",
		c.goal>>20, " MB goal, ", pacer.stackBytes>>20, " MB stacks, ", globalBytes()>>20, " MB globals, ",
		procs, " P")
	if c.forced {
		print(" (forced)")
	}
	print("\n")
	printunlock()
}

// traceScheduler is called by the monitor.
func traceScheduler(now int64) {
	sched.lock.lock()
	idleThreads := 0
	for mp := sched.idleMs; mp != nil; mp = mp.next {
		idleThreads++
	}
	sched.lock.unlock()

	printlock()
	print("SCHED ", (now-startTime)/millisecond, "ms: gomaxprocs=", gomaxprocs,
		" idleprocs=", sched.idleCount.Load(), " threads=", threads.count,
		" spinningthreads=", sched.spinners.Load(), " needspinning=0 idlethreads=", idleThreads,
		" runqueue=", sched.runnable.size, " [")
	processors := allp[:gomaxprocs]
	for _, pp := range processors {
		head := pp.queue.head // first, as it follows tail
		print(" ", pp.queue.tail-head)
	}
	print(" ] schedticks=[")
	for _, pp := range processors {
		print(" ", pp.slices)
	}
	print(" ]\n")
	printunlock()
}

// traceInit runs a package's initializers, and prints what they cost.
func traceInit(task *initTask) {
	bytesBefore, countBefore := allocatedSoFar()
	start := nanotime()
	task.run()
	end := nanotime()
	bytes, count := allocatedSoFar()

	printlock()
	print("init ", packageOf(findFunc(*task.function(0)).name()), " @")
	printMilliseconds(start - startTime)
	print(" ms, ")
	printMilliseconds(end - start)
	print(" ms clock, ", bytes-bytesBefore, " bytes, ", count-countBefore, " allocs\n")
	printunlock()
}

func allocatedSoFar() (bytes, count uint64) {
	systemstack(func() {
		var h heapCounts
		h.readObjects()
		bytes, count = h.allocBytes, h.allocCount
	})
	return bytes, count
}

func packageOf(function string) string {
	folder := bytealg.LastIndexByteString(function, '/') + 1
	name, _, _ := stringslite.Cut(function[folder:], ".")
	return function[:folder+len(name)]
}
