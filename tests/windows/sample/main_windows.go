// Sample uses what a Windows executable needs of its compiler and linker, and prints "ok".
package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"unsafe"
)

var kernel = syscall.NewLazyDLL("kernel32.dll")

func call(name string, args ...uintptr) uintptr {
	result, _, _ := kernel.NewProc(name).Call(args...)
	return result
}

func check(what string, holds bool) {
	if !holds {
		panic(what)
	}
}

func main() {
	faults()
	callbacks()
	preemption()
	unwinding()
	fmt.Println("ok")
}

var (
	nowhere *int
	zero    int
)

func faults() {
	for _, fault := range []func(){func() { *nowhere = 1 }, func() { zero = 1 / zero }} {
		func() {
			defer func() {
				_, isRuntime := recover().(runtime.Error)
				check("a fault panics", isRuntime)
			}()
			fault()
		}()
	}
}

// The callback runs on a thread that Go did not start, which has no g yet.
func callbacks() {
	var got atomic.Uintptr
	start := syscall.NewCallback(func(argument uintptr) uintptr {
		runtime.GC()
		got.Store(argument)
		return 0
	})
	thread := call("CreateThread", 0, 0, start, 42, 0, 0)
	syscall.WaitForSingleObject(syscall.Handle(thread), syscall.INFINITE)
	check("a callback gets its argument", got.Load() == 42)
}

// A collection must stop a loop that calls nothing.
func preemption() {
	var started, done atomic.Bool
	go func() {
		for started.Store(true); !done.Load(); {
		}
	}()
	for !started.Load() {
		runtime.Gosched()
	}
	runtime.GC()
	done.Store(true)
}

// context is the part of Windows's CONTEXT that unwinding needs, in its place.
type context struct {
	_      [19]uintptr
	sp, bp uintptr
	_      [10]uintptr
	pc     uintptr
	_      [122]uintptr
}

// capture notes its caller's registers.
func capture(to *context)

// A global does not move when the stack does.
var walked struct {
	context
	base, data, frame uintptr
}

//go:noinline
func walk() (names []string) {
	lookup := kernel.NewProc("RtlLookupFunctionEntry").Addr()
	unwind := kernel.NewProc("RtlVirtualUnwind").Addr()
	at := func(field *uintptr) uintptr { return uintptr(unsafe.Pointer(field)) }
	registers := uintptr(unsafe.Pointer(&walked.context))
	var pcs [3]uintptr

	capture(&walked.context)
	for i := range pcs {
		pcs[i] = walked.pc
		entry, _, _ := syscall.SyscallN(lookup, walked.pc, at(&walked.base), 0)
		check("a function with a frame has an entry", entry != 0)
		syscall.SyscallN(unwind, 0, walked.base, walked.pc, entry, registers, at(&walked.data), at(&walked.frame), 0)
	}

	for _, pc := range pcs {
		names = append(names, runtime.FuncForPC(pc-1).Name())
	}
	return names
}

// Elsewhere, this would have a frame only on the path that calls.
//
//go:noinline
func rarely(n int) []string {
	if n != 7 {
		return nil
	}
	return append(walk(), "end")
}

//go:noinline
func unwinding() {
	// The stack must not move during the walk.
	grow(64)
	names := rarely(7)
	want := []string{"main.walk", "main.rarely", "main.unwinding", "end"}
	check(fmt.Sprint("Windows unwinds to ", names), slices.Equal(names, want))
}

//go:noinline
func grow(depth int) byte {
	var room [1024]byte
	if depth > 0 {
		room[depth] = grow(depth - 1)
	}
	return room[zero]
}
