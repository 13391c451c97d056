// The checks of unsafe.Pointer that -d=checkptr compiles in.

package runtime

import "unsafe"

// allocationOf returns a number that two addresses share if they may be in the same variable, or 0
// for memory that is not Go's. It cannot tell apart the variables of a stack or of a segment.
func allocationOf(p unsafe.Pointer) uintptr {
	md, addr := &firstmoduledata, uintptr(p)
	switch {
	case getg().stack.contains(addr):
		return 1
	case md.data <= addr && addr < md.edata:
		return md.data
	case md.bss <= addr && addr < md.ebss:
		return md.bss
	}
	_, base := findObject(addr)
	return base
}

func straddles(p unsafe.Pointer, size uintptr) bool {
	return size > 1 && (size-1 > ^uintptr(p) || allocationOf(p) != allocationOf(unsafe.Add(p, size-1)))
}

// checkptrAlignment checks a conversion of p to a pointer to n values of type t.
func checkptrAlignment(p unsafe.Pointer, t *_type, n uintptr) {
	switch {
	case p == nil:
	case t.Pointers() && uintptr(p)%uintptr(t.Align_) != 0:
		fatal("checkptr: misaligned pointer conversion")
	case straddles(p, n*t.Size_):
		fatal("checkptr: converted pointer straddles multiple allocations")
	}
}

// checkptrArithmetic checks that p is in the same variable as one of the pointers it was computed from.
func checkptrArithmetic(p unsafe.Pointer, sources []unsafe.Pointer) {
	if p != nil && uintptr(p) < minOSPageSize {
		fatal("checkptr: pointer arithmetic computed bad pointer value")
	}
	found := allocationOf(p) == 0
	for _, source := range sources {
		found = found || allocationOf(source) == allocationOf(p)
	}
	if !found {
		fatal("checkptr: pointer arithmetic result points to invalid allocation")
	}
}

func unsafeslicecheckptr(t *_type, p unsafe.Pointer, length int64) {
	reflect_unsafeslice(t, p, int(length))
	if straddles(p, t.Size_*uintptr(length)) {
		fatal("checkptr: unsafe.Slice result straddles multiple allocations")
	}
}

func unsafestringcheckptr(p unsafe.Pointer, length int64) {
	switch {
	case p == nil && length > 0:
		panicunsafestringnilptr()
	case length < 0 || uintptr(length) > -uintptr(p):
		panicunsafestringlen()
	case straddles(p, uintptr(length)):
		fatal("checkptr: unsafe.String result straddles multiple allocations")
	}
}
