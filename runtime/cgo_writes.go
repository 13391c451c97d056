// The checks of GOEXPERIMENT=cgocheck2: no write may put a pointer to an unpinned Go object in
// memory that the collector does not scan. They come before the write, and never move the stack.

package runtime

import (
	"internal/goexperiment"
	"unsafe"
)

const checksWrites = goexperiment.CgoCheck2

// cgoCheckPtrWrite is called by compiled code for each pointer that it stores.
//
//go:nosplit
func cgoCheckPtrWrite(slot *unsafe.Pointer, value unsafe.Pointer) {
	if inHeap(uintptr(value)) {
		systemstack(func() {
			if belongsToC(unsafe.Pointer(slot)) {
				refuseUnpinned(slot, value)
			}
		})
	}
}

// cgoCheckMemmove is called by compiled code for each value with pointers that it copies.
//
//go:nosplit
func cgoCheckMemmove(t *_type, dst, src unsafe.Pointer) { checkCopy(t, dst, src, t.Size_) }

// checkCopy is for size bytes of values of type t.
//
//go:nosplit
func checkCopy(t *_type, dst, src unsafe.Pointer, size uintptr) {
	if t.PtrBytes == 0 {
		return
	}
	systemstack(func() {
		// What C's memory holds has been checked already, or was put there by C.
		if !belongsToC(dst) || belongsToC(src) {
			return
		}
		for offset := uintptr(0); offset < size; offset += wordSize {
			if typeHoldsPointer(t, offset%t.Size_) {
				slot := (*unsafe.Pointer)(unsafe.Add(dst, offset))
				refuseUnpinned(slot, *(*unsafe.Pointer)(unsafe.Add(src, offset)))
			}
		}
	})
}

// belongsToC relies on the heap's range holding every goroutine's stack.
func belongsToC(p unsafe.Pointer) bool {
	return !inHeap(uintptr(p)) && !inGlobals(p) && !getg().stack.contains(uintptr(p))
}

func refuseUnpinned(slot *unsafe.Pointer, value unsafe.Pointer) {
	if unpinned(value) {
		print("write of unpinned Go pointer ", value, " to non-Go memory ", slot, "\n")
		fatal("unpinned Go pointer stored into non-Go memory")
	}
}
