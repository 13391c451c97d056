// The kinds of key. Each must hash as the Hasher of its map's type does.

package runtime

import (
	"internal/abi"
	"unsafe"
)

type mapKey interface {
	hash(seed uintptr) uintptr
	isIn(slot unsafe.Pointer) bool
}

type storedKey interface {
	mapKey
	// fill stores it in a new slot, which overwrites no pointer and so needs no write barrier.
	fill(slot unsafe.Pointer)
	// replace stores it over an equal key, if the two can be told apart.
	replace(slot unsafe.Pointer)
}

type key32 uint32

//tuco:inline
func (k key32) hash(seed uintptr) uintptr     { return finishHash(uintptr(k), uintptr(k), seed, 4) }
func (k key32) isIn(slot unsafe.Pointer) bool { return *(*key32)(slot) == k }
func (k key32) fill(slot unsafe.Pointer)      { *(*key32)(slot) = k }
func (key32) replace(unsafe.Pointer)          {}

type key64 uint64

//tuco:inline
func (k key64) hash(seed uintptr) uintptr     { return finishHash(uintptr(k), uintptr(k), seed, 8) }
func (k key64) isIn(slot unsafe.Pointer) bool { return *(*key64)(slot) == k }
func (k key64) fill(slot unsafe.Pointer)      { *(*key64)(slot) = k }
func (key64) replace(unsafe.Pointer)          {}

// A plainKey is short, and its bytes are in the slot.
type plainKey struct{ shortBytes }

//tuco:inline
func (k plainKey) isIn(slot unsafe.Pointer) bool { return k.areAt(slot) }
func (k plainKey) fill(slot unsafe.Pointer)      { memmove(slot, k.start, k.size) }
func (plainKey) replace(unsafe.Pointer)          {}

type stringKey string

func (k stringKey) hash(seed uintptr) uintptr     { return stringHash(string(k), seed) }
func (k stringKey) isIn(slot unsafe.Pointer) bool { return *(*stringKey)(slot) == k }

func (k stringKey) fill(slot unsafe.Pointer) {
	*(*[2]uintptr)(slot) = [2]uintptr{uintptr(bytesOf(string(k))), uintptr(len(k))}
}

// replace lets go of the old string, which may be a small part of a large one.
func (k stringKey) replace(slot unsafe.Pointer) { *(*unsafe.Pointer)(slot) = bytesOf(string(k)) }

// A shortStringKey is hashed and compared without a call.
type shortStringKey struct{ shortBytes }

//tuco:inline
func (k shortStringKey) isIn(slot unsafe.Pointer) bool {
	other := *(*string)(slot)
	return uintptr(len(other)) == k.size && (bytesOf(other) == k.start || k.areAt(bytesOf(other)))
}

func (k shortStringKey) fill(slot unsafe.Pointer) {
	*(*[2]uintptr)(slot) = [2]uintptr{uintptr(k.start), k.size}
}

func (k shortStringKey) replace(slot unsafe.Pointer) { *(*unsafe.Pointer)(slot) = k.start }

// So is a mediumStringKey.
type mediumStringKey string

//tuco:inline
func (k mediumStringKey) hash(seed uintptr) uintptr {
	return hashMedium(bytesOf(string(k)), seed, uintptr(len(k)))
}

//tuco:inline
func (k mediumStringKey) isIn(slot unsafe.Pointer) bool {
	other, start := *(*string)(slot), bytesOf(string(k))
	return len(other) == len(k) && (bytesOf(other) == start || equalMedium(bytesOf(other), start, uintptr(len(k))))
}

type longStringKey string

//tuco:inline
func (k longStringKey) hash(seed uintptr) uintptr {
	return hashLong(bytesOf(string(k)), seed, uintptr(len(k)))
}

func (k longStringKey) isIn(slot unsafe.Pointer) bool { return *(*longStringKey)(slot) == k }

// A boxedKey is an interface.
type boxedKey struct {
	kind    uintptr // its first word: a type, or a method table
	data    unsafe.Pointer
	dynamic *_type
}

//tuco:inline
func newBoxedKey(t *abi.MapType, kind uintptr, data unsafe.Pointer) boxedKey {
	dynamic := (*_type)(pointerTo(kind))
	if kind != 0 && len((*abi.InterfaceType)(unsafe.Pointer(t.Key)).Methods) > 0 {
		dynamic = (*abi.ITab)(pointerTo(kind)).Type
	}
	return boxedKey{kind, data, dynamic}
}

// isPointer reports whether the second word is all there is to hash and compare.
func (k boxedKey) isPointer() bool {
	const flags = abi.TFlagDirectIface | abi.TFlagRegularMemory
	return k.dynamic != nil && k.dynamic.TFlag&flags == flags
}

// checkHashable panics as a search of an empty map must, although that takes no hash.
func (k boxedKey) checkHashable(t *abi.MapType) {
	// Only an array or a struct can hold what its type does not show.
	if d := k.dynamic; d == nil || d.Equal != nil && d.Kind() != abi.Array && d.Kind() != abi.Struct {
		return
	}
	words := eface{(*_type)(pointerTo(k.kind)), k.data}
	mapaccess2(t, nil, noescape(unsafe.Pointer(&words)))
}

func (k boxedKey) hash(seed uintptr) uintptr {
	if k.dynamic == nil {
		return seed
	}
	return hashBoxed(k.dynamic, (*unsafe.Pointer)(noescape(unsafe.Pointer(&k.data))), seed)
}

//tuco:inline
func (k boxedKey) isIn(slot unsafe.Pointer) bool {
	return load64(slot, 0) == k.kind && efaceeq(k.dynamic, k.data, (*eface)(slot).data)
}

func (k boxedKey) fill(slot unsafe.Pointer) {
	*(*[2]uintptr)(slot) = [2]uintptr{k.kind, uintptr(k.data)}
}

func (k boxedKey) replace(slot unsafe.Pointer) { (*eface)(slot).data = k.data }

type boxedPointerKey struct{ boxedKey }

//tuco:inline
func (k boxedPointerKey) hash(seed uintptr) uintptr {
	return key64(uintptr(k.data)).hash(seed + hashKeys[3])
}

func (k boxedPointerKey) isIn(slot unsafe.Pointer) bool {
	return (*eface)(slot).data == k.data && load64(slot, 0) == k.kind
}

func (boxedPointerKey) replace(unsafe.Pointer) {}

// A generalKey is of any type.
type generalKey struct {
	t     *abi.MapType
	value unsafe.Pointer
}

func (k generalKey) hash(seed uintptr) uintptr { return k.t.Hasher(k.value, seed) }

func (k generalKey) isIn(slot unsafe.Pointer) bool {
	key, _ := slotContents(k.t, slot)
	return k.t.Key.Equal(k.value, key)
}

func slotContents(t *abi.MapType, slot unsafe.Pointer) (key, elem unsafe.Pointer) {
	key, elem = slot, unsafe.Add(slot, t.ElemOff)
	if t.IndirectKey() {
		key = *(*unsafe.Pointer)(key)
	}
	if t.IndirectElem() {
		elem = *(*unsafe.Pointer)(elem)
	}
	return key, elem
}
