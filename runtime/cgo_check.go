// The rule for passing pointers, which cmd/cgo's documentation gives: memory that C is shown must
// hold no pointer to an unpinned Go object.

package runtime

import (
	"internal/abi"
	"internal/stringslite"
	"unsafe"
)

// cgocheck is the GODEBUG setting.
var cgocheck int32

// addPin adds a special for each call of Pin, so that they count themselves.
func addPin(addr uintptr) {
	if s, object := findObject(addr); s != nil {
		s.specialLock.lock()
		s.attach(specialPin, object, 0, object, 0)
		s.specialLock.unlock()
	}
}

// removePins starts with the newest, whose specials are first in their lists.
func removePins(pointers []any) {
	for i := len(pointers) - 1; i >= 0; i-- {
		_, object := findObject(uintptr(efaceOf(&pointers[i]).data))
		detach(specialPin, object, 0)
	}
}

// unpinned reports whether p points into a heap object that no Pinner holds.
func unpinned(p unsafe.Pointer) bool {
	s, object := findObject(uintptr(p))
	if s == nil {
		return false
	}
	s.specialLock.lock()
	pin := *s.find(specialPin, object, 0)
	s.specialLock.unlock()
	return pin == nil
}

// inGlobals reports whether p is among the global variables that hold pointers.
func inGlobals(p unsafe.Pointer) bool {
	md, addr := &firstmoduledata, uintptr(p)
	return md.data <= addr && addr < md.edata || md.bss <= addr && addr < md.ebss
}

func isGoMemory(p unsafe.Pointer) bool {
	return inHeap(uintptr(p)) && *spanEntry(uintptr(p)) != nil || inGlobals(p)
}

// cgoCheckPointer checks an argument. For &x.f, extent is true, and only the field counts. For
// &a[i] it is the slice or array, or the array's address, and all of that counts.
//
//go:linkname cgoCheckPointer
func cgoCheckPointer(argument, extent any) {
	if cgocheck == 0 {
		return
	}
	value, whole := efaceOf(&argument), efaceOf(&extent)
	kind := value._type.Kind()
	var found string
	switch {
	case extent == nil || kind != abi.Pointer && kind != abi.UnsafePointer:
		found = offenceInBox(*value, true)
	case !isGoMemory(*(*unsafe.Pointer)(contentsOf(value))):
	case whole._type.Kind() == abi.Pointer:
		found = offenceAt(whole._type.Elem(), whole.data, false)
	case whole._type.Kind() != abi.Bool:
		found = offenceInBox(*whole, whole._type.Kind() == abi.Slice)
	case kind == abi.Pointer:
		found = offenceAt(value._type.Elem(), *(*unsafe.Pointer)(contentsOf(value)), false)
	default:
		found = offenceInBox(*value, true)
	}
	if found != "" {
		panic(errorString("argument of cgo function has Go pointer to unpinned Go " + found))
	}
}

// cgoCheckResult checks what an exported function returns to C.
//
//go:linkname cgoCheckResult
func cgoCheckResult(result any) {
	if cgocheck == 0 || result == nil {
		return
	}
	found := offenceInBox(*efaceOf(&result), false)
	if found == "" {
		return
	}

	// The caller is named _cgoexp_HASH_FUNCTION.
	pc, file, line, _ := Caller(1)
	_, name, _ := stringslite.Cut(stringslite.TrimPrefix(FuncForPC(pc).Name(), "_cgoexp_"), "_")
	panic(errorString(file + ":" + itoa(int64(line)) + ": result of Go function " + name +
		" called from cgo is unpinned Go " + found + " or points to unpinned Go " + found))
}

// contentsOf returns the address of an interface's value.
func contentsOf(box *eface) unsafe.Pointer {
	if box._type.IsDirectIface() {
		return noescape(unsafe.Pointer(&box.data))
	}
	return box.data
}

func offenceInBox(box eface, lent bool) string { return offenceAt(box._type, contentsOf(&box), lent) }

// offenceAt names the kind of the first part of a value that breaks the rule, if any does. A value
// that is lent is itself an argument, so the call pins what it points to directly.
func offenceAt(t *_type, value unsafe.Pointer, lent bool) (found string) {
	if !t.Pointers() {
		return ""
	}
	switch t.Kind() {
	case abi.Chan:
		return "channel"
	case abi.Map:
		return "map"
	case abi.Array:
		return offenceAmong(t.Elem(), value, t.Len(), lent)
	case abi.Struct:
		fields := t.StructType().Fields
		for i := 0; i < len(fields) && found == ""; i++ {
			found = offenceAt(fields[i].Typ, unsafe.Add(value, fields[i].Offset), lent)
		}
		return found
	case abi.Interface:
		return offenceInInterface(t, value, lent)
	}

	// The other kinds start with their one pointer.
	target := *(*unsafe.Pointer)(value)
	switch {
	case !isGoMemory(target):
		return ""
	case t.Kind() == abi.Func:
		return "function"
	case !lent && unpinned(target):
		if t.Kind() == abi.UnsafePointer {
			return "unsafe pointer"
		} else if t.Kind() != abi.Pointer {
			return t.Kind().String()
		}
		return "pointer"
	case t.Kind() == abi.Slice:
		return offenceAmong(t.Elem(), target, (*slice)(value).cap, false)
	case t.Kind() != abi.String && mayHoldUnpinned(target):
		return "pointer"
	}
	return ""
}

func offenceAmong(element *_type, first unsafe.Pointer, n int, lent bool) (found string) {
	for i := 0; element.Pointers() && i < n && found == ""; i++ {
		found = offenceAt(element, unsafe.Add(first, uintptr(i)*element.Size_), lent)
	}
	return found
}

func offenceInInterface(t *_type, value unsafe.Pointer, lent bool) string {
	box := *(*eface)(value)
	if box._type == nil {
		return ""
	}
	if len(t.InterfaceType().Methods) > 0 {
		box._type = (*iface)(value).tab.Type
	}
	switch {
	case inHeap(addressOf(box._type)), !lent && unpinned(box.data):
		return "interface"
	case isGoMemory(box.data):
		return offenceInBox(box, false)
	}
	return ""
}

// mayHoldUnpinned looks at the whole variable that p points into. A global's extent is unknown.
func mayHoldUnpinned(p unsafe.Pointer) bool {
	s, object := findObject(uintptr(p))
	if s == nil {
		return inGlobals(p)
	}
	for offset := uintptr(0); s.scanTag != 0 && offset < s.slotSize; offset += wordSize {
		word := wordAt(object + offset)
		if inHeap(*word) && s.holdsPointer(object, offset) && unpinned(*(*unsafe.Pointer)(unsafe.Pointer(word))) {
			return true
		}
	}
	KeepAlive(p)
	return false
}
