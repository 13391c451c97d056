package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

var (
	soakTime = flag.Duration("soak", 0, "repeat the burst for this long, and fail if anything grows")
	duty     = flag.Float64("duty", 0.02, "the share of one core that a soak's bursts take")
)

// A gauge is something that must level off.
type gauge struct {
	name    string
	slack   int // growth that means nothing, beyond a tenth
	read    func(*runtime.MemStats) int
	samples []int
}

// soak prints the gauges after each lull. The first half of the time is for the heap to reach its
// size, and gives the levels that the second half must keep to.
func soak() {
	gauges := []gauge{
		{name: "MB resident", slack: 4, read: func(*runtime.MemStats) int { return residentMB() }},
		{name: "MB of goal", slack: 4, read: func(s *runtime.MemStats) int { return int(s.NextGC >> 20) }},
		{name: "MB of metadata", slack: 2, read: func(s *runtime.MemStats) int {
			return int((s.Sys - s.HeapSys - s.StackInuse) >> 20)
		}},
		{name: "threads", slack: 2, read: func(*runtime.MemStats) int { return pprof.Lookup("threadcreate").Count() }},
		{name: "goroutines", read: func(*runtime.MemStats) int { return runtime.NumGoroutine() }},
	}

	for start := time.Now(); time.Since(start) < *soakTime; {
		before := cpuTime()
		burst()
		time.Sleep(time.Duration(float64(cpuTime()-before) / *duty))

		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		line := fmt.Sprintf("%s: %v, %d cycles", description(), time.Since(start).Round(time.Second), stats.NumGC)
		for i := range gauges {
			g := &gauges[i]
			value := g.read(&stats)
			g.samples = append(g.samples, value)
			line += fmt.Sprintf(", %d %s", value, g.name)
		}
		fmt.Println(line)
	}
	judge(gauges)
}

func judge(gauges []gauge) {
	const fewest = 4
	count := len(gauges[0].samples)
	if count < fewest {
		check(fmt.Errorf("%s: %d bursts are too few to judge", description(), count))
	}

	for _, g := range gauges {
		early, late := slices.Max(g.samples[:count/2]), slices.Max(g.samples[count/2:])
		if late > early+early/10+g.slack {
			check(fmt.Errorf("%s: grew from %d to %d %s", description(), early, late, g.name))
		}
	}
	fmt.Printf("%s: no growth in %d bursts\n", description(), count)
}

func description() string {
	settings := os.Getenv("GOGC") + os.Getenv("GOMEMLIMIT")
	return fmt.Sprintf("%s live=%d connections=%d goroutines=%d", settings, *liveMB, *connections, *goroutines)
}
