// Ending the program after an unrecovered panic, a fatal error or a fatal signal.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"internal/stringslite"
	"unsafe"
)

var crash struct {
	count atomic.Int32   // threads that are crashing
	lock  mutex          // the first keeps it until the process ends
	fd    atomic.Uintptr // one more than the descriptor that gets a copy of the report
}

//go:linkname setCrashFD
func setCrashFD(fd uintptr) uintptr { return crash.fd.Swap(fd+1) - 1 }

// throw reports a fault in the runtime itself. Delve stops here and in fatal, and shows s.
//
//go:linkname throw
//go:nosplit
func throw(s string) {
	getg().m.throwing = true
	die(s, sys.GetCallerPC(), sys.GetCallerSP())
}

// fatal reports a fault in the program that it cannot recover from.
//
//go:nosplit
func fatal(s string) { die(s, sys.GetCallerPC(), sys.GetCallerSP()) }

//go:nosplit
func die(message string, pc, sp uintptr) {
	gp := getg()
	systemstack(func() {
		startpanic_m()
		if user := gp.m.curg; user != nil && user._panic != nil && gp.m.dying == 1 {
			markRepeats(user._panic)
			printPanics(user._panic)
			print("\t")
		}
		print("fatal error: ")
		printIndented(message)
		print("\n")
		if privileged() {
			exit(2) // its user can bring on a fatal error, as by limiting its memory
		}
		printFault(gp)
		finishCrash(gp, pc, sp, false)
	})
}

// fatalpanic reports a panic that nothing recovered. Debuggers stop here.
func fatalpanic(p *_panic) {
	gp, pc, sp := getg(), sys.GetCallerPC(), sys.GetCallerSP()
	systemstack(func() {
		startpanic_m()
		printPanics(p)
		printFault(gp)
		finishCrash(gp, pc, sp, false)
	})
}

// startpanic_m makes this the one thread that reports, and stops the others as far as it can. Every
// crash passes here, and people who debug Go know the name.
func startpanic_m() {
	mp := getg().m
	mp.pins++
	mp.capture.active = false
	switch mp.dying++; mp.dying {
	case 1:
	case 2:
		print("panic during panic\n")
		return
	default:
		exit(4)
	}
	if mp.printDepth > 0 {
		mp.printDepth = 1
		printunlock()
	}
	crash.count.Add(1)
	crash.lock.lock()
	world.stopping.Store(true)
	for tries := 0; tries < 5 && interruptOthers(); tries++ {
		sleepThread(millisecond)
	}
}

func interruptOthers() (running bool) {
	for _, pp := range everyP() {
		if mp := pp.m; mp != nil && mp != getg().m && mp.curg != nil && pp.syscaller == 0 {
			requestPreemption(pp, true)
			running = true
		}
	}
	return running
}

// finishCrash prints the stacks and ends the process. It starts at the given place in gp, which
// is that of the fatal signal if trapped is set.
func finishCrash(gp *g, pc, sp uintptr, trapped bool) {
	mp, mode := getg().m, tracebackMode
	if mode&traceCurrent != 0 && mp.dying == 1 {
		var f frame
		if trapped {
			f.startAtSignal(gp.stack, (*signalContext)(pointerTo(mp.crashContext)))
		} else {
			f.start(gp.stack, pc, sp, false)
		}
		if gp != mp.curg {
			if showingSystem() {
				print("\nruntime stack:\n")
				printStack(&f)
			}
			if mode |= traceOthers; mp.curg != nil {
				f.startAt(mp.curg)
			}
		}
		if mp.curg != nil {
			print("\n")
			printGoroutine(mp.curg, &f)
		}
		if mode&traceOthers != 0 || mp.throwing {
			printOtherGoroutines(mp.curg)
		}
	}
	if context := mp.crashContext; context != 0 && mode&traceCurrent != 0 {
		(*signalContext)(pointerTo(context)).print()
	}
	if inLibrary() && mp.crashSignal != 0 {
		dieFromSignal(mp.crashSignal) // as the C program would have without us
	}
	if mode&traceAbort != 0 {
		dieFromSignal(sigABRT)
	}
	exit(2)
}

func printFault(gp *g) {
	if f := &gp.fault; f.signal != 0 {
		print("[signal ")
		printSignalName(f.signal)
		print(" code=", hex(f.code), " addr=", hex(f.addr), " pc=", hex(f.pc), "]\n")
	}
}

// markRepeats finds the panics whose value the next one reused.
func markRepeats(p *_panic) {
	for ; p.link != nil; p = p.link {
		if *efaceOf(&p.arg) == *efaceOf(&p.link.arg) {
			p.link.repanicked = true
		}
	}
}

// describePanics replaces errors and Stringers with their text, while the program can still run.
func describePanics(p *_panic) {
	defer func() {
		const text = "panic while printing panic value: "
		switch value := recover().(type) {
		case nil:
		case string:
			getg()._panic = nil
			fatal(text + value)
		default:
			getg()._panic = nil
			fatal(text + "type " + typeString(efaceOf(&value)._type))
		}
	}()
	for markRepeats(p); p != nil; p = p.link {
		if p.link != nil && p.link.repanicked {
			continue // it will not be printed
		}
		switch value := p.arg.(type) {
		case error:
			p.arg = value.Error()
		case interface{ String() string }:
			p.arg = value.String()
		}
	}
}

// printPanics prints a chain of panics, oldest first.
func printPanics(newest *_panic) {
	// Reverse the list, as it may be too long to recurse over. Nothing will use it again.
	var oldest *_panic
	for p := newest; p != nil; {
		next := p.link
		*wordAt(addressOf(&p.link)) = addressOf(oldest)
		oldest, p = p, next
	}
	indent, repeated := "", false
	for p := oldest; p != nil; repeated, p = p.repanicked, p.link {
		if p.goexit || repeated {
			continue
		}
		print(indent, "panic: ")
		printPanicValue(p.arg)
		if p.recovered && p.repanicked {
			print(" [recovered, repanicked]")
		} else if p.recovered {
			print(" [recovered]")
		}
		print("\n")
		indent = "\t"
	}
}

func printPanicValue(value any) {
	t, data := efaceOf(&value)._type, efaceOf(&value).data
	if t == nil {
		print("nil")
		return
	}
	kind := t.Kind()
	if kind > abi.Complex128 && kind != abi.String {
		print("(", typeString(t), ") ", data)
		return
	}
	// A value of a defined type is shown as a conversion.
	open, end := "", ""
	if typePackage(t) != "" {
		print(typeString(t))
		if kind == abi.String {
			open, end = `("`, `")`
		} else if kind < abi.Complex64 {
			open, end = "(", ")"
		}
	}
	print(open)
	printBasic(kind, t.Size_, data)
	print(end)
}

func printBasic(kind abi.Kind, size uintptr, data unsafe.Pointer) {
	var bits uint64
	memmove(unsafe.Pointer(&bits), data, min(size, 8))
	switch unused := 64 - 8*min(size, 8); {
	case kind == abi.Bool:
		print(bits != 0)
	case kind <= abi.Int64:
		print(int64(bits) << unused >> unused)
	case kind <= abi.Uintptr:
		print(bits)
	case kind == abi.Float32:
		print(*(*float32)(data))
	case kind == abi.Float64:
		print(*(*float64)(data))
	case kind == abi.Complex64:
		print(*(*complex64)(data))
	case kind == abi.Complex128:
		print(*(*complex128)(data))
	default:
		printIndented(*(*string)(data))
	}
}

// printIndented indents later lines, so that a message cannot pass for part of a traceback.
func printIndented(text string) {
	for {
		line, rest, more := stringslite.Cut(text, "\n")
		if print(line); !more {
			return
		}
		print("\n\t")
		text = rest
	}
}
