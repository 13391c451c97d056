// Printing goroutines and their stacks, in Go's format.

package runtime

import (
	"internal/abi"
	"internal/bytealg"
	"internal/runtime/pprof/label"
	"internal/runtime/sys"
	"internal/stringslite"
	"unsafe"
)

// What GOTRACEBACK asks for.
const (
	traceCurrent = 1 << iota // the goroutine that failed
	traceOthers
	traceSystem // the runtime's frames and goroutines too
	traceAbort  // end with SIGABRT, for a core dump
)

// The program cannot ask for less than its environment did.
var tracebackMode, tracebackFloor uint32

func parseTraceback(level string) uint32 {
	switch level {
	case "none", "0":
		return 0
	case "single", "":
		return traceCurrent
	case "all", "1":
		return traceCurrent | traceOthers
	case "crash":
		return traceCurrent | traceOthers | traceSystem | traceAbort
	}
	if _, isNumber := parseCount(level); isNumber || level == "system" {
		return traceCurrent | traceOthers | traceSystem
	}
	return 0
}

//go:linkname debug_SetTraceback runtime/debug.SetTraceback
func debug_SetTraceback(level string) { tracebackMode = parseTraceback(level) | tracebackFloor }

func showingSystem() bool { return tracebackMode&traceSystem != 0 || getg().m.throwing }

// Stack writes the calling goroutine's stack trace into buf, followed by those of all other
// goroutines if all is set, and returns the number of bytes written.
func Stack(buf []byte, all bool) (n int) {
	gp, pc, sp := getg(), sys.GetCallerPC(), sys.GetCallerSP()
	depth := gp.stack.hi - sp // the stack may move before we use this
	trace := func() {
		mp := getg().m
		mp.capture = capture{true, addressOf(unsafe.SliceData(buf)), 0, uintptr(len(buf))}
		var f frame
		f.start(gp.stack, pc, gp.stack.hi-depth, false)
		printGoroutine(gp, &f)
		if all {
			printOtherGoroutines(gp)
		}
		n, mp.capture = int(mp.capture.len), capture{}
	}
	if all {
		withWorldStopped(trace)
	} else {
		systemstack(func() { trace() })
	}
	return n
}

func printOtherGoroutines(current *g) {
	for gp := nextG(nil); gp != nil; gp = nextG(gp) {
		if gp == current || gp.system && !showingSystem() {
			continue
		}
		print("\n")
		if gp.status() == gRunning && gp.m != getg().m {
			printHeader(gp)
			print("\tgoroutine running on other thread; stack unavailable\n")
			printOrigin(gp)
			continue
		}
		var f frame
		f.startAt(gp)
		printGoroutine(gp, &f)
	}
}

func printGoroutine(gp *g, f *frame) {
	printHeader(gp)
	if context := getg().m.crashContext; iscgo && context != 0 && gp == getg().m.curg {
		if gp.runsC((*signalContext)(pointerTo(context))) {
			printCFrames(0, context)
		}
	}
	printStack(f)
	printOrigin(gp)
}

func printHeader(gp *g) {
	print("goroutine ", gp.goid, " [")
	switch gp.status() {
	case gRunnable:
		print("runnable")
	case gRunning:
		print("running")
	case gSyscall:
		print("syscall")
	case gWaiting:
		print(waitReasonText[gp.waitreason])
		if gp.leaked {
			print(" (leaked)")
		}
		if gp.durableBubble() != nil {
			print(" (durable)")
		}
	}
	if status := gp.status(); gp.waitsince != 0 && (status == gWaiting || status == gSyscall) {
		if minutes := (nanotime() - gp.waitsince) / (60 * second); minutes > 0 {
			print(", ", minutes, " minutes")
		}
	}
	if gp.lockedm != nil {
		print(", locked to thread")
	}
	if gp.bubble != nil {
		print(", synctest bubble ", gp.bubble.id)
	}

	var labels []label.Label
	if set := (*label.Set)(gp.labels); set != nil && debug.tracebacklabels == 1 {
		labels = set.List
	}
	endHeader(labels)
	print(":\n")
}

// printLabels prints a goroutine's profiler labels, if it has any.
func printLabels(prefix string, labels []label.Label, printText func(string)) {
	if len(labels) == 0 {
		return
	}
	print(prefix, "{")
	for i, l := range labels {
		if i > 0 {
			print(", ")
		}
		printText(l.Key)
		print(": ")
		printText(l.Value)
	}
	print("}")
}

func printOrigin(gp *g) {
	printCreator(gp.gopc, gp.parentGoid)
	printAncestors(gp)
}

// printCreator describes the go statement at pc, and the goroutine that ran it unless that is 0.
func printCreator(pc uintptr, goid uint64) {
	fn := findFunc(pc)
	if fn == nil || !showingSystem() && !visibleName(fn.name()) {
		return
	}
	print("created by ")
	printName(fn.name())
	if goid != 0 {
		print(" in goroutine ", goid)
	}
	printPosition(fn, pc)
}

// printPosition ends a line, and adds one for the call that returns to pc.
func printPosition(fn *_func, pc uintptr) {
	file, line := fn.fileLine(pc - 1)
	print("\n\t", file, ":", line, " +", hex(pc-fn.entry()), "\n")
}

// printStack prints the innermost and outermost 50 calls. If there are none but the runtime's own,
// it prints those.
func printStack(top *frame) {
	const edge = 50
	everything := showingSystem()
	total := printCalls(*top, everything, 0, 0)
	if total == 0 {
		everything = true
		total = printCalls(*top, everything, 0, 0)
	}
	printCalls(*top, everything, 0, edge)
	if total > 2*edge {
		print("...", total-2*edge, " frames elided...\n")
	}
	if total > edge {
		printCalls(*top, everything, max(edge, total-edge), total)
	}
}

// printCalls prints the visible calls numbered from first up to end. If end is 0 it counts them.
func printCalls(f frame, everything bool, first, end int) (n int) {
	callee := abi.FuncIDNormal
	for ; f.fn != nil && (end == 0 || n < end); f.next() {
		for c := innermostCall(f.fn, f.lookupPC()); c.fn != nil; callee, c = c.source().funcID, c.outer() {
			if !everything && !c.visible(callee, n == 0) {
				continue
			}
			if first <= n && n < end {
				f.printCall(c)
			}
			n++
		}
		if iscgo && first <= n && n < end && f.cContext() != 0 {
			printCFrames(f.cContext(), 0)
		}
	}
	if end != 0 && f.fn == nil && findFunc(f.pc) == nil {
		print("runtime: unexpected return pc: called from ", hex(f.pc), "\n")
	}
	return n
}

func (c call) visible(callee abi.FuncID, innermost bool) bool {
	switch c.source().funcID {
	case abi.FuncID_gopanic:
		return !innermost // it explains why a deferred call is running
	case abi.FuncID_runFinalizers, abi.FuncID_runCleanups:
		return true
	}
	return !c.hidden(callee) && visibleName(c.name())
}

// visibleName leaves out the runtime's unexported functions and types.
func visibleName(name string) bool {
	rest := stringslite.TrimPrefix(name, "runtime.")
	if !inPackage(name, "runtime.") {
		return bytealg.IndexByteString(name, '.') >= 0
	}
	exported := func(s string) bool { return s != "" && 'A' <= s[0] && s[0] <= 'Z' }
	return exported(stringslite.TrimPrefix(rest, "(*")) && exported(rest[bytealg.LastIndexByteString(rest, '.')+1:])
}

func printName(name string) {
	if name == "runtime.gopanic" {
		name = "panic"
	}
	for {
		before, after, generic := cutTypeArguments(name)
		print(before)
		if !generic {
			return
		}
		print("[...]")
		name = after
	}
}

func (f *frame) printCall(c call) {
	printName(c.name())
	print("(")
	if c.inlined() {
		print("...")
	} else {
		f.printArguments()
	}
	file, line := f.fn.fileLine(c.pc)
	print(")\n\t", file, ":", line)
	if !c.inlined() {
		if f.pc > f.fn.entry() {
			print(" +", hex(f.pc-f.fn.entry()))
		}
		if showingSystem() {
			print(" fp=", hex(f.fp), " sp=", hex(f.sp), " pc=", hex(f.pc))
		}
	}
	print("\n")
}

// printArguments follows the function's list of argument words: an offset and a size for each,
// among codes for punctuation. A word that came in a register and may not have been saved gets a "?".
func (f *frame) printArguments() {
	codes := f.fn.funcdata(abi.FUNCDATA_ArgInfo)
	if codes == 0 {
		return
	}
	liveness := f.fn.funcdata(abi.FUNCDATA_ArgLiveInfo)
	liveOffset := f.fn.pcdata(abi.PCDATA_ArgLiveIndex, f.lookupPC())
	register := uintptr(0)
	for separator := ""; *byteAt(codes) != abi.TraceArgsEndSeq; codes++ {
		code := *byteAt(codes)
		if code != abi.TraceArgsEndAgg {
			print(separator)
		}
		separator = ", "
		switch code {
		case abi.TraceArgsStartAgg:
			print("{")
			separator = ""
		case abi.TraceArgsEndAgg:
			print("}")
		case abi.TraceArgsDotdotdot:
			print("...")
		case abi.TraceArgsOffsetTooLarge:
			print("_")
		default:
			codes++
			var value uint64
			memmove(unsafe.Pointer(&value), pointerTo(f.argp()+uintptr(code)), uintptr(min(*byteAt(codes), 8)))
			print(hex(value))
			if liveness != 0 && code >= *byteAt(liveness) {
				if liveOffset > 0 && maskBit(liveness+uintptr(liveOffset), register) == 0 {
					print("?")
				}
				register++
			}
		}
	}
}
