// The values of package runtime/metrics.

package runtime

import (
	"internal/godebugs"
	"unsafe"
)

// These mirror the types of runtime/metrics.
type (
	metricSample struct {
		name      string
		kind      int
		scalar    uint64
		histogram *metricHistogram
	}
	metricHistogram struct {
		counts []uint64
		bounds []float64
	}
)

const (
	metricUnknown = iota
	metricInteger
	metricFloat
	metricDistribution
)

// A metricReport takes every metric in turn, and fills in the samples that ask for it.
type metricReport struct {
	samples []metricSample
	names   *[]string // if not nil, collects the names instead
}

func (r *metricReport) each(name string, fill func(*metricSample)) {
	if r.names != nil {
		*r.names = append(*r.names, name)
	}
	for i := range r.samples {
		if r.samples[i].name == name {
			fill(&r.samples[i])
		}
	}
}

func (r *metricReport) count(name string, value uint64) {
	r.each(name, func(s *metricSample) { s.kind, s.scalar = metricInteger, value })
}

func (r *metricReport) seconds(name string, ns int64) {
	r.each(name, func(s *metricSample) { s.kind, s.scalar = metricFloat, floatBits(float64(ns)/second) })
}

// distribution reuses the sample's histogram if it has one of the right size.
func (r *metricReport) distribution(name string, n int, bucket func(int) (least float64, count uint64)) {
	r.each(name, func(s *metricSample) {
		if s.kind = metricDistribution; s.histogram == nil || len(s.histogram.counts) != n {
			s.histogram = &metricHistogram{make([]uint64, n), make([]float64, n+1)}
		}
		for i := range n {
			s.histogram.bounds[i], s.histogram.counts[i] = bucket(i)
		}
		s.histogram.bounds[n] = infinity()
	})
}

func (r *metricReport) durations(name string, h *histogram) {
	r.distribution(name, len(h), func(i int) (float64, uint64) { return float64(histogramBound(i)) / second, h[i].Load() })
}

func (r *metricReport) sizes(name string, counts *[len(slotSizes)]uint64) {
	r.distribution(name, len(counts), func(i int) (float64, uint64) {
		return float64(slotSizes[i]) + 1, counts[(i+1)%len(counts)]
	})
}

// A metricSnapshot holds the figures that must agree with each other.
type metricSnapshot struct {
	heapCounts
	first                                       bool
	total, tables, other, threadStacks, buckets uint64
	goroutines                                  [gDead + 1]uint64 // by status
	created                                     uint64
	cycles, forced                              uint32
	totalTime, idleTime, pauseCPU               int64
}

func (s *metricSnapshot) read() {
	now := nanotime()
	s.first, stats.wanted = !stats.wanted, true
	s.heapCounts.read()
	s.total, s.tables, s.other = s.totalBytes(), s.tableBytes(), s.otherBytes()
	s.threadStacks, s.buckets = uint64(stats.threadStacks.Load()), uint64(profiles.bytes)
	s.cycles, s.forced = gc.finished, stats.forcedCycles
	s.totalTime, s.idleTime, s.pauseCPU = stats.totalTime(), stats.idleTime, stats.pauseCPU
	for _, pp := range everyP() {
		if s.created += pp.created; pp.status == pIdle && pp.id < gomaxprocs {
			s.idleTime += now - pp.idleSince
		}
	}
}

func (r *metricReport) fill() {
	var s metricSnapshot
	if withWorldStopped(s.read); s.first {
		countProcsSettings()
	}
	for _, gp := range everyG() {
		s.goroutines[gp.status()]++
	}
	r.fillCPU(&s)
	r.fillCollector(&s)
	r.fillMemory(&s)
	r.fillScheduler(&s)
	for _, setting := range godebugs.All {
		if !setting.Opaque {
			r.fillSetting("/godebug/non-default-behavior/" + setting.Name + ":events")
		}
	}
}

func (r *metricReport) fillCPU(s *metricSnapshot) {
	assist, dedicated, idleMark := stats.assistTime.Load(), stats.dedicatedTime.Load(), stats.idleMarkTime.Load()
	collector := assist + dedicated + idleMark + s.pauseCPU
	r.count("/cgo/go-to-c-calls:calls", 0)
	r.seconds("/cpu/classes/gc/mark/assist:cpu-seconds", assist)
	r.seconds("/cpu/classes/gc/mark/dedicated:cpu-seconds", dedicated)
	r.seconds("/cpu/classes/gc/mark/idle:cpu-seconds", idleMark)
	r.seconds("/cpu/classes/gc/pause:cpu-seconds", s.pauseCPU)
	r.seconds("/cpu/classes/gc/total:cpu-seconds", collector)
	r.seconds("/cpu/classes/idle:cpu-seconds", s.idleTime)
	// The monitor returns memory without a processor.
	r.seconds("/cpu/classes/scavenge/assist:cpu-seconds", 0)
	r.seconds("/cpu/classes/scavenge/background:cpu-seconds", 0)
	r.seconds("/cpu/classes/scavenge/total:cpu-seconds", 0)
	r.seconds("/cpu/classes/total:cpu-seconds", s.totalTime)
	r.seconds("/cpu/classes/user:cpu-seconds", max(s.totalTime-collector-s.idleTime, 0))
}

func (r *metricReport) fillCollector(s *metricSnapshot) {
	globals, stacks := uint64(globalBytes()), uint64(pacer.stackBytes)
	scanned := max(uint64(pacer.scanned), globals+stacks)
	r.count("/gc/cleanups/executed:cleanups", cleanups.executed.Load())
	r.count("/gc/cleanups/queued:cleanups", cleanups.queued.Load())
	r.count("/gc/cycles/automatic:gc-cycles", uint64(s.cycles-s.forced))
	r.count("/gc/cycles/forced:gc-cycles", uint64(s.forced))
	r.count("/gc/cycles/total:gc-cycles", uint64(s.cycles))
	r.count("/gc/finalizers/executed:finalizers", finalizers.executed.Load())
	r.count("/gc/finalizers/queued:finalizers", finalizers.queued.Load())
	r.count("/gc/gogc:percent", uint64(pacer.percent))
	r.count("/gc/gomemlimit:bytes", uint64(pacer.limit))
	r.sizes("/gc/heap/allocs-by-size:bytes", &s.allocs)
	r.count("/gc/heap/allocs:bytes", s.allocBytes)
	r.count("/gc/heap/allocs:objects", s.allocCount)
	r.sizes("/gc/heap/frees-by-size:bytes", &s.frees)
	r.count("/gc/heap/frees:bytes", s.freeBytes)
	r.count("/gc/heap/frees:objects", s.freeCount)
	r.count("/gc/heap/goal:bytes", uint64(pacer.goal))
	r.count("/gc/heap/live:bytes", uint64(pacer.live))
	r.count("/gc/heap/objects:objects", s.allocCount-s.freeCount)
	r.count("/gc/heap/tiny/allocs:objects", 0) // objects never share a slot
	r.count("/gc/limiter/last-enabled:gc-cycle", uint64(pacer.lastLimited))
	r.durations("/gc/pauses:seconds", &stats.pauses[pauseForCollector])
	r.count("/gc/scan/globals:bytes", globals)
	r.count("/gc/scan/heap:bytes", scanned-globals-stacks)
	r.count("/gc/scan/stack:bytes", stacks)
	r.count("/gc/scan/total:bytes", scanned)
	r.count("/gc/stack/starting-size:bytes", uint64(startingStackSize))
}

func (r *metricReport) fillMemory(s *metricSnapshot) {
	objects := min(s.objectBytes(), s.spanBytes)
	r.count("/memory/classes/heap/free:bytes", s.dirtyBytes)
	r.count("/memory/classes/heap/objects:bytes", objects)
	r.count("/memory/classes/heap/released:bytes", s.cleanBytes)
	r.count("/memory/classes/heap/stacks:bytes", s.stackBytes)
	r.count("/memory/classes/heap/unused:bytes", s.spanBytes-objects)
	r.count("/memory/classes/metadata/mcache/free:bytes", 0)
	r.count("/memory/classes/metadata/mcache/inuse:bytes", s.processors)
	r.count("/memory/classes/metadata/mspan/free:bytes", 0)
	r.count("/memory/classes/metadata/mspan/inuse:bytes", s.spanRecords)
	r.count("/memory/classes/metadata/other:bytes", s.tables)
	r.count("/memory/classes/os-stacks:bytes", s.threadStacks)
	r.count("/memory/classes/other:bytes", s.other)
	r.count("/memory/classes/profiling/buckets:bytes", s.buckets)
	r.count("/memory/classes/total:bytes", s.total)
}

func (r *metricReport) fillScheduler(s *metricSnapshot) {
	r.count("/sched/gomaxprocs:threads", uint64(gomaxprocs))
	r.count("/sched/goroutines-created:goroutines", s.created)
	r.count("/sched/goroutines/not-in-go:goroutines", s.goroutines[gSyscall])
	r.count("/sched/goroutines/runnable:goroutines", s.goroutines[gRunnable])
	r.count("/sched/goroutines/running:goroutines", s.goroutines[gRunning])
	r.count("/sched/goroutines/waiting:goroutines", s.goroutines[gWaiting])
	r.count("/sched/goroutines:goroutines", uint64(NumGoroutine()+int(goroutines.system.Load())))
	r.durations("/sched/latencies:seconds", &stats.latencies)
	r.durations("/sched/pauses/stopping/gc:seconds", &stats.stopping[pauseForCollector])
	r.durations("/sched/pauses/stopping/other:seconds", &stats.stopping[pauseForOther])
	r.durations("/sched/pauses/total/gc:seconds", &stats.pauses[pauseForCollector])
	r.durations("/sched/pauses/total/other:seconds", &stats.pauses[pauseForOther])
	r.count("/sched/threads/total:threads", uint64(threads.count))
	r.seconds("/sync/mutex/wait/total:seconds", stats.mutexWait.Load())
}

// settingCounters lists how often each GODEBUG setting has mattered. It only grows.
var settingCounters struct {
	lock  mutex
	first *settingCounter
}

type settingCounter struct {
	next *settingCounter
	name string
	read func() uint64
}

//go:linkname godebug_registerMetric internal/godebug.registerMetric
func godebug_registerMetric(name string, read func() uint64) {
	settingCounters.lock.lock()
	storeRelease(&settingCounters.first, &settingCounter{settingCounters.first, name, read})
	settingCounters.lock.unlock()
}

func (r *metricReport) fillSetting(name string) {
	events := uint64(0)
	for c := settingCounters.first; c != nil; c = c.next {
		if c.name == name {
			events = c.read()
		}
	}
	r.count(name, events)
}

//go:linkname metrics_read runtime/metrics.runtime_readMetrics
func metrics_read(samples unsafe.Pointer, n, _ int) {
	r := metricReport{samples: unsafe.Slice((*metricSample)(samples), n)}
	for i := range r.samples {
		r.samples[i].kind = metricUnknown
	}
	r.fill()
}

//go:linkname metrics_readNames runtime/metrics_test.runtime_readMetricNames
func metrics_readNames() []string {
	r := metricReport{names: new([]string)}
	r.fill()
	return *r.names
}
