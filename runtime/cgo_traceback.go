// C's frames in tracebacks and profiles, by the functions that SetCgoTraceback registers.

package runtime

import (
	"internal/abi"
	"unsafe"
)

// cgoTraceback has the layout that runtime/cgo expects.
var cgoTraceback struct{ walk, context, symbolize unsafe.Pointer }

// maxCFrames is how many frames one stretch of C may show.
const maxCFrames = 32

// SetCgoTraceback registers C functions that list C's frames, record where C calls Go, and describe
// an address. Any may be nil. Go's documentation gives their arguments. version must be 0.
func SetCgoTraceback(version int, traceback, context, symbolizer unsafe.Pointer) {
	if version != 0 {
		panic("unsupported version")
	}
	if !iscgo {
		return
	}
	t := &cgoTraceback
	differs := func(old, next unsafe.Pointer) bool { return old != nil && old != next }
	if differs(t.walk, traceback) || differs(t.context, context) || differs(t.symbolize, symbolizer) {
		panic("call SetCgoTraceback only once")
	}
	t.walk, t.context, t.symbolize = traceback, context, symbolizer
	callBriefly(_cgo_set_traceback_functions, addressOf(t))
}

// collectC fills pcs with the C frames of a callback's context, or of a signal's, and returns their
// number. It runs on the system stack or the signal stack.
func collectC(callback, signal uintptr, pcs []uintptr) (n int) {
	pcs = pcs[:min(len(pcs), maxCFrames)]
	if cgoTraceback.walk == nil || callback == 0 && signal == 0 || len(pcs) == 0 {
		return 0
	}
	clear(pcs)
	request := [...]uintptr{callback, signal, addressOf(&pcs[0]), uintptr(len(pcs))}
	callVDSO(uintptr(cgoTraceback.walk), addressOf(&request), 0, 0, 0, 0)
	for n < len(pcs) && pcs[n] != 0 {
		n++
	}
	return n
}

// cContext returns the context of the C that the frame stands for, or 0.
func (f *frame) cContext() uintptr {
	if f.fn.funcID != abi.FuncID_systemstack_switch {
		return 0
	}
	return *wordAt(f.sp + linkSize)
}

// A cSymbol is what the symbolizer fills in. It is asked again while it sets more, for each call that
// was inlined at pc, and last with a pc of 0.
type cSymbol struct {
	pc, file, line, function, entry, more, _ uintptr
}

func printCFrames(callback, signal uintptr) {
	var pcs [maxCFrames]uintptr
	var s cSymbol
	symbolize := func() {
		if cgoTraceback.symbolize != nil {
			callVDSO(uintptr(cgoTraceback.symbolize), addressOf(&s), 0, 0, 0, 0)
		}
	}
	n := collectC(callback, signal, pcs[:])
	for _, pc := range pcs[:n] {
		s.pc = pc
		for calls := 0; calls == 0 || s.more != 0 && calls < maxCFrames; calls++ {
			if symbolize(); s.function != 0 {
				print(cString(byteAt(s.function)), "\n\t")
			} else {
				print("non-Go function\n\t")
			}
			if s.file != 0 {
				print(cString(byteAt(s.file)), ":", s.line, " ")
			}
			print("pc=", hex(pc), "\n")
		}
	}
	if n > 0 {
		s.pc = 0
		symbolize()
	}
}

// describesC reports whether addresses outside Go code can be turned into frames.
func describesC() bool { return iscgo && cgoTraceback.symbolize != nil }

// nextInC returns the next frame if that is C's.
func (ci *Frames) nextInC() (frame Frame, ok bool) {
	if ci.inC == nil {
		if ci.pending.fn != nil || len(ci.pcs) == 0 || findFunc(ci.pcs[0]) != nil {
			return Frame{}, false
		}
		ci.inC = &cSymbol{pc: ci.pcs[0]}
	}
	s, symbolizer := ci.inC, uintptr(cgoTraceback.symbolize)
	cgocall(symbolizer, addressOf(s))
	frame = Frame{PC: ci.pcs[0], Entry: s.entry, Line: int(s.line)}
	frame.Function, frame.File = gostring(byteAt(s.function)), gostring(byteAt(s.file))
	if s.more == 0 {
		s.pc, ci.pcs, ci.inC = 0, ci.pcs[1:], nil
		cgocall(symbolizer, addressOf(s))
	}
	KeepAlive(s)
	return frame, true
}
