// Counters, and the views of them that ReadMemStats and runtime/debug give.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const pauseHistory = 256

var stats statistics

type statistics struct {
	largeAllocated, largeFreed uint64 // bytes; guarded by the large class's lock
	threadStacks               atomic.Int64

	markTime                                 [markingKinds]atomic.Int64
	releaseAssistTime, releaseBackgroundTime atomic.Int64
	pauseTotal, pauseCPU, idleTime           int64
	idleInPauses                             int64 // counts as pauseCPU, and not as idleTime
	capacity, resized                        int64 // processor time until GOMAXPROCS last changed

	forcedCycles      uint32
	pauseNs, pauseEnd [pauseHistory]uint64

	latencies        histogram
	stopping, pauses [2]histogram // by pauseCause
}

func (s *statistics) recordCycle() {
	sec, nsec := walltime()
	s.pauseEnd[(gc.finished-1)%pauseHistory] = uint64(sec*second + int64(nsec))
	if gc.forced {
		s.forcedCycles++
		gc.forced = false
	}
}

func (s *statistics) recordPause(length int64) {
	s.pauseTotal += length
	s.pauseCPU += length * int64(gomaxprocs)
	s.idleInPauses += length * int64(sched.idleCount.Load())
	if gc.pauseTime += length; !writeBarrier.enabled {
		s.pauseNs[(gc.finished-1)%pauseHistory] = uint64(gc.pauseTime)
	}
}

// collectorTime is the processor time that collection has taken from the program.
func (s *statistics) collectorTime() int64 {
	return s.markTime[markingAssist].Load() + s.markTime[markingDedicated].Load() + s.pauseCPU
}

func (s *statistics) totalTime() int64 { return s.capacity + int64(gomaxprocs)*(nanotime()-s.resized) }

func (s *statistics) collectorShare() float64 {
	return float64(s.collectorTime()) / float64(s.totalTime())
}

// A histogram counts durations, with four buckets for each power of two from 256 ns.
type histogram [160]atomic.Uint64

const histogramUnit = 64

func (h *histogram) record(duration int64) {
	units := uint64(max(duration, 0) / histogramUnit)
	shift := max(sys.Len64(units)-3, 0)
	h[min(4*shift+int(units>>shift), len(h)-1)].Add(1)
}

// histogramBound returns the least duration that goes in a bucket.
func histogramBound(bucket int) int64 {
	shift := max(bucket/4-1, 0)
	return int64(bucket-4*shift) << shift * histogramUnit
}

// heapCounts counts objects by the index of their size in slotSizes. Large ones are at 0.
type heapCounts struct {
	allocs, frees           [len(slotSizes)]uint64
	allocBytes, freeBytes   uint64
	allocCount, freeCount   uint64
	spanBytes, stackBytes   uint64
	dirtyBytes, cleanBytes  uint64
	spanRecords, processors uint64
	threadStacks, buckets   uint64
	tableBytes, otherBytes  uint64 // the heap's side tables, and the remaining records
}

// read runs on the system stack. It misses the objects in spans that processors hold, so it
// is exact only if their runs have been flushed.
func (h *heapCounts) read() {
	*h = heapCounts{}
	h.readObjects()

	heap.lock.lock()
	used := uint64(heap.usedPages << pageShift)
	h.dirtyBytes = uint64(heap.dirtyPages << pageShift)
	h.cleanBytes = uint64(mappedHeapBytes()) - used - h.dirtyBytes
	h.tableBytes = uint64(tableBytes(mappedHeapBytes()))
	heap.lock.unlock()
	h.stackBytes = min(uint64(stackMemory.bytes.Load()), used)
	h.spanBytes = used - h.stackBytes

	h.threadStacks, h.buckets = uint64(stats.threadStacks.Load()), uint64(profiles.bytes)
	h.spanRecords = uint64(heap.spanCount.Load()) * uint64(unsafe.Sizeof(span{}))
	h.processors = uint64(allpCount.Load()) * uint64(unsafe.Sizeof(p{}))
	h.otherBytes = uint64(metadata.mapped) - h.spanRecords - h.processors - h.buckets
}

func (h *heapCounts) readObjects() {
	if !writeBarrier.enabled {
		getg().m.p.flushRuns()
	}
	for class := range centrals {
		c, size := &centrals[class], uintptr(0)
		if c.allocs == 0 {
			continue
		}

		c.lock.lock()
		allocs, frees := c.allocs, c.frees
		if class == largeClass {
			h.allocBytes += stats.largeAllocated
			h.freeBytes += stats.largeFreed
		} else {
			size = classSlotSize(uintptr(class))
		}
		c.lock.unlock()

		// Sizes are reported as Go's classes, though two of our smallest are tighter.
		index := sizeIndex(size)
		h.allocs[index] += allocs
		h.frees[index] += frees
		h.allocCount += allocs
		h.freeCount += frees
		h.allocBytes += allocs * uint64(slotSizes[index])
		h.freeBytes += frees * uint64(slotSizes[index])
	}
}

func (h *heapCounts) objectBytes() uint64 { return h.allocBytes - h.freeBytes }

func (h *heapCounts) totalBytes() uint64 {
	pages := h.spanBytes + h.stackBytes + h.dirtyBytes + h.cleanBytes
	records := h.spanRecords + h.processors + h.buckets + h.otherBytes
	return pages + records + h.tableBytes + h.threadStacks
}

// MemStats describes the allocator and the collector. Sizes are in bytes, and times in nanoseconds.
type MemStats struct {
	Alloc      uint64 // the same as HeapAlloc
	TotalAlloc uint64 // allocated so far, freed or not
	Sys        uint64 // obtained from the system: the sum of the fields below that end in Sys
	Lookups    uint64 // always 0
	Mallocs    uint64 // objects allocated so far
	Frees      uint64 // objects freed so far

	HeapAlloc    uint64 // in objects that have not been freed
	HeapSys      uint64 // address space in use for the heap
	HeapIdle     uint64 // in pages that hold no object
	HeapInuse    uint64 // in spans that hold objects
	HeapReleased uint64 // idle, and not backed by memory
	HeapObjects  uint64

	StackInuse  uint64 // goroutine stacks
	StackSys    uint64 // those, and thread stacks
	MSpanInuse  uint64 // span records
	MSpanSys    uint64
	MCacheInuse uint64 // processor records
	MCacheSys   uint64
	BuckHashSys uint64 // profile records
	GCSys       uint64 // the heap's side tables
	OtherSys    uint64

	NextGC        uint64 // the heap goal
	LastGC        uint64 // when the last cycle ended, since 1970
	PauseTotalNs  uint64
	PauseNs       [256]uint64 // the pauses of each recent cycle; the last is at (NumGC+255)%256
	PauseEnd      [256]uint64 // when each of those ended, since 1970
	NumGC         uint32
	NumForcedGC   uint32
	GCCPUFraction float64 // of the processors' time since the program started
	EnableGC      bool    // always true
	DebugGC       bool    // always false

	// BySize counts the objects of the smaller size classes.
	BySize [61]struct {
		Size    uint32
		Mallocs uint64
		Frees   uint64
	}
}

// ReadMemStats fills m with figures that are exact at the time of the call.
func ReadMemStats(m *MemStats) {
	*m = MemStats{EnableGC: true}
	withWorldStopped(func() { m.read() })
}

// read is called with the world stopped.
func (m *MemStats) read() {
	var h heapCounts
	flushAllRuns()
	h.read()
	m.Alloc, m.HeapAlloc, m.TotalAlloc, m.Sys = h.objectBytes(), h.objectBytes(), h.allocBytes, h.totalBytes()
	m.Mallocs, m.Frees, m.HeapObjects = h.allocCount, h.freeCount, h.allocCount-h.freeCount
	m.HeapInuse, m.HeapIdle, m.HeapReleased = h.spanBytes, h.dirtyBytes+h.cleanBytes, h.cleanBytes
	m.HeapSys = m.HeapInuse + m.HeapIdle
	m.StackInuse, m.StackSys = h.stackBytes, h.stackBytes+h.threadStacks
	m.MSpanInuse, m.MSpanSys, m.MCacheInuse, m.MCacheSys = h.spanRecords, h.spanRecords, h.processors, h.processors
	m.BuckHashSys, m.GCSys, m.OtherSys = h.buckets, h.tableBytes, h.otherBytes
	m.NextGC, m.NumGC, m.NumForcedGC = uint64(pacer.goal), gc.finished, stats.forcedCycles
	m.PauseNs, m.PauseEnd, m.PauseTotalNs = stats.pauseNs, stats.pauseEnd, stats.finishedPauses()
	m.LastGC = stats.pauseEnd[(gc.finished-1)%pauseHistory]
	m.GCCPUFraction = stats.collectorShare()
	for i := 1; i < len(m.BySize); i++ {
		m.BySize[i].Size, m.BySize[i].Mallocs, m.BySize[i].Frees = uint32(slotSizes[i]), h.allocs[i], h.frees[i]
	}
}

// finishedPauses leaves out the pauses of a cycle that is still marking.
func (s *statistics) finishedPauses() uint64 {
	if writeBarrier.enabled {
		return uint64(s.pauseTotal - gc.pauseTime)
	}
	return uint64(s.pauseTotal)
}

// debug_readGCStats gives the recent pauses, newest first, then their ends, then three totals.
//
//go:linkname debug_readGCStats runtime/debug.readGCStats
func debug_readGCStats(result *[]uint64) {
	out := (*result)[:2*pauseHistory+3]
	var n uint32
	systemstack(func() { // they change only in a pause, which cannot begin meanwhile
		n = min(gc.finished, pauseHistory)
		for i := range n {
			cycle := (gc.finished - 1 - i) % pauseHistory
			out[i], out[n+i] = stats.pauseNs[cycle], stats.pauseEnd[cycle]
		}
		out[2*n] = stats.pauseEnd[(gc.finished-1)%pauseHistory]
		out[2*n+1], out[2*n+2] = uint64(gc.finished), stats.finishedPauses()
	})
	*result = out[:2*n+3]
}
