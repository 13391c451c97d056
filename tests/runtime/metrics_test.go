package runtime_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func readMetric(name string) metrics.Value {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value
}

// amount returns a metric's value, or the number of its samples.
func amount(value metrics.Value) (sum float64) {
	switch value.Kind() {
	case metrics.KindUint64:
		return float64(value.Uint64())
	case metrics.KindFloat64:
		return value.Float64()
	}
	for _, count := range value.Float64Histogram().Counts {
		sum += float64(count)
	}
	return sum
}

func readAllMetrics() map[string]float64 {
	var samples []metrics.Sample
	for _, description := range metrics.All() {
		samples = append(samples, metrics.Sample{Name: description.Name})
	}
	metrics.Read(samples)

	amounts := map[string]float64{}
	for _, sample := range samples {
		amounts[sample.Name] = amount(sample.Value)
	}
	return amounts
}

func TestMetricsCountFromTheStart(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	var lock sync.Mutex
	var group sync.WaitGroup
	for range 100 {
		group.Go(func() {
			lock.Lock()
			time.Sleep(time.Microsecond)
			lock.Unlock()
		})
	}
	group.Wait()

	amounts := readAllMetrics()
	for _, name := range []string{"/sched/latencies:seconds", "/sync/mutex/wait/total:seconds"} {
		if amounts[name] == 0 {
			t.Errorf("%s is zero at the first reading", name)
		}
	}
}

func TestMetricsAgreeWithoutStoppingTheWorld(t *testing.T) {
	var done atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	defer done.Store(true)
	for range 3 {
		group.Go(func() {
			for size := 1; !done.Load(); size = size*5%40009 + 1 {
				runtime.KeepAlive(make([]*int, size))
				runtime.Gosched()
			}
		})
	}

	first := readAllMetrics()
	last := first
	for range 300 {
		debug.ReadGCStats(new(debug.GCStats))
		now := readAllMetrics()
		classes := 0.0
		for _, metric := range metrics.All() {
			name := metric.Name
			if metric.Cumulative && now[name] < last[name] {
				t.Fatalf("%s fell from %v to %v", name, last[name], now[name])
			}
			if strings.HasPrefix(name, "/memory/classes/") && name != "/memory/classes/total:bytes" {
				classes += now[name]
			}
		}
		if total := now["/memory/classes/total:bytes"]; classes != total || total > 1<<40 {
			t.Fatalf("the classes of memory add up to %v of %v", classes, total)
		}
		last = now
	}
	if name := "/sched/pauses/total/other:seconds"; last[name] != first[name] {
		t.Errorf("the world was stopped %v times", last[name]-first[name])
	}
}

// Exporters make a series of each bucket.
func TestDurationsHaveGosBuckets(t *testing.T) {
	bounds := readMetric("/sched/latencies:seconds").Float64Histogram().Buckets
	if len(bounds) != 163 {
		t.Fatalf("there are %d bounds", len(bounds))
	}
	for i, want := range map[int]float64{0: math.Inf(-1), 1: 0, 2: 64e-9, 10: 640e-9, 161: 1 << 47 / 1e9, 162: math.Inf(1)} {
		if bounds[i] != want {
			t.Errorf("bound %d is %v, want %v", i, bounds[i], want)
		}
	}
}

// Both would like to give back the processor's runs, which is not safe while markers look at them.
func TestReadingMetricsAndChangingTheRateDuringMarking(t *testing.T) {
	if !inOwnProcess(t, "GODEBUG=gcstress=1,gcverify=1") {
		return
	}
	kept := fillHeap(4 << 20)
	for i := range 3000 {
		runtime.MemProfileRate = 1<<20 + i
		kept[i%len(kept)] = make([]byte, 100+i)
		readMetric("/gc/heap/allocs:bytes")
	}
	if memStats().NumGC < 2 {
		t.Error("no cycle ran meanwhile")
	}
}
