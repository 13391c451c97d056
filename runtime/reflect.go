// The functions that reflect and internal/reflectlite link to.

package runtime

import (
	"internal/abi"
	"internal/runtime/maps"
	"internal/runtime/sys"
	"unsafe"
)

// Types.

//go:linkname reflect_typelinks reflect.typelinks
func reflect_typelinks() ([]unsafe.Pointer, [][]int32) {
	// Libraries of goroutine-local storage look for this type in the list, and then for its fields.
	KeepAlive(abi.TypeFor[*g]())
	return []unsafe.Pointer{pointerTo(firstmoduledata.types)}, [][]int32{linkedTypeOffsets()}
}

//go:linkname reflect_resolveNameOff reflect.resolveNameOff
func reflect_resolveNameOff(_ unsafe.Pointer, offset int32) unsafe.Pointer {
	return unsafe.Pointer(nameAt(abi.NameOff(offset)).Bytes)
}

//go:linkname reflectlite_resolveNameOff internal/reflectlite.resolveNameOff
func reflectlite_resolveNameOff(_ unsafe.Pointer, offset int32) unsafe.Pointer {
	return unsafe.Pointer(nameAt(abi.NameOff(offset)).Bytes)
}

//go:linkname reflect_resolveTypeOff reflect.resolveTypeOff
func reflect_resolveTypeOff(_ unsafe.Pointer, offset int32) unsafe.Pointer {
	return unsafe.Pointer(typeAt(abi.TypeOff(offset)))
}

//go:linkname reflectlite_resolveTypeOff internal/reflectlite.resolveTypeOff
func reflectlite_resolveTypeOff(_ unsafe.Pointer, offset int32) unsafe.Pointer {
	return unsafe.Pointer(typeAt(abi.TypeOff(offset)))
}

//go:linkname reflect_resolveTextOff reflect.resolveTextOff
func reflect_resolveTextOff(_ unsafe.Pointer, offset int32) unsafe.Pointer {
	return codeAt(abi.TextOff(offset))
}

//go:linkname reflect_ifaceE2I reflect.ifaceE2I
func reflect_ifaceE2I(inter *abi.InterfaceType, e eface, dst *iface) {
	*dst = iface{assertE2I(inter, e._type), e.data}
}

//go:linkname reflectlite_ifaceE2I internal/reflectlite.ifaceE2I
func reflectlite_ifaceE2I(inter *abi.InterfaceType, e eface, dst *iface) {
	*dst = iface{assertE2I(inter, e._type), e.data}
}

//go:linkname reflect_typehash reflect.typehash
func reflect_typehash(t *_type, p unsafe.Pointer, seed uintptr) uintptr {
	return typehash(t, p, seed)
}

// Memory.

//go:linkname reflect_unsafe_New reflect.unsafe_New
func reflect_unsafe_New(t *_type) unsafe.Pointer { return newobject(t) }

//go:linkname reflectlite_unsafe_New internal/reflectlite.unsafe_New
func reflectlite_unsafe_New(t *_type) unsafe.Pointer { return newobject(t) }

//go:linkname reflect_unsafe_NewArray reflect.unsafe_NewArray
func reflect_unsafe_NewArray(t *_type, n int) unsafe.Pointer { return newarray(t, n) }

//go:linkname reflect_memmove reflect.memmove
func reflect_memmove(dst, src unsafe.Pointer, size uintptr) { memmove(dst, src, size) }

//go:linkname reflect_memclrNoHeapPointers reflect.memclrNoHeapPointers
func reflect_memclrNoHeapPointers(p unsafe.Pointer, size uintptr) { memclrNoHeapPointers(p, size) }

//go:linkname reflect_typedmemmove reflect.typedmemmove
func reflect_typedmemmove(t *_type, dst, src unsafe.Pointer) { typedmemmove(t, dst, src) }

//go:linkname reflectlite_typedmemmove internal/reflectlite.typedmemmove
func reflectlite_typedmemmove(t *_type, dst, src unsafe.Pointer) { typedmemmove(t, dst, src) }

//go:linkname reflect_typedmemclr reflect.typedmemclr
func reflect_typedmemclr(t *_type, p unsafe.Pointer) { typedmemclr(t, p) }

//go:linkname reflect_typedmemclrpartial reflect.typedmemclrpartial
func reflect_typedmemclrpartial(t *_type, p unsafe.Pointer, _, size uintptr) {
	clearValues(t, p, size)
}

//go:linkname reflect_typedarrayclear reflect.typedarrayclear
func reflect_typedarrayclear(t *_type, p unsafe.Pointer, n int) {
	clearValues(t, p, uintptr(n)*t.Size_)
}

//go:linkname reflect_typedslicecopy reflect.typedslicecopy
func reflect_typedslicecopy(t *_type, dst, src slice) int {
	return typedslicecopy(t, dst.array, dst.len, src.array, src.len)
}

//go:linkname reflect_verifyNotInHeapPtr reflect.verifyNotInHeapPtr
func reflect_verifyNotInHeapPtr(addr uintptr) bool { return !inHeap(addr) }

// Channels.

//go:linkname reflect_makechan reflect.makechan
func reflect_makechan(t *abi.ChanType, size int) *hchan { return makechan(t, size) }

//go:linkname reflect_chancap reflect.chancap
func reflect_chancap(c *hchan) int { return chancap(c) }

//go:linkname reflect_chanlen reflect.chanlen
func reflect_chanlen(c *hchan) int { return chanlen(c) }

//go:linkname reflectlite_chanlen internal/reflectlite.chanlen
func reflectlite_chanlen(c *hchan) int { return chanlen(c) }

//go:linkname reflect_chanclose reflect.chanclose
func reflect_chanclose(c *hchan) { closechan(c) }

//go:linkname reflect_chanrecv reflect.chanrecv
func reflect_chanrecv(c *hchan, try bool, dst unsafe.Pointer) (done, received bool) {
	return chanrecv(c, dst, !try)
}

//go:linkname reflect_chansend0 reflect.chansend0
func reflect_chansend0(c *hchan, src unsafe.Pointer, try bool) bool {
	return chansend(c, src, !try)
}

// Maps.

//go:linkname reflect_makemap reflect.makemap
func reflect_makemap(t *abi.MapType, hint int) *maps.Map { return makemap(t, hint, nil) }

// reflect_maplen expects its caller to go on to the entries, as encoders do.
//
//go:linkname reflect_maplen reflect.maplen
func reflect_maplen(m *mapHeader) int {
	if m == nil {
		return 0
	}
	sys.Prefetch(uintptr(m.directory))
	return int(m.used)
}

//go:linkname reflectlite_maplen internal/reflectlite.maplen
func reflectlite_maplen(m *maps.Map) int { return maplen(m) }

//go:linkname reflect_mapclear reflect.mapclear
func reflect_mapclear(t *abi.MapType, m *maps.Map) { mapclear(t, m) }

//go:linkname reflect_mapaccess reflect.mapaccess
func reflect_mapaccess(t *abi.MapType, m *maps.Map, key unsafe.Pointer) unsafe.Pointer {
	return nilUnlessFound(mapaccess2(t, m, key))
}

//go:linkname reflect_mapaccess_faststr reflect.mapaccess_faststr
func reflect_mapaccess_faststr(t *abi.MapType, m *mapHeader, key string) unsafe.Pointer {
	return nilUnlessFound(mapFindString(t, m, key))
}

//go:linkname reflect_mapassign0 reflect.mapassign0
func reflect_mapassign0(t *abi.MapType, m *mapHeader, key, elem unsafe.Pointer) {
	typedmemmove(t.Elem, m.assignByLibrary(t, key), elem)
}

//go:linkname reflect_mapassign_faststr0 reflect.mapassign_faststr0
func reflect_mapassign_faststr0(t *abi.MapType, m *mapHeader, key string, elem unsafe.Pointer) {
	typedmemmove(t.Elem, mapPutString(t, m, key), elem)
}

//go:linkname reflect_mapdelete reflect.mapdelete
func reflect_mapdelete(t *abi.MapType, m *maps.Map, key unsafe.Pointer) { mapdelete(t, m, key) }

//go:linkname reflect_mapdelete_faststr reflect.mapdelete_faststr
func reflect_mapdelete_faststr(t *abi.MapType, m *mapHeader, key string) {
	mapRemoveString(t, m, key)
}

//go:linkname reflect_mapiterinit reflect.mapiterinit
func reflect_mapiterinit(t *abi.MapType, m *maps.Map, it *legacyIterator) { mapiterinit(t, m, it) }

//go:linkname reflect_mapiternext reflect.mapiternext
func reflect_mapiternext(it *legacyIterator) { mapiternext(it) }

//go:linkname reflect_mapiterkey reflect.mapiterkey
func reflect_mapiterkey(it *legacyIterator) unsafe.Pointer { return it.key }

//go:linkname reflect_mapiterelem reflect.mapiterelem
func reflect_mapiterelem(it *legacyIterator) unsafe.Pointer { return it.elem }

func nilUnlessFound(elem unsafe.Pointer, found bool) unsafe.Pointer {
	if !found {
		return nil
	}
	return elem
}

func clearValues(t *_type, p unsafe.Pointer, size uintptr) {
	if t.Pointers() {
		memclrHasPointers(p, size)
	} else {
		memclrNoHeapPointers(p, size)
	}
}

//go:linkname reflect_unsafeslice reflect.unsafeslice
func reflect_unsafeslice(t *_type, p unsafe.Pointer, length int) {
	if p == nil && length > 0 {
		panicunsafeslicenilptr()
	}
	if length < 0 || t.Size_ != 0 && uintptr(length) > -uintptr(p)/t.Size_ {
		panicunsafeslicelen()
	}
}

// reflect_growslice makes room for added more values, and keeps what lies beyond the length.
//
//go:linkname reflect_growslice reflect.growslice
func reflect_growslice(t *_type, old slice, added int) slice {
	length := old.len + added
	grown := growslice(old.array, length, old.cap, length-old.cap, t)
	if !t.Pointers() {
		memclrNoHeapPointers(unsafe.Add(grown.array, uintptr(old.cap)*t.Size_), uintptr(length-old.cap)*t.Size_)
	}
	grown.len = old.len
	return grown
}

type reflectCase struct {
	direction int
	_         unsafe.Pointer
	c         *hchan
	elem      unsafe.Pointer
}

//go:linkname reflect_rselect reflect.rselect
func reflect_rselect(cases []reflectCase) (chosen int, received bool) {
	const send, receive, otherwise = 1, 2, 3
	if len(cases) == 0 {
		block()
	}
	ordered, origins := make([]scase, 0, len(cases)), make([]int, 0, len(cases))
	sends, defaultCase := 0, -1
	for direction := send; direction <= otherwise; direction++ {
		for i, c := range cases {
			switch {
			case c.direction != direction:
			case direction == otherwise:
				defaultCase = i
			default:
				ordered, origins = append(ordered, scase{c.c, c.elem}), append(origins, i)
			}
		}
		if direction == send {
			sends = len(ordered)
		}
	}
	scratch := make([]uint16, 2*len(cases))
	chosen, received = selectgo(unsafe.SliceData(ordered), &scratch[0], nil, sends, len(ordered)-sends, defaultCase < 0)
	if chosen < 0 {
		return defaultCase, false
	}
	return origins[chosen], received
}

// reflect_gcbits is for the tests of package reflect. It returns a byte for each word of the value
// that x points to, up to its last pointer: 1 if the collector takes it for a pointer.
//
//go:linkname reflect_gcbits reflect.gcbits
func reflect_gcbits(x any) []byte {
	t, addr := efaceOf(&x)._type.Elem(), uintptr(efaceOf(&x).data)
	s, base := findObject(addr)
	size := t.Size_
	if s != nil {
		size = base + s.slotSize - addr
	}
	var bits []byte
	for offset := uintptr(0); offset < size; offset += wordSize {
		if s != nil && s.holdsPointer(base, addr-base+offset) || s == nil && typeHoldsPointer(t, offset) {
			bits = append(append(bits, make([]byte, int(offset/wordSize)-len(bits))...), 1)
		}
	}
	KeepAlive(x)
	return bits
}
