// The pacer decides when a cycle starts, and makes allocation pay for marking so that the cycle
// ends as the heap reaches its goal.

package runtime

import "unsafe"

const (
	// baseGrowth is the least growth between cycles at GOGC=100. Go has it as the least goal, and so
	// collects a heap of 2 MB twice as often as an empty one.
	baseGrowth = 4 << 20

	// minHeapGrowth is the least that GOGC lets a program allocate between cycles. Slots are counted
	// a span at a time, so with much less, each new span would start a cycle.
	minHeapGrowth = 1 << 20
)

// pacer changes only while the world is stopped.
var pacer pacerState

type pacerState struct {
	percent int32 // GOGC; negative for off
	limit   int64 // GOMEMLIMIT

	goal, trigger uintptr
	startHeap     uintptr // heap.allocated when the cycle began
	endHeap       uintptr

	// What the last cycle found.
	marked, live        uintptr // live adds what was born during marking, much of which is garbage
	scanned, stackBytes uintptr
	stacks              uintptr
	runway              uintptr // allocation that unassisted marking would have needed
	tookLong            bool
	hadIdleHelp         bool // idle processors did much of it

	// minGrowth keeps a heap that does not fit the limit from being collected without rest.
	minGrowth   uintptr
	lastLimited uint32
	gcTime      int64
	excessTime  int64 // by how much the collector has lately had more time than the program
}

func initPacer() {
	pacer.percent, pacer.limit = 100, maxInt64
	if text := getenv("GOGC"); text == "off" || text != "" && text[0] == '-' {
		pacer.percent = -1
	} else if n, ok := parseCount(text); ok && n < 1<<31 {
		pacer.percent = int32(n)
	}
	if text := getenv("GOMEMLIMIT"); text != "" && text != "off" {
		n, ok := parseByteCount(text)
		if !ok {
			print("GOMEMLIMIT=", text, "\n")
			fatal("malformed GOMEMLIMIT; see `go doc runtime/debug.SetMemoryLimit`")
		}
		pacer.limit = n
	}
	pacer.setGoal()
}

func (p *pacerState) setGoal() {
	p.goal = maxInt64
	if percent := uintptr(p.percent); p.percent >= 0 {
		// Goroutines' records are outside the heap, but are scanned, and Go counts them.
		live := p.marked + p.stackBytes + p.stacks*unsafe.Sizeof(g{}) + globalBytes()
		growth := uintptr(min(float64(max(live, baseGrowth))*float64(percent)/100, maxAlloc))

		// What was born during marking is kept, so an early start would raise the peak. It is the
		// idle processor that pays instead, with more cycles.
		born, allowed := p.live-p.marked, growth/5
		if p.hadIdleHelp && p.marked >= 2*baseGrowth { // a small heap has little to save
			allowed = 0
		}
		growth -= min(max(born, allowed)-allowed, growth/10*3)
		p.goal = p.live + max(growth, minHeapGrowth)
	}
	if p.limit != maxInt64 {
		limit, other := uintptr(p.limit), overheadBytes()+stackMemory.bytes.Load()
		room := max(limit, other) - other
		room -= min(max(room/16, 1<<20), room) // for the slots that no object fills
		p.goal = min(p.goal, max(room, p.live+p.minGrowth))
	}
	growth := p.goal - p.live
	// An early start saves assists, if a processor is idle.
	longestRunway := growth / 10 * 3
	if p.hadIdleHelp {
		longestRunway = growth / 2
	}
	p.trigger = p.goal - min(max(p.runway, growth/20), longestRunway)
	if p.fitsInPause() {
		p.trigger = p.goal
	}
	if debug.gcstress != 0 {
		p.trigger = 0
	}
}

// fitsInPause guesses whether the next cycle can mark everything within pauseBudget.
func (p *pacerState) fitsInPause() bool {
	if debug.gcstress != 0 {
		return gc.started%4 == 0 // exercise both ways
	}
	return max(p.scanned, globalBytes()) < 512<<10 && !p.tookLong
}

func (p *pacerState) beginCycle() { p.startHeap = heap.allocated.Load() }

func (p *pacerState) endCycle() {
	p.endHeap = heap.allocated.Load()
	during := p.endHeap - p.startHeap
	p.marked = work.marked.Load()
	p.live = p.marked + during
	heap.allocated.Store(p.live)
	// After a failed attempt, wait until there is less to scan or a few cycles have passed.
	concurrent := gc.began != world.began
	p.tookLong = concurrent && gc.started%8 != 0 && work.scanned.Load() > p.scanned/2
	trend := min(max(float64(work.scanned.Load())/float64(p.scanned+1), 1.1), 2)
	p.scanned, p.stackBytes = work.scanned.Load(), work.stackBytes.Load()
	p.runway = uintptr(min(trend*float64(during)*float64(p.scanned)/float64(gc.bySchedule.Load()+1), maxAlloc))
	p.hadIdleHelp = gc.whileIdle.Load() > p.scanned/3
	p.stacks = work.stacks.Load()
	adaptStackSize(p.stackBytes / max(p.stacks, 1))

	p.limitCollectorTime()
	if p.setGoal(); p.goal == p.live+p.minGrowth {
		p.lastLimited = gc.started
	}
}

// limitCollectorTime holds the collector to about half of the processors' time under the memory
// limit. Passing the limit may get the process killed, so it bears a second of excess first.
func (p *pacerState) limitCollectorTime() {
	procs, now := int64(gomaxprocs), nanotime()
	gcTime := stats.collectorTime() + (now-world.began)*procs
	spent, available := gcTime-p.gcTime, (now-max(gc.lastEnd, startTime))*procs
	p.gcTime = gcTime
	if !gc.forced {
		p.excessTime = min(max(p.excessTime+2*spent-available, 0), second*procs)
	}

	if p.excessTime == second*procs {
		p.minGrowth = min(max(p.minGrowth+p.minGrowth/4, p.live/32, 256<<10), max(p.live, baseGrowth))
	} else if 2*spent < available {
		p.minGrowth -= p.minGrowth / 4
	}
}

// paceAllocation is called before the heap grows by size bytes. It may start a cycle or do some of
// its marking.
func paceAllocation(size uintptr) {
	if !writeBarrier.enabled && heap.allocated.Load()+size < pacer.trigger {
		return
	}
	if gp := getg(); gp != gp.m.curg || gp.m.pins > 0 {
		return
	}
	if !writeBarrier.enabled {
		finishSweeping()
		if heap.allocated.Load()+size >= pacer.trigger {
			mcall(startCollection)
		}
	}
	for debt := pacer.debt(size); debt > 0 && writeBarrier.enabled; {
		scanned := assist(min(debt, markSliceBytes))
		debt -= min(scanned, debt)
		if scanned == 0 {
			// Another thread holds the remaining work. Wait for it only to avoid a runaway heap.
			if heap.allocated.Load() < pacer.goal+pacer.goal/16 {
				return
			}
			osyield()
			Gosched()
		}
	}
}

// debt returns how many bytes a goroutine must scan before it may allocate size more.
func (p *pacerState) debt(size uintptr) uintptr {
	const minAssist, lateRatio = 16 << 10, 8
	if debug.gcstress != 0 {
		return size // keep the barrier on for long
	}
	// What is left at the goal is never more than steady assists would have done.
	if hasIdleHelp() && heap.allocated.Load()+size < p.goal {
		return 0
	}

	room := max(p.goal, p.startHeap+pageSize) - p.startHeap
	used := max(heap.allocated.Load(), p.startHeap) - p.startHeap + size
	ratio := float64(p.scanned) / float64(room)
	scanned := work.scanned.Load()
	if used >= room || scanned >= p.scanned {
		ratio = max(ratio, lateRatio) // there is more to do than last time
	} else if float64(scanned) >= ratio*float64(used) {
		return 0
	}
	return uintptr(min(max(2*ratio*float64(size), minAssist), maxAlloc))
}

// hasIdleHelp reports whether a processor with nothing else to do is marking, or is about to.
func hasIdleHelp() bool { return work.idleMarkers.Load() > 0 || sched.spinners.Load() > 0 }

//go:noinline
func assist(budget uintptr) (scanned uintptr) {
	systemstack(func() {
		if writeBarrier.enabled {
			scanned = markSlice(budget, markingAssist)
		}
	})
	return scanned
}

//go:linkname debug_setGCPercent runtime/debug.setGCPercent
func debug_setGCPercent(percent int32) (previous int32) {
	withWorldStopped(func() {
		previous, pacer.percent = pacer.percent, max(percent, -1)
		pacer.setGoal()
	})
	if percent < 0 {
		awaitMarking()
	}
	return previous
}

//go:linkname debug_setMemoryLimit runtime/debug.setMemoryLimit
func debug_setMemoryLimit(limit int64) (previous int64) {
	if limit < 0 {
		return pacer.limit
	}
	withWorldStopped(func() {
		previous, pacer.limit = pacer.limit, limit
		pacer.setGoal()
	})
	return previous
}

//go:linkname debug_freeOSMemory runtime/debug.freeOSMemory
func debug_freeOSMemory() {
	GC()
	systemstack(abandonPreparedSteps)
	// The goroutine cannot be preempted on the system stack, so it goes there a step at a time.
	for left := heap.dirtyPages; left > 0 && heap.dirtyTop > 0; left -= min(left, stepPages) {
		releaseStep()
	}
}

//go:noinline
func releaseStep() {
	systemstack(func() { stats.releaseAssistTime.Add(releasePages(stepPages)) })
}
