// Type descriptors. They name other types, names and code by 32-bit offsets: from the start of the
// program's types or text if the linker made them, and into a table here if package reflect did.

package runtime

import (
	"internal/abi"
	"unsafe"
)

var reflectOffsets struct {
	lock     mutex
	pointers []unsafe.Pointer // offset -2 is the first, as -1 means a dropped method
	offsets  map[unsafe.Pointer]int32
}

//go:linkname reflect_addReflectOff reflect.addReflectOff
func reflect_addReflectOff(p unsafe.Pointer) int32 {
	r := &reflectOffsets
	r.lock.lock()
	if r.offsets == nil {
		r.offsets = make(map[unsafe.Pointer]int32)
	}
	offset, found := r.offsets[p]
	if !found {
		offset = int32(-2 - len(r.pointers))
		r.pointers, r.offsets[p] = append(r.pointers, p), offset
	}
	r.lock.unlock()
	return offset
}

func resolveOffset(base uintptr, offset int32) unsafe.Pointer {
	if offset >= 0 {
		return pointerTo(base + uintptr(offset))
	}
	r := &reflectOffsets
	r.lock.lock()
	p := r.pointers[-2-offset]
	r.lock.unlock()
	return p
}

func nameAt(offset abi.NameOff) abi.Name {
	if offset == 0 {
		return abi.Name{}
	}
	return abi.Name{Bytes: (*byte)(resolveOffset(firstmoduledata.types, int32(offset)))}
}

func typeAt(offset abi.TypeOff) *_type {
	if offset == 0 || offset == -1 {
		return nil
	}
	return (*_type)(resolveOffset(firstmoduledata.types, int32(offset)))
}

func codeAt(offset abi.TextOff) unsafe.Pointer {
	if offset == -1 {
		return pointerTo(abi.FuncPCABIInternal(unreachableMethod))
	}
	return resolveOffset(firstmoduledata.text, int32(offset))
}

func typeString(t *_type) string {
	s := nameAt(t.Str).Name()
	if t.TFlag&abi.TFlagExtraStar != 0 {
		return s[1:]
	}
	return s
}

func typePackage(t *_type) string {
	switch u := t.Uncommon(); {
	case u != nil:
		return nameAt(u.PkgPath).Name()
	case t.Kind() == abi.Struct:
		return t.StructType().PkgPath.Name()
	case t.Kind() == abi.Interface:
		return t.InterfaceType().PkgPath.Name()
	}
	return ""
}

// namePackage returns the package that an unexported name records, or else the given one.
// The offset of its path follows the name and the tag.
func namePackage(n abi.Name, otherwise abi.Name) string {
	const hasPackage = 1 << 2
	if *n.Bytes&hasPackage == 0 {
		return otherwise.Name()
	}
	width, length := n.ReadVarint(1)
	end := 1 + width + length
	if n.HasTag() {
		width, length = n.ReadVarint(end)
		end += width + length
	}
	return nameAt(*(*abi.NameOff)(unsafe.Pointer(n.Data(end)))).Name()
}
