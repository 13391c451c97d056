// Withc runs the check of cgo that its argument names, and panics if that fails.
package main

/*
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include "c.h"
void goExit(void);
void goGather(void);
void goTrace(void);
void goQuitThread(void);
*/
import "C"

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/cgo"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

func main() {
	map[string]func(){
		"calls":     calls,
		"nesting":   nesting,
		"panics":    panics,
		"threads":   threads,
		"crowd":     crowd,
		"quitters":  quitters,
		"pointers":  pointers,
		"signals":   signals,
		"traceback": traceback,

		"fault":         func() { C.fault() },
		"foreign-fault": func() { C.onThreads(1, (*[0]byte)(C.fault)) },
		"foreign-exit":  func() { C.onThreads(1, (*[0]byte)(C.goExit)) },
		"traced-fault":  func() { traceback(); C.fault() },
		"relayed-term":  func() { C.relay(C.SIGTERM); C.raise(C.SIGTERM) },
		"relayed-fault": func() { C.relay(C.SIGSEGV); C.onThreads(1, (*[0]byte)(C.fault)) },
		"relayed-abort": func() { C.relay(C.SIGABRT); debug.SetTraceback("crash"); panic("end") },
	}[os.Args[1]]()
}

func expect[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprint("got ", got, ", want ", want))
	}
}

func panicOf(f func()) (text string) {
	defer func() {
		if value := recover(); value != nil {
			text = fmt.Sprint(value)
		}
	}()
	f()
	return ""
}

func calls() {
	before := runtime.NumCgoCall()
	expect(C.add(2, 3), 5)
	_, err := C.failWith(C.int(syscall.ERANGE))
	expect(err, error(syscall.ERANGE))
	expect(runtime.NumCgoCall()-before, 2)

	name := C.CString("SHARED")
	expect(C.GoStringN(name, 2)+string(C.GoBytes(unsafe.Pointer(name), 3)), "SHSHA")
	os.Setenv("SHARED", "value")
	expect(C.GoString(C.getenv(name)), "value")
	os.Unsetenv("SHARED")
	expect(C.getenv(name), nil)
	expect(syscall.Setgid(os.Getgid()), nil)
	expect(cgo.NewHandle("held").Value(), "held")
}

//export goDescend
func goDescend(depth C.int) C.int {
	if depth == 0 {
		runtime.GC()
		return 0
	}
	kept := fmt.Sprint(depth)
	result := C.descend(depth - 1)
	expect(kept, fmt.Sprint(depth))
	return result
}

// The goroutine's stack moves several times under the calls that wait for their results.
func nesting() {
	expect(C.descend(1000), 1001)
	C.callOnSmallStack()
	expect(count.Load(), 1)
}

//export goPanic
func goPanic() { panic("through C") }

//export goExit
func goExit() { runtime.Goexit() }

// C's stack would overflow if the frames that a panic passes stayed on it.
func panics() {
	for range 100000 {
		expect(panicOf(func() { C.callPanicky() }), "through C")
	}
	var exited sync.WaitGroup
	exited.Go(func() { C.goExit() })
	exited.Wait()
}

var (
	count   atomic.Int64
	garbage atomic.Pointer[[100]*int]
)

//export goCount
func goCount() {
	garbage.Store(new([100]*int))
	if count.Add(1)%64 == 0 {
		runtime.Gosched()
	}
}

func threads() {
	pprof.StartCPUProfile(io.Discard)
	defer pprof.StopCPUProfile()
	before := runtime.NumGoroutine()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			runtime.LockOSThread() // so that one of our threads ends too
			C.callOnThreads(4, 200)
			C.callRepeatedly(200)
		})
	}
	group.Wait()
	expect(count.Load(), 8*5*200)
	for runtime.NumGoroutine() > before {
		time.Sleep(time.Millisecond)
	}
}

var gathering sync.WaitGroup

//export goGather
func goGather() {
	gathering.Done()
	gathering.Wait()
}

// The limit on threads is for those that Go makes.
func crowd() {
	const size = 60
	debug.SetMaxThreads(size / 2)
	gathering.Add(size)
	C.onThreads(size, (*[0]byte)(C.goGather))
}

//export goQuitThread
func goQuitThread() {
	C.pthread_exit(nil)
	panic("pthread_exit returned")
}

// A thread may end inside a callback, as Python's do when it shuts down.
func quitters() {
	before := runtime.NumGoroutine()
	for range 10 {
		C.onThreads(4, (*[0]byte)(C.goQuitThread))
		C.callOnThreads(4, 1)
		runtime.GC()
	}
	expect(count.Load(), 10*4)
	expect(runtime.NumGoroutine(), before)
}

type holder struct {
	n int
	p *int
}

var allocatedEarly = new(holder{n: 1})

func pointers() {
	C.look(unsafe.Pointer(allocatedEarly))

	h := &holder{p: new(int)}
	refused := func() bool {
		return strings.Contains(panicOf(func() { C.look(unsafe.Pointer(h)) }), "unpinned Go pointer")
	}
	expect(refused(), true)
	C.look(unsafe.Pointer(&h.n))

	var first, second runtime.Pinner
	first.Pin(h.p)
	second.Pin(h.p)
	first.Unpin()
	runtime.GC()
	expect(refused(), false)
	second.Unpin()
	expect(refused(), true)
}

func signals() {
	expect(C.survivesFault(), 1)
	var missing *int
	expect(strings.Contains(panicOf(func() { *missing = 1 }), "nil pointer"), true)

	arrivals := make(chan os.Signal, 1)
	signal.Notify(arrivals, syscall.SIGUSR1)
	C.onThreads(1, (*[0]byte)(C.raiseUser1))
	expect(<-arrivals, os.Signal(syscall.SIGUSR1))
}

//export goTrace
func goTrace() {
	var names []string
	pcs := make([]uintptr, 20)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function)
	}
	expect(strings.Contains(strings.Join(names, " "), "inlined outer runtime.cgocall"), true)
	expect(strings.Contains(string(debug.Stack()), "\ninlined\n\tmade-up.c:7 pc=0x7\nouter\n"), true)
}

func traceback() {
	runtime.SetCgoTraceback(0, C.listFrames, C.noteContext, C.describe)
	C.goTrace()
}
