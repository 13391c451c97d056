// Stress runs workloads that lean on the runtime, all at once, and checks their invariants.
// It prints how many rounds each completed, and exits with a failure if an invariant broke.
//
//	stress [-time 10s] [-trace file] [workload ...]
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"runtime/trace"
	"slices"
	"sync"
	"time"
)

// A workload does one short round of work.
var workloads = map[string]func(){
	"graph":      mutateGraph,
	"shapes":     allocateShapes,
	"maps":       churnMaps,
	"lifetimes":  watchLifetimes,
	"reflect":    callByReflection,
	"stacks":     growStacks,
	"panics":     unwindPanics,
	"channels":   passTokens,
	"locks":      contendLocks,
	"timers":     raceTimers,
	"spin":       spinWithPointers,
	"coroutines": pullSequences,
	"threads":    lockThreads,
	"pipes":      echoThroughPipes,
	"world":      inspectWorld,
}

func check(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

// inParallel runs fn on n goroutines and waits for them.
func inParallel(n int, fn func(id int)) {
	var group sync.WaitGroup
	for id := range n {
		group.Go(func() { fn(id) })
	}
	group.Wait()
}

func main() {
	duration := flag.Duration("time", 10*time.Second, "how long to run")
	traceFile := flag.String("trace", "", "write an execution trace to this file")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(workloads))
	}
	for _, name := range names {
		if workloads[name] == nil {
			fmt.Fprintf(os.Stderr, "stress: no workload is called %q\n", name)
			os.Exit(2)
		}
	}

	if *traceFile != "" {
		file, err := os.Create(*traceFile)
		check(err == nil && trace.Start(file) == nil, "cannot trace to %s: %v", *traceFile, err)
		defer trace.Stop()
	}

	debug.SetTraceback("all")
	time.AfterFunc(*duration+5*time.Minute, func() { panic("a workload is stuck") })
	deadline := time.Now().Add(*duration)
	rounds := make([]int, len(names))
	inParallel(len(names), func(i int) {
		for ; rounds[i] == 0 || time.Now().Before(deadline); rounds[i]++ {
			workloads[names[i]]()
		}
	})
	for i, name := range names {
		fmt.Printf("%s=%d ", name, rounds[i])
	}
	fmt.Println("ok")
}
