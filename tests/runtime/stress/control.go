// Workloads for stacks, panics and the scheduler.

package main

import (
	"bytes"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A link is a variable on the stack that points to its caller's.
type link struct {
	caller *link
	node   *node
	depth  int
}

// descend recurses, and at the bottom follows the chain of pointers back up.
func descend(depth int, caller *link) {
	here := link{caller: caller, depth: depth}
	if depth%16 == 0 {
		here.node = newNode()
		defer here.node.verify()
	}
	if depth > 0 {
		descend(depth-1, &here)
		return
	}
	for l := &here; l != nil; l, depth = l.caller, depth+1 {
		if l.depth != depth {
			panic("a pointer into the stack is wrong")
		}
	}
}

// growStacks then waits to receive onto the stack, which the collector may be shrinking.
func growStacks() {
	values := make(chan [3]*node)
	inParallel(8, func(id int) {
		descend(rand.N(2000), nil)
		if id%2 == 0 {
			time.Sleep(rand.N(2 * time.Millisecond))
			values <- [3]*node{2: newNode()}
			return
		}
		select {
		case value := <-values:
			value[2].verify()
		case <-make(chan int):
		}
	})
}

func failAtDepth(depth int, unwound *int, nothing *node) {
	n := newNode()
	defer func() {
		n.verify()
		*unwound++
	}()
	for range depth % 2 {
		defer descend(20, nil)
	}
	if depth > 0 {
		failAtDepth(depth-1, unwound, nothing)
	}
	switch rand.N(4) {
	case 0:
		panic(n)
	case 1:
		nothing.id++
	case 2:
		_ = n.edges[depth+2]
	default:
		runtime.Goexit()
	}
}

func unwindPanics() {
	inParallel(4, func(int) {
		depth, unwound := rand.N(100), 0
		defer func() {
			if n, ok := recover().(*node); ok {
				n.verify()
			}
			check(unwound == depth+1, "%d of %d deferred calls ran", unwound, depth+1)
		}()
		failAtDepth(depth, &unwound, nil)
	})
}

// passTokens checks that selects neither lose nor repeat a value.
func passTokens() {
	const senders, each = 4, 200
	channels := [...]chan *node{make(chan *node), make(chan *node, 1), make(chan *node, 16)}
	done := make(chan struct{})
	var balance, received atomic.Uint64
	inParallel(2*senders, func(id int) {
		for sent := 0; id < senders && sent < each; sent++ {
			n := newNode()
			balance.Add(n.id)
			select {
			case channels[0] <- n:
			case channels[1] <- n:
			case channels[2] <- n:
			}
		}
		for id >= senders {
			var n *node
			select {
			case n = <-channels[2]:
			case n = <-channels[1]:
			case n = <-channels[0]:
			case n = <-channels[0]:
			case <-done:
				return
			}
			n.verify()
			if balance.Add(-n.id); received.Add(1) == senders*each {
				close(done)
			}
		}
	})
	check(balance.Load() == 0, "the values received are not those sent")
}

func contendLocks() {
	const workers, each = 6, 100
	var table sync.RWMutex
	var a, b, turn int
	turns := sync.NewCond(new(sync.Mutex))
	inParallel(workers, func(id int) {
		for range each {
			table.Lock()
			if a++; rand.N(10) == 0 {
				runtime.Gosched()
			}
			b++
			table.Unlock()
			table.RLock()
			check(a == b, "a reader saw a write half done")
			table.RUnlock()
		}
		turns.L.Lock()
		for turn != id {
			turns.Wait()
		}
		turn++
		turns.L.Unlock()
		turns.Broadcast()
	})
	check(a == workers*each, "a lock lost %d increments", workers*each-a)
}

func raceTimers() {
	inParallel(8, func(int) {
		delay, start := rand.N(time.Millisecond), time.Now()
		fired := make(chan struct{})
		callback, timer := time.AfterFunc(delay, func() { close(fired) }), time.NewTimer(delay)
		time.Sleep(rand.N(time.Millisecond))
		if !callback.Stop() {
			<-fired
		}
		check(timer.Stop(), "a tick that nobody received was not pending")
		select {
		case <-timer.C:
			panic("a stopped timer ticked")
		default:
		}
		start = time.Now()
		timer.Reset(delay)
		<-timer.C
		check(time.Since(start) >= delay, "a timer fired early")
	})
}

// spinWithPointers makes no calls, so only a signal can stop it, with its state in registers.
func spinWithPointers() {
	first := newNode()
	first.edges[0] = newNode()
	first.edges[0].edges[0] = first
	const steps = 2_000_000
	n, sum := first, 0.0
	for range steps {
		n, sum = n.edges[0], sum+0.5
		n.edges[1], n.edges[0].edges[1] = n.edges[0].edges[1], n
	}
	n.verify()
	check(sum == steps/2, "a register changed")
}

func pullSequences() {
	next, stop := iter.Pull(func(yield func(*node) bool) {
		for yield(newNode()) {
			descend(rand.N(40), nil)
		}
	})
	defer stop()
	for range 10 {
		inParallel(1, func(int) {
			n, _ := next()
			n.verify()
		})
	}
}

func lockThreads() {
	inParallel(3, func(id int) {
		runtime.LockOSThread()
		if id > 0 { // the first takes its thread with it
			defer runtime.UnlockOSThread()
		}
		thread := syscall.Gettid()
		for range 5 {
			time.Sleep(10 * time.Microsecond)
			syscall.Nanosleep(&syscall.Timespec{Nsec: 50_000}, nil)
			check(syscall.Gettid() == thread, "a locked goroutine changed thread")
		}
	})
}

func echoThroughPipes() {
	r, w, err := os.Pipe()
	check(err == nil, "pipe: %v", err)
	defer r.Close()
	r.SetReadDeadline(time.Now().Add(rand.N(time.Millisecond)))
	_, err = r.Read(make([]byte, 1))
	check(os.IsTimeout(err), "a read past its deadline gave %v", err)
	r.SetReadDeadline(time.Time{})

	sent := bytes.Repeat([]byte(newNode().name), 20_000)
	go func() {
		w.Write(sent)
		w.Close()
	}()
	received, err := io.ReadAll(r)
	check(err == nil && bytes.Equal(sent, received), "a pipe changed its data: %v", err)
}

// inspectWorld stops the world in every way, and profiles while it does.
func inspectWorld() {
	check(pprof.StartCPUProfile(io.Discard) == nil, "cannot profile")
	defer pprof.StopCPUProfile()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	check(stats.Mallocs >= stats.Frees && stats.HeapAlloc <= stats.TotalAlloc, "the counts disagree")
	trace := make([]byte, 64<<10)
	check(bytes.Contains(trace[:runtime.Stack(trace, true)], []byte("inspectWorld")), "a trace lacks its caller")
	procs := runtime.GOMAXPROCS(1 + rand.N(4))
	time.Sleep(time.Millisecond)
	runtime.GOMAXPROCS(procs)
	for _, name := range []string{"goroutine", "heap"} {
		pprof.Lookup(name).WriteTo(io.Discard, 1)
	}
	time.Sleep(100 * time.Millisecond)
}
