// Goroutine stacks: allocating them, and moving them to grow or shrink.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const (
	minStackSize = 2 << 10
	// stackGuard leaves room for a chain of nosplit calls and one small frame.
	stackGuard = 800 + 128
	// stackPreempt is above every SP, so as a guard it fails the next stack check.
	stackPreempt = 1<<64 - 1314

	stackOrders   = 4 // sizes that are cached, from minStackSize up
	stackSpanSize = 32 << 10
)

var (
	startingStackSize uintptr = minStackSize
	maxStackSize      uintptr = 1000000000

	stackMemory struct {
		lock    mutex
		partial [stackOrders]*span // spans with free stacks
		records pool
		bytes   atomic.Uintptr
	}
)

// A stackCache is a processor's free stacks of one size, linked through their first words.
type stackCache struct{ head, bytes uintptr }

func stackOrder(size uintptr) int { return sys.Len64(uint64(size / (2 * minStackSize))) }

// adaptStackSize starts new goroutines with what the average one turned out to need.
func adaptStackSize(average uintptr) {
	size := uintptr(1) << sys.Len64(uint64(average+stackGuard-1))
	startingStackSize = min(max(size, minStackSize), minStackSize<<(stackOrders-1))
}

// allocateStack runs on the system stack, as does everything in this file.
func (pp *p) allocateStack(size uintptr) stack {
	order := stackOrder(size)
	if order >= stackOrders {
		lo := pp.allocatePages(size>>pageShift, true)
		stackMemory.bytes.Add(size)
		return stack{lo, lo + size}
	}
	cache := &pp.stacks[order]
	if cache.head == 0 {
		stackMemory.lock.lock()
		for cache.bytes == 0 || cache.bytes < stackSpanSize/2 && stackMemory.partial[order] != nil {
			cache.push(takeSharedStack(order, size), size)
		}
		stackMemory.lock.unlock()
	}
	lo := cache.pop(size)
	return stack{lo, lo + size}
}

func (pp *p) freeStack(s stack) {
	size := s.size()
	order := stackOrder(size)
	if order >= stackOrders {
		freePages(s.lo, size>>pageShift)
		stackMemory.bytes.Add(-size)
		return
	}
	cache := &pp.stacks[order]
	if cache.bytes >= 2*stackSpanSize {
		stackMemory.lock.lock()
		for cache.bytes > stackSpanSize {
			putSharedStack(order, cache.pop(size))
		}
		stackMemory.lock.unlock()
	}
	cache.push(s.lo, size)
}

func (pp *p) dropStack(gp *g) {
	if gp.stack.lo != 0 {
		pp.freeStack(gp.stack)
		gp.stack = stack{}
	}
}

func (c *stackCache) push(lo, size uintptr) { *wordAt(lo), c.head, c.bytes = c.head, lo, c.bytes+size }

func (c *stackCache) pop(size uintptr) uintptr {
	lo := c.head
	c.head, c.bytes = *wordAt(lo), c.bytes-size
	return lo
}

// A span of stacks has a bit in freeStacks for each that is free.
func allStacksFree(order int) uintptr { return 1<<(stackSpanSize/minStackSize>>order) - 1 }

func takeSharedStack(order int, size uintptr) uintptr {
	s := stackMemory.partial[order]
	if s == nil {
		s = (*span)(stackMemory.records.get(spanRecordSize(0)))
		s.pages, s.freeStacks = stackSpanSize>>pageShift, allStacksFree(order)
		s.base = allocatePages(uintptr(s.pages), true)
		s.publish(s)
		s.linkStacks(order)
		stackMemory.bytes.Add(stackSpanSize)
	}
	lo := s.base + lowestBit(s.freeStacks)*size
	if s.freeStacks &= s.freeStacks - 1; s.freeStacks == 0 {
		s.unlinkStacks(order)
	}
	return lo
}

func putSharedStack(order int, lo uintptr) {
	s := *spanEntry(lo)
	if s.freeStacks == 0 {
		s.linkStacks(order)
	}
	if s.freeStacks |= 1 << ((lo - s.base) / minStackSize >> order); s.freeStacks == allStacksFree(order) {
		s.unlinkStacks(order)
		s.publish(nil)
		freePages(s.base, uintptr(s.pages))
		stackMemory.records.put(unsafe.Pointer(s))
		stackMemory.bytes.Add(^uintptr(stackSpanSize - 1))
	}
}

func (s *span) linkStacks(order int) {
	s.prev, s.next, stackMemory.partial[order] = nil, stackMemory.partial[order], s
	if s.next != nil {
		s.next.prev = s
	}
}

func (s *span) unlinkStacks(order int) {
	if s.next != nil {
		s.next.prev = s.prev
	}
	if s.prev != nil {
		s.prev.next = s.next
	} else {
		stackMemory.partial[order] = s.next
	}
}

// newstack is called by morestack, when gp is out of stack or has been asked to stop.
func newstack(gp *g) {
	if atomic.Loaduintptr(&gp.stackguard0) == stackPreempt && gp.status() == gRunning {
		if gp.m.pins == 0 {
			preempted(gp)
		}
		gp.stackguard0 = gp.stack.lo + stackGuard // unpin will ask again
		gogo(gp)
	}
	if gp.status() != gRunning || gp.m.forking {
		throw("stack growth in a system call or around fork")
	}
	used := gp.stack.hi - gp.sched.sp
	need := used + findFunc(gp.sched.pc).maxFrameSize() + stackGuard
	size := 2 * gp.stack.size()
	for size < need {
		size *= 2
	}
	if size > maxStackSize {
		print("runtime: goroutine stack exceeds ", maxStackSize, "-byte limit\n")
		print("runtime: sp=", hex(gp.sched.sp), " stack=[", hex(gp.stack.lo), ", ", hex(gp.stack.hi), "]\n")
		fatal("stack overflow")
	}
	copystack(gp, size)
	gogo(gp)
}

//go:nosplit
func systemStackOverflow() {
	const message = "fatal error: the system stack overflowed\n"
	write(2, unsafe.Pointer(unsafe.StringData(message)), int32(len(message)))
	exit(2)
}

// shrinkStack halves the stack of a stopped goroutine that uses less than a quarter of it.
func shrinkStack(gp *g) {
	if gp.status() == gDead {
		return
	}
	if gp.waitsince == 0 {
		gp.waitsince = gc.began
	}
	size := gp.stack.size()
	if size == minStackSize || gp.stack.hi-gp.sched.sp+stackGuard > size/4 {
		return
	}
	// A system call may hold the stack's address, and an interrupted frame has no map.
	if gp.syscallsp != 0 || gp.registers != nil || stacksPinned || debug.gcshrinkstackoff != 0 {
		return
	}
	if gp.waitreason == waitDebugger {
		return // the debugger holds its registers
	}
	// Until it is dequeued, other goroutines may read and write its stack through channels.
	lockChannels(gp.waiting)
	copystack(gp, size/2)
	unlockChannels(gp.waiting)
}

// A relocation turns addresses in an old stack into addresses in the new one.
type relocation struct {
	old   stack
	delta uintptr
}

func (r *relocation) adjust(slot uintptr) {
	if word := wordAt(slot); r.old.contains(*word) {
		*word += r.delta
	}
}

func (r *relocation) adjustMasked(addr uintptr, mask bitvector) {
	for i := uintptr(0); i < uintptr(mask.n); i += 8 {
		for bits := mask.byteAt(i); bits != 0; bits &= bits - 1 {
			r.adjust(addr + (i+lowestBit(bits))*wordSize)
		}
	}
}

// frameMaps has all that says where a frame's pointers are, live or dead.
type frameMaps struct {
	pc           uintptr // the frames that resume here have the same; 0 if they need not
	locals, args [2]bitvector
	objects      []stackObjectRecord
}

// load does nothing for all but the first of the frames that a recursion has left in a row.
//
//tuco:inline
func (m *frameMaps) load(f *frame) {
	if f.pc == m.pc && !f.trapped {
		return
	}
	m.locals[0], m.args[0], m.objects = f.pointerMaps()
	m.locals[1], m.args[1] = f.pointerWords()
	if m.pc = f.pc; f.trapped || f.fn.args == abi.ArgsSizeUnknown {
		m.pc = 0
	}
}

//tuco:inline
func (r *relocation) adjustFrame(f *frame, m *frameMaps) {
	for i := range m.locals {
		r.adjustMasked(f.varp()-uintptr(m.locals[i].n)*wordSize, m.locals[i])
		r.adjustMasked(f.argp(), m.args[i])
	}
	for i := range m.objects {
		if addr := f.objectAddress(&m.objects[i]); addr >= f.sp {
			r.adjustMasked(addr, m.objects[i].mask())
		}
	}
}

// copystack gives gp a stack of the given size. Nothing outside the stack points into it, except
// from gp's own records. Delve moves its watchpoints at this function's one return.
func copystack(gp *g, size uintptr) {
	pp := getg().m.p
	old, moved := gp.stack, pp.allocateStack(size)
	used := old.hi - gp.sched.sp + linkSize // with a frame pointer that is saved below SP
	memmove(pointerTo(moved.hi-used), pointerTo(old.hi-used), used)
	r := relocation{old, moved.hi - old.hi}
	gp.stack, gp.stackguard0 = moved, moved.lo+stackGuard
	gp.sched.sp += r.delta

	r.adjust(addressOf(&gp.sched.bp))
	r.adjust(addressOf(&gp.sched.ctxt))
	r.adjust(addressOf(&gp._panic))
	r.adjust(addressOf(&gp._defer))
	for d := gp._defer; d != nil; d = d.link {
		r.adjust(addressOf(&d.sp))
		r.adjust(addressOf(&d.fn))
		r.adjust(addressOf(&d.link))
	}
	for w := gp.waiting; w != nil; w = w.nextOfG {
		r.adjust(addressOf(&w.elem))
	}

	var f frame
	var maps frameMaps
	for f.startAt(gp); f.fn != nil; f.next() {
		if !f.isEmpty() {
			r.adjust(framePointerOf(f.sp, f.fp))
		}
		maps.load(&f)
		r.adjustFrame(&f, &maps)
	}
	f.checkComplete(gp)

	if poisonsFreeMemory() {
		poison(old.hi-used, used)
	}
	pp.freeStack(old)
}
