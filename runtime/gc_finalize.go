// Finalizers and cleanups, and the two goroutines that run them.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

// A callQueue holds the specials of dead objects until its goroutine has called them.
type callQueue struct {
	lock              mutex
	head, tail        *special
	runner            func() // set when the first is registered, so that other programs do not link it
	started           bool
	goroutine, parked *g
	queued, executed  atomic.Uint64
}

var finalizers, cleanups callQueue

// add is called by the sweeper.
func (q *callQueue) add(sp *special) {
	sp.next = nil
	q.lock.lock()
	if q.head == nil {
		q.head = sp
	} else {
		q.tail.next = sp
	}
	q.tail = sp
	q.queued.Add(1)
	parked, started := q.parked, q.started
	q.parked, q.started = nil, true
	q.lock.unlock()
	if !started {
		startSystemGoroutine(q.runner)
	} else if parked != nil {
		ready(parked)
	}
}

// take waits for the next call.
func (q *callQueue) take() (fn, object, data unsafe.Pointer, id uint64) {
	q.goroutine = getg()
	for q.lock.lock(); q.head == nil; q.lock.lock() {
		q.parked = getg()
		parkUnlocking(waitFinalizer, &q.lock)
	}
	sp := q.head
	q.head = sp.next
	fn, data, id = pointerTo(sp.fn), pointerTo(sp.data), sp.id
	if sp.kind == specialFinalizer {
		object = pointerTo(sp.addr)
	}
	keep(fn)
	keep(object)
	sp.free()
	q.lock.unlock()
	return fn, object, data, id
}

// giveTime yields while the runner has calls that it can get on with. A collection can be so short
// that they would otherwise wait through many, and programs expect them soon after GC returns.
func (q *callQueue) giveTime() {
	for deadline := nanotime() + 10*millisecond; q.executed.Load() != q.queued.Load() && nanotime() < deadline; {
		if gp := q.goroutine; gp == getg() || gp != nil && gp.status() == gWaiting {
			return
		}
		Gosched()
	}
}

func (k *marker) scanQueue(q *callQueue) {
	q.lock.lock()
	for sp := q.head; sp != nil; sp = sp.next {
		if k.scanSpecial(sp); sp.kind == specialFinalizer {
			k.shade(sp.addr)
		}
	}
	q.lock.unlock()
}

// While it runs the program's code, a runner counts as one of the program's goroutines.

func runFinalizers() {
	for gp := getg(); ; finalizers.executed.Add(1) {
		fn, object, typeWord, frameSize := finalizers.take()
		var regs abi.RegArgs
		regs.Ptrs[0], regs.Ints[0] = object, uintptr(object)
		if typeWord != nil { // the parameter is an interface
			regs.Ints[0], regs.Ints[1] = uintptr(typeWord), uintptr(object)
		}
		gp.setSystem(false)
		reflectcall(nil, fn, nil, 0, 0, uint32(frameSize), &regs)
		gp.setSystem(true)
	}
}

func runCleanups() {
	for gp := getg(); ; cleanups.executed.Add(1) {
		fn, _, _, _ := cleanups.take()
		gp.setSystem(false)
		(*(*runner)(fn)).run()
		gp.setSystem(true)
	}
}

// isStatic reports whether addr is in the program's image, where nothing dies.
//
//go:nosplit
func isStatic(addr uintptr) bool { return firstmoduledata.text <= addr && addr <= firstmoduledata.end }

// SetFinalizer arranges for finalizer(obj) to be called, on a goroutine kept for the purpose, some
// time after obj becomes unreachable. obj must point to the start of an allocated object, and
// finalizer must be a function of one parameter that obj can be assigned to, or nil to remove it.
// If one object with a finalizer points to another, the first is finalized first. Objects in a
// cycle that has a finalizer are never collected.
func SetFinalizer(obj any, finalizer any) {
	target, fn := *efaceOf(&obj), *efaceOf(&finalizer)
	if neverTrue {
		escapeSink = [2]any{obj, finalizer}
	}
	if target._type == nil {
		fatal("runtime.SetFinalizer: first argument is nil")
	}
	if target._type.Kind() != abi.Pointer {
		fatal("runtime.SetFinalizer: first argument is " + typeString(target._type) + ", not pointer")
	}
	addr := uintptr(target.data)
	s, base := findObject(addr)
	if s == nil {
		if isStatic(addr) {
			return
		}
		fatal("runtime.SetFinalizer: pointer not in allocated block")
	}
	if elem := target._type.Elem(); addr != base && (elem.Pointers() || elem.Size_ >= 16) {
		fatal("runtime.SetFinalizer: pointer not at beginning of allocated block")
	}
	if fn._type == nil {
		detach(specialFinalizer, addr, 0)
		KeepAlive(obj)
		return
	}

	typeWord, frameSize := planFinalizerCall(target._type, fn._type)
	finalizers.runner = runFinalizers
	s.specialLock.lock()
	if *s.find(specialFinalizer, addr, 0) != nil {
		fatal("runtime.SetFinalizer: finalizer already set")
	}
	s.attach(specialFinalizer, addr, uintptr(fn.data), typeWord, uint64(frameSize))
	s.specialLock.unlock()
	KeepAlive(obj)
	KeepAlive(finalizer)
}

var escapeSink [2]any

// planFinalizerCall checks that a function of type fn can take a pointer of type arg. It returns
// the first word of the parameter if that is an interface, and the stack that the call needs.
func planFinalizerCall(arg, fn *_type) (typeWord, frameSize uintptr) {
	signature := fn.FuncType()
	if signature == nil {
		fatal("runtime.SetFinalizer: second argument is " + typeString(fn) + ", not a function")
	}
	fits, why := false, ""
	if signature.IsVariadic() {
		why = " because dotdotdot"
	} else if signature.InCount == 1 {
		switch param := signature.In(0); {
		case param.Kind() == abi.Pointer:
			fits = param == arg || param.Elem() == arg.Elem() && !(param.HasName() && arg.HasName())
		case param.Kind() == abi.Interface && param.NumMethod() == 0:
			fits, typeWord = true, addressOf(arg)
		case param.Kind() == abi.Interface:
			typeWord = addressOf(assertE2I2(param.InterfaceType(), arg))
			fits = typeWord != 0
		}
	}
	if !fits {
		fatal("runtime.SetFinalizer: cannot pass " + typeString(arg) + " to finalizer " + typeString(fn) + why)
	}
	frameSize = 2 * wordSize
	for _, result := range signature.OutSlice() {
		frameSize += alignUp(result.Size_, wordSize)
	}
	return typeWord, frameSize
}

// A Cleanup is a handle for a call that AddCleanup has arranged.
type Cleanup struct {
	id   uint64
	addr uintptr
}

var lastCleanupID atomic.Uint64

// AddCleanup arranges for cleanup(arg) to be called on another goroutine some time after the object
// that ptr points into becomes unreachable, and after its finalizer if it has one. Neither cleanup
// nor arg may lead back to the object, or it never becomes unreachable.
func AddCleanup[T, S any](ptr *T, cleanup func(S), arg S) Cleanup {
	var argPointer unsafe.Pointer
	if kind := abi.TypeFor[S]().Kind(); kind == abi.Pointer || kind == abi.UnsafePointer {
		argPointer = *(*unsafe.Pointer)(unsafe.Pointer(&arg))
	}
	call := &cleanupCall[S]{fn: cleanup, arg: arg}
	return addCleanup(unsafe.Pointer(abi.Escape(ptr)), *(*unsafe.Pointer)(unsafe.Pointer(&cleanup)), argPointer, call)
}

type cleanupCall[S any] struct {
	fn  func(S)
	arg S
}

func (c *cleanupCall[S]) run() { c.fn(c.arg) }

type runner interface{ run() }

func addCleanup(object, fn, arg unsafe.Pointer, call runner) Cleanup {
	if object == nil {
		panic("runtime.AddCleanup: ptr is nil")
	}
	if object == arg {
		panic("runtime.AddCleanup: ptr is equal to arg, cleanup will never run")
	}
	addr := uintptr(object)
	s, base := findObject(addr)
	switch {
	case s == nil && isStatic(addr):
		return Cleanup{}
	case s == nil:
		panic("runtime.AddCleanup: ptr not in allocated block")
	case uintptr(arg)-base < s.slotSize:
		panic("runtime.AddCleanup: ptr is within arg, cleanup will never run")
	case pointsInto(fn, base, s.slotSize):
		panic("runtime.AddCleanup: cleanup function closes over ptr, cleanup will never run")
	}
	boxed := new(runner)
	*boxed = call
	id := lastCleanupID.Add(1)
	cleanups.runner = runCleanups
	s.specialLock.lock()
	s.attach(specialCleanup, addr, addressOf(abi.Escape(boxed)), 0, id)
	s.specialLock.unlock()
	KeepAlive(object)
	KeepAlive(boxed)
	return Cleanup{id, addr}
}

// pointsInto reports whether a closure holds a pointer into the given memory.
func pointsInto(closure unsafe.Pointer, start, size uintptr) bool {
	s, base := findObject(uintptr(closure))
	for offset := uintptr(0); s != nil && offset < s.slotSize; offset += wordSize {
		if s.holdsPointer(base, offset) && *wordAt(base + offset)-start < size {
			return true
		}
	}
	KeepAlive(closure)
	return false
}

// Stop cancels the call, unless it is queued already. To be sure that it is not, keep the object
// reachable until Stop returns.
func (c Cleanup) Stop() {
	if c.id != 0 {
		detach(specialCleanup, c.addr, c.id)
	}
}

// The tests of packages sync and unique wait for cleanups with this.
func awaitCleanups(timeout int64) bool {
	for deadline := deadlineAfter(nanotime(), timeout); cleanups.executed.Load() != cleanups.queued.Load(); Gosched() {
		if nanotime() > deadline {
			return false
		}
	}
	return true
}

//go:linkname unique_awaitCleanups unique.runtime_blockUntilEmptyCleanupQueue
func unique_awaitCleanups(timeout int64) bool { return awaitCleanups(timeout) }

//go:linkname sync_awaitCleanups sync_test.runtime_blockUntilEmptyCleanupQueue
func sync_awaitCleanups(timeout int64) bool { return awaitCleanups(timeout) }

// A Pinner keeps objects alive and in place until Unpin. Heap objects never move, so it only has to
// hold them, and to tell cgo's checks.
type Pinner struct{ pinned *[]any }

// Pin pins the object that pointer points into.
func (p *Pinner) Pin(pointer any) {
	t := efaceOf(&pointer)._type
	if t == nil {
		panic(errorString("runtime.Pinner: argument is nil"))
	}
	if t.Kind() != abi.Pointer && t.Kind() != abi.UnsafePointer {
		panic(errorString("runtime.Pinner: argument is not a pointer: " + typeString(t)))
	}
	if p.pinned == nil {
		p.pinned = new([]any)
	}
	*p.pinned = append(*p.pinned, pointer)
	if iscgo || checksWrites {
		addPin(uintptr(efaceOf(&pointer).data))
	}
}

// Unpin releases every object that p has pinned.
func (p *Pinner) Unpin() {
	if p.pinned != nil {
		if iscgo || checksWrites {
			removePins(*p.pinned)
		}
		clear(*p.pinned)
		*p.pinned = (*p.pinned)[:0]
	}
}
