// The values of package runtime/metrics.

package runtime

import (
	"internal/godebugs"
	"internal/runtime/atomic"
	"internal/stringslite"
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

// durations adds a bucket at each end. Exporters name their series by the bounds, so they are Go's.
func (r *metricReport) durations(name string, h *histogram) {
	r.distribution(name, len(h)+2, func(i int) (float64, uint64) {
		if i == 0 {
			return -infinity(), 0
		}
		least := float64(histogramBound(i-1)) / second
		if i > len(h) {
			return least, 0
		}
		return least, h[i-1].Load()
	})
}

func (r *metricReport) sizes(name string, counts *[len(slotSizes)]uint64) {
	r.distribution(name, len(counts), func(i int) (float64, uint64) {
		return float64(slotSizes[i]) + 1, counts[(i+1)%len(counts)]
	})
}

// wants reports whether any metric in a group is asked for.
func (r *metricReport) wants(prefix string) bool {
	for i := range r.samples {
		if stringslite.HasPrefix(r.samples[i].name, prefix) {
			return true
		}
	}
	return r.names != nil
}

// A metricSnapshot holds the figures that must agree with each other. It is read on the system
// stack, so no pause can come in between, but other goroutines run on.
type metricSnapshot struct {
	heapCounts
	cycles, forced uint32
}

var procsSettingsCounted atomic.Uint32

func (r *metricReport) fill() {
	if r.wants("/gc/") || r.wants("/memory/") {
		var s metricSnapshot
		systemstack(func() {
			s.read()
			s.cycles, s.forced = gc.finished, stats.forcedCycles
		})
		r.fillCollector(&s)
		r.fillMemory(&s)
	}
	if r.wants("/cpu/") {
		r.fillCPU()
	}
	r.fillScheduler()
	r.count("/cgo/go-to-c-calls:calls", uint64(NumCgoCall()))
	if !r.wants("/godebug/") {
		return
	}

	if procsSettingsCounted.CompareAndSwap(0, 1) {
		countProcsSettings()
	}
	for _, setting := range godebugs.All {
		if !setting.Opaque {
			r.fillSetting("/godebug/non-default-behavior/" + setting.Name + ":events")
		}
	}
}

// cpuTimes divides up the processors' time so far.
type cpuTimes struct {
	assist, dedicated, idleMark, pause int64
	releaseAssist, releaseBackground   int64
	idle, user                         int64
}

// reportedTimes keeps two figures from falling when a pause or a slice of other work is counted at
// its end. It is guarded by sched.lock.
var reportedTimes struct{ idle, user int64 }

func (t *cpuTimes) collector() int64 { return t.assist + t.dedicated + t.idleMark + t.pause }

func (t *cpuTimes) read() {
	sched.lock.lock()
	t.assist, t.dedicated = stats.markTime[markingAssist].Load(), stats.markTime[markingDedicated].Load()
	t.idleMark, t.pause = stats.markTime[markingIdle].Load(), stats.pauseCPU
	t.releaseAssist = stats.releaseAssistTime.Load()
	t.releaseBackground = stats.releaseBackgroundTime.Load() // by the monitor, without a processor

	now := nanotime()
	for pp := sched.idlePs; pp != nil; pp = pp.next {
		t.idle += now - pp.idleSince
	}
	t.idle = max(t.idle+stats.idleTime-stats.idleInPauses, reportedTimes.idle)
	t.user = max(stats.totalTime()-t.collector()-t.releaseAssist-t.idle, reportedTimes.user)
	reportedTimes.idle, reportedTimes.user = t.idle, t.user
	sched.lock.unlock()
}

func (r *metricReport) fillCPU() {
	var t cpuTimes
	systemstack(func() { t.read() })
	release := t.releaseAssist + t.releaseBackground
	r.seconds("/cpu/classes/gc/mark/assist:cpu-seconds", t.assist)
	r.seconds("/cpu/classes/gc/mark/dedicated:cpu-seconds", t.dedicated)
	r.seconds("/cpu/classes/gc/mark/idle:cpu-seconds", t.idleMark)
	r.seconds("/cpu/classes/gc/pause:cpu-seconds", t.pause)
	r.seconds("/cpu/classes/gc/total:cpu-seconds", t.collector())
	r.seconds("/cpu/classes/idle:cpu-seconds", t.idle)
	r.seconds("/cpu/classes/scavenge/assist:cpu-seconds", t.releaseAssist)
	r.seconds("/cpu/classes/scavenge/background:cpu-seconds", t.releaseBackground)
	r.seconds("/cpu/classes/scavenge/total:cpu-seconds", release)
	r.seconds("/cpu/classes/total:cpu-seconds", t.collector()+release+t.idle+t.user)
	r.seconds("/cpu/classes/user:cpu-seconds", t.user)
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
	r.count("/memory/classes/metadata/other:bytes", s.tableBytes)
	r.count("/memory/classes/os-stacks:bytes", s.threadStacks)
	r.count("/memory/classes/other:bytes", s.otherBytes)
	r.count("/memory/classes/profiling/buckets:bytes", s.buckets)
	r.count("/memory/classes/total:bytes", s.totalBytes())
}

func (r *metricReport) fillScheduler() {
	var created uint64
	var mutexWait int64
	for _, pp := range everyP() {
		created += pp.created
		mutexWait += pp.mutexWait
	}
	var byStatus [gDead + 1]uint64
	if r.wants("/sched/goroutines/") {
		for gp := nextG(nil); gp != nil; gp = nextG(gp) {
			if !iscgo || !gp.awaitsForeignCall() {
				byStatus[gp.status()]++
			}
		}
	}

	r.count("/sched/gomaxprocs:threads", uint64(gomaxprocs))
	r.count("/sched/goroutines-created:goroutines", created)
	r.count("/sched/goroutines/not-in-go:goroutines", byStatus[gSyscall])
	r.count("/sched/goroutines/runnable:goroutines", byStatus[gRunnable])
	r.count("/sched/goroutines/running:goroutines", byStatus[gRunning])
	r.count("/sched/goroutines/waiting:goroutines", byStatus[gWaiting])
	r.count("/sched/goroutines:goroutines", uint64(NumGoroutine()+int(goroutines.system.Load())))
	r.durations("/sched/latencies:seconds", &stats.latencies)
	r.durations("/sched/pauses/stopping/gc:seconds", &stats.stopping[pauseForCollector])
	r.durations("/sched/pauses/stopping/other:seconds", &stats.stopping[pauseForOther])
	r.durations("/sched/pauses/total/gc:seconds", &stats.pauses[pauseForCollector])
	r.durations("/sched/pauses/total/other:seconds", &stats.pauses[pauseForOther])
	r.count("/sched/threads/total:threads", uint64(threads.count))
	r.seconds("/sync/mutex/wait/total:seconds", mutexWait)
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
	publishReference(&settingCounters.first, &settingCounter{settingCounters.first, name, read})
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
