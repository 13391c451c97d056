// The exported view of stacks and functions: Callers, Frames and Func.

package runtime

import (
	"internal/abi"
	"internal/bytealg"
	"internal/runtime/sys"
	"unsafe"
)

// callers fills pcs with the stack of the running goroutine, from its caller if skip is 0.
func callers(skip int, pcs []uintptr) (n int) {
	gp, pc, sp := getg(), sys.GetCallerPC(), sys.GetCallerSP()
	systemstack(func() {
		var f frame
		f.start(gp.stack, pc, sp, false)
		n = f.collect(skip, pcs)
	})
	return n
}

// Callers fills pc with the return addresses on the calling goroutine's stack and returns their
// number. It skips the first skip frames: 0 starts at Callers itself, and 1 at its caller.
// CallersFrames turns the addresses into functions and lines.
func Callers(skip int, pc []uintptr) int { return callers(skip, pc) }

// Caller describes a call on the calling goroutine's stack: with skip 0, the call to Caller.
func Caller(skip int) (pc uintptr, file string, line int, ok bool) {
	var pcs [1]uintptr
	if callers(skip+1, pcs[:]) == 0 {
		return 0, "", 0, false
	}
	pc = pcs[0] - 1
	file, line = findFunc(pc).fileLine(pc)
	return pc, file, line, true
}

// A Frame describes one call.
type Frame struct {
	// PC is an address within the call instruction.
	PC uintptr
	// Func is the function, or nil if it was inlined.
	Func *Func
	// Function is its name, qualified by its package's path.
	Function string
	// File and Line are the position of the call.
	File string
	Line int

	startLine int

	// Entry is where the function starts, or the function that it was inlined into.
	Entry uintptr

	symbol string // the name with its type arguments
}

// Frames iterates over the calls that a list of return addresses stands for.
type Frames struct {
	pcs     []uintptr
	pending call     // an inlined call's caller, which pcs leaves out
	inC     *cSymbol // if more calls were inlined at pcs[0], in C
}

// CallersFrames prepares to describe the addresses that Callers returned.
// The slice must not change while the result is in use.
func CallersFrames(callers []uintptr) *Frames { return &Frames{pcs: callers} }

// Next returns the next call, and whether there are more after it.
func (ci *Frames) Next() (frame Frame, more bool) {
	if describesC() {
		if frame, ok := ci.nextInC(); ok {
			return frame, len(ci.pcs) > 0
		}
	}
	c := ci.pending
	if ci.pending = (call{}); c.fn == nil {
		if !ci.skipUnknown() {
			return Frame{}, false
		}
		c = callReturningTo(ci.pcs[0])
		ci.pcs = ci.pcs[1:]
	}
	source := c.source()
	frame = Frame{PC: c.pc, Entry: c.fn.entry(), symbol: c.name(), startLine: int(source.startLine)}
	frame.Function = printableName(frame.symbol)
	frame.File, frame.Line = c.fn.fileLine(c.pc)
	if !c.inlined() {
		frame.Func = (*Func)(unsafe.Pointer(c.fn))
	}

	// Callers lists inlined calls itself, but addresses from elsewhere may have only real frames.
	for outer := c.outer(); outer.fn != nil && len(ci.pcs) > 0 && ci.pcs[0] != outer.pc+1; outer = outer.outer() {
		if !outer.hidden(source.funcID) {
			ci.pending = outer
			return frame, true
		}
	}
	return frame, ci.skipUnknown()
}

// skipUnknown drops addresses that nothing describes, and reports whether any are left.
func (ci *Frames) skipUnknown() bool {
	for len(ci.pcs) > 0 && findFunc(ci.pcs[0]) == nil && !describesC() {
		ci.pcs = ci.pcs[1:]
	}
	return len(ci.pcs) > 0
}

func callReturningTo(pc uintptr) call {
	fn := findFunc(pc)
	return innermostCall(fn, max(pc-1, fn.entry()))
}

// cutTypeArguments cuts a function's name around its first list of type arguments, if it has any.
// Only a generic method of a generic type has a second list.
func cutTypeArguments(name string) (before, after string, found bool) {
	open, last := bytealg.IndexByteString(name, '['), bytealg.LastIndexByteString(name, ']')
	if open < 0 || last < open {
		return name, "", false
	}

	depth := 0
	for i := open; hasGenericMethods && i < last; i++ {
		switch name[i] {
		case '[':
			depth++
		case ']':
			depth--
		}
		// A struct's tag may hold a stray bracket, so the list ends early only if another follows.
		if depth == 0 && bytealg.IndexByteString(name[i:], '[') >= 0 {
			return name[:open], name[i+1:], true
		}
	}
	return name[:open], name[last+1:], true
}

func printableName(name string) string {
	if before, after, found := cutTypeArguments(name); found {
		return before + "[...]" + printableName(after)
	}
	return name
}

// A Func is a function of the running program.
type Func struct{ opaque struct{} }

// A *Func points to the function's _func, or to this.
type inlinedFunc struct {
	marker uint32 // where _func has entryOff
	call   call
}

const inlinedMarker = ^uint32(0)

// FuncForPC returns the innermost function at pc, inlined or not, or nil if there is none.
func FuncForPC(pc uintptr) *Func {
	fn := findFunc(pc)
	if fn == nil {
		return nil
	}
	if c := innermostCall(fn, pc); c.inlined() {
		return (*Func)(unsafe.Pointer(&inlinedFunc{inlinedMarker, c}))
	}
	return (*Func)(unsafe.Pointer(fn))
}

func (f *Func) call() call {
	if *(*uint32)(unsafe.Pointer(f)) == inlinedMarker {
		return (*inlinedFunc)(unsafe.Pointer(f)).call
	}
	return call{fn: (*_func)(unsafe.Pointer(f)), index: -1}
}

// Name returns the function's name.
func (f *Func) Name() string {
	if f == nil {
		return ""
	}
	return printableName(f.call().name())
}

// Entry returns where the function starts, or the function that it was inlined into.
func (f *Func) Entry() uintptr { return f.call().fn.entry() }

// FileLine returns the source position of pc, which must be in f.
func (f *Func) FileLine(pc uintptr) (file string, line int) {
	c := f.call()
	if c.inlined() {
		pc = c.pc
	}
	return c.fn.fileLine(pc)
}

//go:linkname pprof_frameStartLine runtime/pprof.runtime_FrameStartLine
func pprof_frameStartLine(f *Frame) int { return f.startLine }

//go:linkname pprof_frameSymbolName runtime/pprof.runtime_FrameSymbolName
func pprof_frameSymbolName(f *Frame) string {
	if f.symbol == "" {
		return f.Function
	}
	return f.symbol
}

// pprof_expandFinalInlineFrame completes a stack that was cut off among inlined calls.
//
//go:linkname pprof_expandFinalInlineFrame runtime/pprof.runtime_expandFinalInlineFrame
func pprof_expandFinalInlineFrame(pcs []uintptr) []uintptr {
	if len(pcs) == 0 || findFunc(pcs[len(pcs)-1]) == nil {
		return pcs
	}
	c := callReturningTo(pcs[len(pcs)-1])
	if !c.inlined() {
		return pcs
	}
	pcs = pcs[:len(pcs)-1]
	for callee := abi.FuncIDNormal; c.fn != nil; callee, c = c.source().funcID, c.outer() {
		if !c.hidden(callee) {
			pcs = append(pcs, c.pc+1)
		}
	}
	return pcs
}
