// Leaks blocks goroutines in many ways, and prints those that the runtime finds to have leaked.
// It must be linked with -checklinkname=0, as the profile itself is still an experiment.
package main

import (
	"fmt"
	"regexp"
	"runtime"
	_ "runtime/pprof"
	"slices"
	"strings"
	"sync"
	"time"
	_ "unsafe" // for go:linkname
)

//go:linkname findLeaks runtime/pprof.runtime_goroutineLeakGC
func findLeaks()

func leakChannel() { make(chan int) <- 1 }
func leakNil()     { <-(chan int)(nil) }

func leakSelect() {
	select {
	case <-make(chan int):
	case make(chan int) <- 1:
	}
}

func leakMutex() {
	lock := new(sync.Mutex)
	lock.Lock()
	lock.Lock()
}

func leakGroup() {
	group := new(sync.WaitGroup)
	group.Add(1)
	group.Wait()
}

func leakCond() {
	cond := sync.NewCond(new(sync.Mutex))
	cond.L.Lock()
	cond.Wait()
}

// Each of a pair can reach the other's channel, but neither can run.
func leakPair(in, out chan int) { out <- <-in }

var global = make(chan int)

// A chain that starts at a reachable channel may yet run, link by link.
func relay(in, out chan int) { out <- <-in }

func awaitTimer() { <-time.After(time.Hour) }

//go:noinline
func start() {
	a, b := make(chan int), make(chan int)
	go leakPair(a, b)
	go leakPair(b, a)
	c, d := make(chan int), make(chan int)
	go relay(d, nil)
	go relay(c, d)
	go relay(global, c)
	for _, body := range []func(){leakChannel, leakNil, leakSelect, leakMutex, leakGroup, leakCond, awaitTimer} {
		go body()
	}
}

func allStacks() string {
	buffer := make([]byte, 1<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

func main() {
	start()
	for strings.Contains(allStacks(), "[runnable") {
		runtime.Gosched()
	}
	findLeaks()

	var names []string
	for stack := range strings.SplitSeq(allStacks(), "\n\n") {
		if strings.Contains(stack, " (leaked)") {
			names = append(names, regexp.MustCompile(`\nmain\.(\w+)`).FindStringSubmatch(stack)[1])
		}
	}
	slices.Sort(names)
	fmt.Println(strings.Join(names, " "))
}
