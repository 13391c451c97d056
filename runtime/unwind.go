// Walking a stack frame by frame, and finding the pointers in each frame.
// A walk holds raw addresses, so it runs on the system stack.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// Without a link register, a call pushes its return address, and the callee saves the frame pointer
// below that. With one, a frame has the return address in its lowest word, and the frame pointer
// just below itself, in the top word of the next frame.
const (
	linkSize        = sys.MinFrameSize // from a caller's sp to the arguments
	hasLinkRegister = linkSize != 0
	pushedByCall    = wordSize - linkSize
	// A faked call saves the link register, as the interrupted function may not have.
	fakeCallSize = pushedByCall + 2*linkSize
)

// framePointerOf returns that of the frame from sp to fp, which is where it saves its caller's.
func framePointerOf(sp, fp uintptr) uintptr {
	if hasLinkRegister {
		return sp - wordSize
	}
	return fp - 2*wordSize
}

type frame struct {
	fn       *_func  // nil after the last frame
	pc       uintptr // where it will resume
	sp       uintptr
	fp       uintptr // the caller's sp
	lr       uintptr // the link register, if the frame may have yet to save it
	mapIndex int32
	callee   abi.FuncID
	trapped  bool // pc is an interrupted instruction, not a return address
	complete bool // the walk ended at a stack's first frame
	stack    stack
}

// A frameCache remembers what the tables say about recent return addresses.
type frameCache [256]struct {
	pc       uintptr
	fn       *_func
	size     int32
	mapIndex int32
}

// startAt begins with the innermost frame of a goroutine that is not running, or that has called
// systemstack.
func (f *frame) startAt(gp *g) {
	if gp.syscallsp != 0 {
		f.start(gp.stack, gp.syscallpc, gp.syscallsp, false)
		return
	}
	f.start(gp.stack, gp.sched.pc, gp.sched.sp, false)
	if hasLinkRegister {
		f.lr = gp.sched.lr
	}
}

// startAtSignal begins with the frame that a signal interrupted.
func (f *frame) startAtSignal(s stack, context *signalContext) {
	f.start(s, context.pc, context.sp, true)
	f.lr = context.link()
}

func (f *frame) start(s stack, pc, sp uintptr, trapped bool) {
	f.stack, f.pc, f.sp, f.trapped = s, pc, sp, trapped
	f.callee, f.complete = abi.FuncIDNormal, false
	f.resolve()
}

func (f *frame) resolve() {
	gp := getg()
	entry := &gp.m.frames[f.pc*0x9e3779b97f4a7c15>>56]
	cacheable := gp == gp.m.g0 && !f.trapped // a signal may arrive while an entry is half written
	size := entry.size
	if cacheable && entry.pc == f.pc {
		f.fn, f.mapIndex = entry.fn, entry.mapIndex
	} else {
		if f.fn = findFunc(f.pc); f.fn == nil {
			return
		}
		size, _ = f.fn.valueAt(f.fn.pcsp, f.lookupPC())
		f.mapIndex = 0
		if f.pc != f.fn.entry() {
			f.mapIndex = max(f.fn.pcdata(abi.PCDATA_StackMapIndex, f.lookupPC()), 0)
		}
		if cacheable {
			entry.pc, entry.fn, entry.size, entry.mapIndex = f.pc, f.fn, size, f.mapIndex
		}
	}
	if f.fp = f.sp + uintptr(size) + pushedByCall; size < 0 || f.sp < f.stack.lo || f.fp > f.stack.hi {
		f.fn = nil
	}
}

// lookupPC returns an address within the instruction that the frame is executing.
func (f *frame) lookupPC() uintptr {
	if f.trapped || f.pc == f.fn.entry() {
		return f.pc
	}
	return f.pc - 1
}

func (f *frame) next() {
	if f.fn.flag&(abi.FuncFlagTopFrame|abi.FuncFlagSPWrite) != 0 && !f.inPrologue() {
		f.fn, f.complete = nil, f.fn.flag&abi.FuncFlagTopFrame != 0
		return
	}
	f.callee = f.fn.funcID
	f.trapped = f.callee == abi.FuncID_sigpanic || interrupts(f.callee)
	f.pc, f.sp = f.returnAddress(), f.fp
	if hasLinkRegister {
		f.lr = 0
		if f.trapped && f.sp < f.stack.hi {
			f.lr, f.sp = *wordAt(f.sp), f.sp+fakeCallSize
		}
	}
	f.resolve()
}

// isEmpty reports whether the function has not moved SP, or not yet.
func (f *frame) isEmpty() bool { return f.fp-f.sp == pushedByCall }

func (f *frame) returnAddress() uintptr {
	switch {
	case !hasLinkRegister:
		return *wordAt(f.fp - wordSize)
	case f.isEmpty():
		return f.lr
	}
	return *wordAt(f.sp)
}

// interrupts reports whether a function is entered between any two instructions of its caller,
// whose frame then has no pointer map.
func interrupts(id abi.FuncID) bool {
	return id == abi.FuncID_asyncPreempt || id == abi.FuncID_debugCallV2
}

// inPrologue reports whether assembly that moves SP by itself is only at its stack check.
func (f *frame) inPrologue() bool {
	return f.fn.flag&abi.FuncFlagTopFrame == 0 && f.isEmpty() && !f.trapped && f.stack.lo-heap.base < heap.size
}

// checkComplete is for walks that must not miss a frame.
func (f *frame) checkComplete(gp *g) {
	if !f.complete {
		print("runtime: goroutine ", gp.goid, ": cannot unwind past pc=", hex(f.pc), " sp=", hex(f.sp), "\n")
		throw("unknown caller pc")
	}
}

// varp returns the address just above the local variables.
func (f *frame) varp() uintptr { return max(f.fp-pushedByCall-wordSize, f.sp) }

// argp returns the address of the arguments.
func (f *frame) argp() uintptr { return f.fp + linkSize }

func (f *frame) hasLocals() bool { return f.fp-f.sp > 2*wordSize } // more than the two addresses

// A bitvector has a bit for each of n words. Package reflect makes them too.
type bitvector struct {
	n    int32
	bits uintptr
}

// byteAt returns the eight bits from i, a multiple of 8.
func (v bitvector) byteAt(i uintptr) uintptr {
	return uintptr(*byteAt(v.bits + i/8)) & (1<<min(uintptr(v.n)-i, 8) - 1)
}

// A stackObjectRecord describes a variable whose address is taken.
type stackObjectRecord struct {
	offset   int32 // from varp if negative, else from the arguments
	size     int32
	ptrBytes int32
	maskOff  uint32
}

func (r *stackObjectRecord) mask() bitvector {
	return bitvector{r.ptrBytes / wordSize, firstmoduledata.rodata + uintptr(r.maskOff)}
}

func (f *frame) objectAddress(r *stackObjectRecord) uintptr {
	if r.offset < 0 {
		return f.varp() + uintptr(r.offset)
	}
	return f.argp() + uintptr(r.offset)
}

// pointerMaps says which words below varp and from argp up hold live pointers.
func (f *frame) pointerMaps() (locals, args bitvector, objects []stackObjectRecord) {
	fn, index := f.fn, f.mapIndex
	if f.callee == abi.FuncID_sigpanic {
		// A frame that faulted can only resume where it runs its deferred calls.
		if fn.deferreturn == 0 {
			return
		}
		index = max(fn.pcdata(abi.PCDATA_StackMapIndex, fn.entry()+uintptr(fn.deferreturn)), 0)
	}
	if f.hasLocals() {
		locals = fn.stackMap(abi.FUNCDATA_LocalsPointerMaps, index)
	}
	if fn.args == abi.ArgsSizeUnknown {
		args, objects = f.reflectStubMaps()
		return locals, args, objects
	}
	if fn.args > 0 {
		args = fn.stackMap(abi.FUNCDATA_ArgsPointerMaps, index)
	}
	if list := fn.funcdata(abi.FUNCDATA_StackObjects); list != 0 {
		objects = unsafe.Slice((*stackObjectRecord)(pointerTo(list+wordSize)), *wordAt(list))
	}
	return locals, args, objects
}

// pointerWords lists the words that hold nothing but pointers, live or dead. Debuggers show the dead
// ones too. The compiler puts this list after a function's other maps.
func (f *frame) pointerWords() (locals, args bitvector) {
	if f.fn.flag&abi.FuncFlagAsm != 0 {
		return
	}
	if f.hasLocals() {
		locals = f.fn.lastStackMap(abi.FUNCDATA_LocalsPointerMaps)
	}
	return locals, f.fn.lastStackMap(abi.FUNCDATA_ArgsPointerMaps)
}

type stackMapHeader struct{ maps, bits int32 }

func (fn *_func) lastStackMap(kind uint8) bitvector {
	if h := (*stackMapHeader)(pointerTo(fn.funcdata(kind))); h != nil {
		return h.at(h.maps - 1)
	}
	return bitvector{}
}

func (h *stackMapHeader) at(index int32) bitvector {
	return bitvector{h.bits, addressOf(h) + unsafe.Sizeof(*h) + uintptr(index)*uintptr((h.bits+7)/8)}
}

func (fn *_func) stackMap(kind uint8, index int32) bitvector {
	h := (*stackMapHeader)(pointerTo(fn.funcdata(kind)))
	if h == nil || h.bits > 0 && index >= h.maps {
		print("runtime: ", fn.name(), " has no pointer map ", index, " of kind ", kind, "\n")
		throw("missing stackmap")
	}
	return h.at(index)
}

// reflectRegisters describes the abi.RegArgs at the top of a reflect stub's frame.
var reflectRegisters [1]stackObjectRecord

// reflectStubMaps covers the two functions of package reflect that take any arguments. They keep
// their closure, which has the map, and a flag that says whether the results are set yet.
func (f *frame) reflectStubMaps() (args bitvector, objects []stackObjectRecord) {
	if name := f.fn.name(); name != "reflect.makeFuncStub" && name != "reflect.methodValueCall" || !f.hasLocals() {
		return
	}
	type closure struct {
		code    uintptr
		args    *bitvector
		inBytes uintptr
	}
	c := (*closure)(pointerTo(*wordAt(f.sp + linkSize)))
	args = *c.args
	if resultsSet := *byteAt(f.sp + linkSize + 4*wordSize) != 0; !resultsSet {
		args.n = min(args.n, int32(c.inBytes/wordSize))
	}
	t := abi.TypeFor[abi.RegArgs]()
	size := int32(t.Size_)
	reflectRegisters[0] = stackObjectRecord{-size, size, int32(t.PtrBytes), uint32(addressOf(t.GCData) - firstmoduledata.rodata)}
	return args, reflectRegisters[:]
}

// collect fills pcs with the calls from f outwards, after skipping some, and returns their number.
// Each is one more than an address in the call, as a return address would be.
func (f *frame) collect(skip int, pcs []uintptr) (n int) {
	callee := abi.FuncIDNormal
	for ; f.fn != nil && n < len(pcs); f.next() {
		for c := innermostCall(f.fn, f.lookupPC()); c.fn != nil && n < len(pcs); c = c.outer() {
			switch {
			case c.hidden(callee):
			case skip > 0:
				skip--
			default:
				pcs[n] = c.pc + 1
				n++
			}
			callee = c.source().funcID
		}
		if iscgo && n > 0 && f.cContext() != 0 {
			n += collectC(f.cContext(), 0, pcs[n:])
		}
	}
	return n
}
