// Specials: records attached to heap objects, which sweeping acts on when the object dies.
// Weak pointers are here too. Finalizers and cleanups are in gc_finalize.go.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

type specialKind uint8

const (
	specialWeak      specialKind = iota // data is the handle
	specialFinalizer                    // fn is the finalizer, and data its first argument's first word
	specialCleanup                      // fn points to the call to make, and id tells it from others
	specialProfile                      // id is the address of the bucket
	specialBubble                       // id is the synctest bubble's
	specialPin                          // data is the object, which therefore never dies
)

type special struct {
	_        sys.NotInHeap
	next     *special
	addr     uintptr // in the object
	fn, data uintptr // roots
	id       uint64
	kind     specialKind
	counted  bool // a profiled object has been through a cycle
}

var specials struct {
	lock    mutex
	records pool
	spans   wordList // those that have, or lately had, specials
	static  span     // holds the weak handles of global variables
}

// find returns the link to a special, which is nil if there is none. The span's lock is held.
func (s *span) find(kind specialKind, addr uintptr, id uint64) **special {
	link := &s.specials
	for sp := *link; sp != nil && (sp.addr != addr || sp.kind != kind || id != 0 && sp.id != id); sp = *link {
		link = &sp.next
	}
	return link
}

// attach adds a special to a live object. The span's lock is held. If marking is under way, what
// the special refers to is safe already, as the caller could reach it.
func (s *span) attach(kind specialKind, addr, fn, data uintptr, id uint64) {
	specials.lock.lock()
	sp := (*special)(specials.records.get(unsafe.Sizeof(special{})))
	if s.specialIndex == 0 {
		specials.spans.push(uintptr(unsafe.Pointer(s)))
		s.specialIndex = specials.spans.len
	}
	specials.lock.unlock()
	sp.kind, sp.addr, sp.fn, sp.data, sp.id, sp.counted = kind, addr, fn, data, id, false
	sp.next, s.specials = s.specials, sp
}

// detach removes a special from the object at addr, if it has one. An id of 0 matches any.
func detach(kind specialKind, addr uintptr, id uint64) {
	s, _ := findObject(addr)
	if s == nil {
		return
	}
	s.specialLock.lock()
	if link := s.find(kind, addr, id); *link != nil {
		sp := *link
		*link = sp.next
		sp.free()
	}
	s.specialLock.unlock()
}

func (sp *special) free() {
	specials.lock.lock()
	specials.records.put(unsafe.Pointer(sp))
	specials.lock.unlock()
}

func (k *marker) scanSpecial(sp *special) {
	k.scanWords(addressOf(&sp.fn), 0b11)
	k.scanned += unsafe.Sizeof(*sp)
}

func (k *marker) scanSpecials(s *span) {
	s.specialLock.lock()
	for sp := s.specials; sp != nil; sp = sp.next {
		k.scanSpecial(sp)
		if sp.kind == specialFinalizer && s.scanTag != 0 {
			// The finalizer will need what the object points to. The object itself stays unmarked.
			k.push(s.base + s.slotOf(sp.addr)*s.slotSize | s.scanTag)
		}
	}
	s.specialLock.unlock()
}

// sweepSpecials acts on the specials of the span's dead objects. The order matters: weak pointers
// are cleared before a finalizer revives the object, and a revived object keeps its cleanups.
func (s *span) sweepSpecials() {
	var due *special
	s.specialLock.lock()
	for _, last := range [...]specialKind{specialWeak, specialFinalizer, specialBubble} {
		for link := &s.specials; *link != nil; {
			sp := *link
			mark := s.mark(s.slotOf(sp.addr))
			if sp.kind == specialProfile && !sp.counted {
				sp.counted = true
				sp.bucket().allocs.Add(1)
			}
			if sp.kind > last || *mark&gc.color != 0 {
				link = &sp.next
				continue
			}
			switch sp.kind {
			case specialWeak:
				atomic.Storeuintptr(wordAt(sp.data), 0)
				publishStores() // weak_makeStrong counts on seeing this before any change to the span
			case specialFinalizer:
				*mark |= gc.color
			case specialProfile:
				sp.bucket().frees.Add(1)
			}
			*link, sp.next, due = sp.next, due, sp
		}
	}
	if s.specials == nil {
		s.unlist()
	}
	s.specialLock.unlock()

	for due != nil {
		sp := due
		switch due = sp.next; sp.kind {
		case specialFinalizer:
			finalizers.add(sp)
		case specialCleanup:
			cleanups.add(sp)
		default:
			sp.free()
		}
	}
}

// unlist is called only by sweeping, so the list does not shrink while it is being marked.
func (s *span) unlist() {
	specials.lock.lock()
	if last := (*span)(pointerTo(specials.spans.pop())); last != s {
		*specials.spans.at(s.specialIndex - 1) = uintptr(unsafe.Pointer(last))
		last.specialIndex = s.specialIndex
	}
	s.specialIndex = 0
	specials.lock.unlock()
}

// A weak pointer points to a handle: a word in the heap that holds the object's address where the
// collector does not see it. Each address has one handle, so weak pointers can be compared.

//go:linkname weak_register weak.runtime_registerWeakPointer
func weak_register(object unsafe.Pointer) unsafe.Pointer {
	s, _ := findObject(uintptr(object))
	if s == nil {
		s = &specials.static
	}
	var fresh *uintptr
	for {
		s.specialLock.lock()
		var handle unsafe.Pointer
		if sp := *s.find(specialWeak, uintptr(object), 0); sp != nil {
			handle = pointerTo(sp.data)
		} else if fresh != nil {
			*fresh, handle = uintptr(object), unsafe.Pointer(fresh)
			s.attach(specialWeak, uintptr(object), 0, uintptr(handle), 0)
		}
		s.specialLock.unlock()
		if handle != nil {
			KeepAlive(object)
			return handle
		}
		fresh = (*uintptr)(mallocgc(wordSize, nil, true))
	}
}

//go:linkname weak_makeStrong weak.runtime_makeStrongFromWeak
func weak_makeStrong(handle unsafe.Pointer) unsafe.Pointer {
	mp := pin()
	addr := atomic.Loaduintptr((*uintptr)(handle))
	if s, _ := findObject(addr); s != nil && atomic.Load(&s.swept) != gc.finished {
		if slot := s.slotOf(addr); slot >= uintptr(s.slots) || *s.mark(slot)&gc.color == 0 {
			addr = 0 // it is dead, but has yet to be swept
		}
	}
	// A sweep that changed the span while we looked cleared the handle first.
	finishLoads()
	object := pointerTo(addr & atomic.Loaduintptr((*uintptr)(handle)))
	keep(object)
	unpin(mp)
	return object
}
