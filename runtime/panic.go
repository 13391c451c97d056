// Defer, panic, recover and Goexit.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// A _defer is a pending call. The compiler lays out those that live in a frame.
type _defer struct {
	heap      bool
	rangefunc bool // a placeholder for the calls that a range-over-func body defers
	sp        uintptr
	pc        uintptr // within the defer statement, for debuggers
	fn        func()
	link      *_defer
	head      *deferredInLoop // if rangefunc
}

// deferredInLoop collects calls from a loop body, which may run on any goroutine.
type deferredInLoop struct {
	lock   mutex
	u      struct{ value *_defer } // the calls, by the path that Delve follows
	closed bool
}

// The list's links are written without a barrier: the goroutine is scanned before it runs, and the
// fields of a record in a frame start as garbage.
//
//go:nosplit
func setLink(slot **_defer, d *_defer) { *wordAt(addressOf(slot)) = addressOf(d) }

//go:nosplit
func deferprocStack(d *_defer) {
	gp := getg()
	d.heap, d.rangefunc = false, false
	d.sp, d.pc = sys.GetCallerSP(), sys.GetCallerPC()-1
	*wordAt(addressOf(&d.head)) = 0 // Delve follows it in every record
	setLink(&d.link, gp._defer)
	setLink(&gp._defer, d)
}

func deferproc(fn func()) {
	d := &_defer{heap: true, pc: sys.GetCallerPC() - 1, fn: fn}
	gp := getg()
	d.sp, d.link, gp._defer = sys.GetCallerSP(), gp._defer, d
}

func deferrangefunc() any {
	d := &_defer{heap: true, rangefunc: true, head: new(deferredInLoop)}
	gp := getg()
	d.sp, d.link, gp._defer = sys.GetCallerSP(), gp._defer, d
	return d.head
}

func deferprocat(fn func(), frame any) {
	loop, d := frame.(*deferredInLoop), &_defer{heap: true, pc: sys.GetCallerPC() - 1, fn: fn}
	loop.lock.lock()
	if loop.closed {
		fatal("defer after range func returned")
	}
	d.link, loop.u.value = loop.u.value, d
	loop.lock.unlock()
}

// expandLoopDefers replaces the placeholder at the head of the list with the calls it stands for.
func expandLoopDefers(gp *g) {
	placeholder := gp._defer
	loop := placeholder.head
	loop.lock.lock()
	loop.closed = true
	loop.lock.unlock()
	link := &loop.u.value
	for ; *link != nil; link = &(*link).link {
		(*link).sp = placeholder.sp
	}
	*link = placeholder.link
	gp._defer, loop.u.value = loop.u.value, nil
}

// A frame is named by its depth, the distance from its SP to the top of the stack, which stays the
// same when the stack moves.
//
//go:nosplit
func (gp *g) depthOf(sp uintptr) uintptr { return gp.stack.hi - sp }

// popDefer takes the next call that the frame at the given depth has in the list.
func (gp *g) popDefer(depth uintptr) (fn func(), ok bool) {
	for d := gp._defer; d != nil && gp.depthOf(d.sp) == depth; d = gp._defer {
		if !d.rangefunc {
			setLink(&gp._defer, d.link)
			return d.fn, true
		}
		expandLoopDefers(gp)
	}
	return nil, false
}

// deferreturn runs the deferred calls of the function that is returning.
func deferreturn() {
	gp := getg()
	depth := gp.depthOf(sys.GetCallerSP())
	if gp.resumedOpen {
		gp.resumedOpen = false
		c := deferCursor{nextPC: sys.GetCallerPC(), nextDepth: depth}
		c.advance(gp, true)
		for fn, ok := c.popOpenCoded(gp); ok; fn, ok = c.popOpenCoded(gp) {
			fn()
		}
	}
	for fn, ok := gp.popDefer(depth); ok; fn, ok = gp.popDefer(depth) {
		fn()
	}
}

// A deferCursor goes through the deferred calls of a whole stack, innermost first.
//
// gc does not put every call in the list. A function with few defers may keep them in its frame
// ("open-coded"), with a byte of flags that say which are pending.
type deferCursor struct {
	fn                     *_func // the current frame
	depth                  uintptr
	flagsDepth, slotsDepth uintptr // if it is open-coded
	nextPC, nextDepth      uintptr // its caller; nextPC is 0 at the end
	interrupted            uintptr // the depth of the record of the next panic further out, or 0
}

// advance moves to the next frame that has deferred calls, or just the next frame if once is set.
func (c *deferCursor) advance(gp *g, once bool) (found bool) {
	systemstack(func() {
		var f frame
		for f.start(gp.stack, c.nextPC, gp.stack.hi-c.nextDepth, false); f.fn != nil && !found; f.next() {
			if hasLinkRegister && f.isEmpty() {
				continue // it defers nothing, and must not be taken for its caller
			}
			if c.overtake(gp, f.sp) {
				found = true
				return
			}
			c.fn, c.depth, c.flagsDepth = f.fn, gp.depthOf(f.sp), 0
			found = once || gp._defer != nil && gp._defer.sp == f.sp
			if info := f.fn.funcdata(abi.FUNCDATA_OpenCodedDeferInfo); info != 0 {
				flags, info := readVarint(info)
				slots, _ := readVarint(info)
				c.flagsDepth, c.slotsDepth = gp.depthOf(f.varp()-flags), gp.depthOf(f.varp()-slots)
				found = found || *byteAt(f.varp() - flags) != 0
			}
		}
		c.nextPC, c.nextDepth = f.pc, gp.depthOf(f.sp)
		if f.trapped {
			c.nextPC++ // start will take it for a return address
		}
		if f.fn == nil {
			c.nextPC = 0
		}
	})
	return found
}

// overtake takes the place of an interrupted panic, if the frame at sp started it. Nothing is left
// in the frames that it has passed, and to pass them again would make nested panics quadratic.
func (c *deferCursor) overtake(gp *g, sp uintptr) bool {
	if c.interrupted == 0 {
		return false
	}
	older := (*_panic)(pointerTo(gp.stack.hi - c.interrupted))
	if older.origin != gp.depthOf(sp) {
		return false
	}
	*c = older.cursor
	return true
}

func (c *deferCursor) popOpenCoded(gp *g) (fn func(), ok bool) {
	flags := byteAt(gp.stack.hi - c.flagsDepth)
	if c.flagsDepth == 0 || *flags == 0 {
		return nil, false
	}
	i := uintptr(sys.Len8(*flags) - 1)
	*flags &^= 1 << i
	return *(*func())(pointerTo(gp.stack.hi - c.slotsDepth + i*wordSize)), true
}

func (c *deferCursor) pop(gp *g) (fn func(), ok bool) {
	for {
		if c.fn != nil {
			if fn, ok = c.popOpenCoded(gp); !ok {
				fn, ok = gp.popDefer(c.depth)
			}
		}
		if ok || c.nextPC == 0 || !c.advance(gp, false) {
			return fn, ok
		}
	}
}

// A _panic is a panic or a Goexit in progress. It lives in the frame of gopanic or Goexit.
type _panic struct {
	arg        any
	link       *_panic // the one whose deferred call started this
	origin     uintptr // the depth of the frame that called gopanic or Goexit
	cursor     deferCursor
	recovered  bool
	repanicked bool
	goexit     bool
}

// panicking counts the panics that are running deferred calls.
var panicking atomic.Int32

func (p *_panic) begin(gp *g, pc, depth uintptr) {
	p.origin, p.cursor.nextPC, p.cursor.nextDepth = depth, pc, depth
	p.link = gp._panic
	if p.link != nil {
		p.cursor.interrupted = gp.depthOf(addressOf(p.link))
	}
	gp.setPanic(p)
}

func (gp *g) setPanic(p *_panic) { gp._panic = (*_panic)(noescape(unsafe.Pointer(p))) }

// gopanic implements panic.
//
//go:linkname gopanic
func gopanic(arg any) {
	gp := getg()
	if arg == nil {
		if debug.panicnil == 1 {
			panicnil.IncNonDefault()
		} else {
			arg = new(PanicNilError)
		}
	}
	if gp != gp.m.curg || gp.m.pins != 0 {
		print("panic: ")
		printPanicValue(arg)
		print("\n")
		throw("panic on the system stack or while pinned")
	}
	p := _panic{arg: arg}
	p.begin(gp, sys.GetCallerPC(), gp.depthOf(sys.GetCallerSP()))
	panicking.Add(1)
	for fn, ok := p.cursor.pop(gp); ok; fn, ok = p.cursor.pop(gp) {
		if fn(); p.recovered {
			p.resume(gp)
		}
	}
	if flush := traceFlushHook; flush != nil {
		flush()
	}
	describePanics(gp._panic)
	fatalpanic(&p)
}

// resume ends a recovered panic, and any that it interrupted in the frames that it unwinds. The
// function that deferred the recovering call runs its other deferred calls and returns.
func (p *_panic) resume(gp *g) {
	c := &p.cursor
	for ; p != nil && p.origin >= c.depth; p = p.link {
		if p.goexit {
			gp.setPanic(p)
			Goexit() // that cannot be recovered from
		}
		panicking.Add(-1)
	}
	if gp.setPanic(p); p == nil {
		gp.fault.signal = 0
	}
	gp.resumedOpen = c.flagsDepth != 0
	systemstack(func() {
		gp.sched.pc = c.fn.entry() + uintptr(c.fn.deferreturn)
		gp.sched.sp = gp.stack.hi - c.depth
		gp.sched.bp = framePointerOf(gp.sched.sp, gp.stack.hi-c.nextDepth)
		gogo(gp)
	})
}

// gorecover implements recover. That works only in a function that the panic itself called,
// perhaps through wrappers.
func gorecover() any {
	gp := getg()
	p := gp._panic
	if p == nil || p.goexit || p.recovered {
		return nil
	}
	pc, sp := sys.GetCallerPC(), sys.GetCallerSP()
	systemstack(func() {
		var f frame
		calls := 0
		for f.start(gp.stack, pc, sp, false); f.fn != nil && calls <= 1; f.next() {
			if f.fn.funcID == abi.FuncID_gopanic {
				p.recovered = calls == 1 && gp.depthOf(f.fp) == p.origin
				return
			}
			for c := innermostCall(f.fn, f.lookupPC()); c.fn != nil; c = c.outer() {
				if c.source().funcID != abi.FuncIDWrapper {
					calls++
				}
			}
		}
	})
	if !p.recovered {
		return nil
	}
	return p.arg
}

// Goexit runs the calling goroutine's deferred calls and ends it. It is not a panic, so recover
// returns nil. If the main goroutine calls it, the program goes on until the others have ended,
// and then crashes.
func Goexit() {
	gp := getg()
	p := _panic{goexit: true}
	p.begin(gp, sys.GetCallerPC(), gp.depthOf(sys.GetCallerSP()))
	for fn, ok := p.cursor.pop(gp); ok; fn, ok = p.cursor.pop(gp) {
		fn()
	}
	for aborted := p.link; aborted != nil; aborted = aborted.link {
		if !aborted.goexit {
			panicking.Add(-1)
		}
	}
	exitGoroutine()
}

// awaitOtherPanics gives a goroutine that is panicking as main returns the chance to say so.
func awaitOtherPanics() {
	for tries := 0; tries < 1000 && panicking.Load() > 0; tries++ {
		Gosched()
	}
	if crash.count.Load() > 0 {
		park(waitPanic, nil, 0)
	}
}
