//go:build countlocks

// Locks counts how often the runtime takes a lock that all processors share, for each megabyte
// allocated and each goroutine started, at several values of GOMAXPROCS.
//
//	tuco run -tags countlocks -ldflags=-checklinkname=0 ./locks
package main

import (
	"fmt"
	"runtime"
	"sync"
	_ "unsafe" // for go:linkname
)

//go:linkname sharedLocks runtime.sharedLocks
var sharedLocks uint64

const workers = 128

// locksDuring runs work on each worker.
func locksDuring(work func()) float64 {
	runtime.GC()
	before := sharedLocks
	var group sync.WaitGroup
	for range workers {
		group.Go(work)
	}
	group.Wait()
	return float64(sharedLocks - before)
}

func perMegabyte() float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	locks := locksDuring(func() {
		var recent [4096][]*int
		for i := range 100_000 {
			recent[i%len(recent)] = make([]*int, 1+i%40)
		}
		runtime.KeepAlive(&recent)
	})
	runtime.ReadMemStats(&after)
	return locks / float64((after.TotalAlloc-before.TotalAlloc)>>20)
}

func perGoroutine() float64 {
	const rounds, each = 100, 100
	locks := locksDuring(func() {
		for range rounds {
			done := make(chan bool, each)
			for range each {
				go func() { done <- true }()
			}
			for range each {
				<-done
			}
		}
	})
	return locks / (workers * rounds * each)
}

func main() {
	live := make([]byte, 256<<20) // makes cycles as rare as in a service
	fmt.Println("| GOMAXPROCS | Locks for each MB | Locks for each goroutine |\n| --- | --- | --- |")
	for _, procs := range []int{2, 8, 32, 128} {
		runtime.GOMAXPROCS(procs)
		fmt.Printf("| %d | %.0f | %.3f |\n", procs, perMegabyte(), perGoroutine())
	}
	runtime.KeepAlive(live)
}
