// Hashing and comparing values, for maps and ==.
//
// Hashes fold 128-bit products, with keys that are chosen at random for each process. Long memory
// is left to hash_go*.go.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"math/bits"
	"unsafe"
)

var hashKeys [4]uintptr

func drawHashKeys() {
	for i := range hashKeys {
		hashKeys[i] = uintptr(bootstrapRand())
	}
}

//go:nosplit
func fold(a, b uintptr) uintptr {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return uintptr(high ^ low)
}

func load32(p unsafe.Pointer, offset uintptr) uintptr {
	return uintptr(*(*uint32)(unsafe.Add(p, offset)))
}
func load64(p unsafe.Pointer, offset uintptr) uintptr { return *(*uintptr)(unsafe.Add(p, offset)) }

// finishHash mixes twice: after one product, the low bits depend too little on the high ones.
//
//tuco:inline
func finishHash(a, b, seed, size uintptr) uintptr {
	const multiplier = 0x1d8e4e27c47d124f // one of wyhash's
	return fold(fold(a^hashKeys[1], b^seed^hashKeys[0]), multiplier^size)
}

const maxShortBytes = 2 * wordSize

func isShort(size uintptr) bool { return size-1 < maxShortBytes }

// shortBytes is from 1 to 16 bytes of memory, with two words that hold all of them.
type shortBytes struct {
	start            unsafe.Pointer
	size, head, tail uintptr
}

// readShort takes the first and the last 8 bytes, or 4 if there are under 8. Lengths are hard to
// predict, so it does not branch to choose.
//
//tuco:inline
func readShort(p unsafe.Pointer, size uintptr) shortBytes {
	if size < 4 {
		bytes := func(i uintptr) uintptr { return uintptr(*(*uint8)(unsafe.Add(p, i))) }
		return shortBytes{p, size, bytes(0) | bytes(size/2)<<8 | bytes(size-1)<<16, 0}
	}
	wide := uintptr(int(7-size) >> 63)
	head := load32(p, 0) | load32(p, 4&wide)<<32&wide
	tail := load32(p, size-4-4&wide) | load32(p, size-4)<<32&wide
	return shortBytes{p, size, head, tail}
}

//tuco:inline
func (b shortBytes) hash(seed uintptr) uintptr { return finishHash(b.head, b.tail, seed, b.size) }

//tuco:inline
func (b shortBytes) areAt(p unsafe.Pointer) bool {
	other := readShort(p, b.size)
	return (other.head^b.head)|(other.tail^b.tail) == 0
}

// Memory that is not short is medium up to here, and is still hashed and compared without a loop.
const maxMediumBytes = 3 * maxShortBytes

func isMedium(size uintptr) bool { return size-maxShortBytes-1 < maxMediumBytes-maxShortBytes }

// absorb mixes 16 bytes into a seed.
//
//tuco:inline
func absorb(p unsafe.Pointer, offset, seed uintptr) uintptr {
	return fold(load64(p, offset)^hashKeys[1], load64(p, offset+8)^seed^hashKeys[0]) ^ hashKeys[0]
}

//tuco:inline
func hashMedium(p unsafe.Pointer, seed, size uintptr) uintptr {
	seed = absorb(p, 0, seed)
	if size > 2*maxShortBytes {
		seed = absorb(p, maxShortBytes, seed)
	}
	return finishHash(load64(p, size-16), load64(p, size-8), seed, size)
}

// equalMedium compares the first, the middle and the last 16 bytes.
//
//tuco:inline
func equalMedium(p, q unsafe.Pointer, size uintptr) bool {
	middle := size/2 - wordSize
	return differ16(p, q, 0)|differ16(p, q, middle)|differ16(p, q, size-16) == 0
}

//tuco:inline
func differ16(p, q unsafe.Pointer, offset uintptr) uintptr {
	x, y := (*[2]uintptr)(unsafe.Add(p, offset)), (*[2]uintptr)(unsafe.Add(q, offset))
	return (x[0] ^ y[0]) | (x[1] ^ y[1])
}

//go:linkname memhash
//go:noinline
func memhash(p unsafe.Pointer, seed, size uintptr) uintptr {
	switch {
	case isShort(size):
		return readShort(p, size).hash(seed)
	case isMedium(size):
		return hashMedium(p, seed, size)
	case size == 0:
		return hashEmpty(seed)
	}
	return hashLong(p, seed, size)
}

//go:linkname memhash32
func memhash32(p unsafe.Pointer, seed uintptr) uintptr { return (*(*key32)(p)).hash(seed) }

//go:linkname memhash64
func memhash64(p unsafe.Pointer, seed uintptr) uintptr { return (*(*key64)(p)).hash(seed) }

func memhash0(_ unsafe.Pointer, seed uintptr) uintptr   { return seed }
func memhash8(p unsafe.Pointer, seed uintptr) uintptr   { return memhash(p, seed, 1) }
func memhash16(p unsafe.Pointer, seed uintptr) uintptr  { return memhash(p, seed, 2) }
func memhash128(p unsafe.Pointer, seed uintptr) uintptr { return memhash(p, seed, 16) }

// memhash_varlen is called as a closure that holds the size.
//
//go:nosplit
func memhash_varlen(p unsafe.Pointer, seed uintptr) uintptr {
	return memhash(p, seed, *wordAt(sys.GetClosurePtr() + wordSize))
}

//go:linkname strhash
func strhash(p unsafe.Pointer, seed uintptr) uintptr { return stringHash(*(*string)(p), seed) }

//go:linkname stringHash
func stringHash(s string, seed uintptr) uintptr {
	return memhash(bytesOf(s), seed, uintptr(len(s)))
}

func hashFloat(f float64, seed uintptr) uintptr {
	word := *(*uintptr)(unsafe.Pointer(&f))
	if f == 0 {
		word = 0 // the two zeroes are equal
	} else if f != f {
		word = uintptr(cheaprand64()) // NaNs never are, so spread them out
	}
	return finishHash(word, word, seed, 8)
}

func f32hash(p unsafe.Pointer, seed uintptr) uintptr { return hashFloat(float64(*(*float32)(p)), seed) }
func f64hash(p unsafe.Pointer, seed uintptr) uintptr { return hashFloat(*(*float64)(p), seed) }
func c64hash(p unsafe.Pointer, seed uintptr) uintptr {
	return f32hash(unsafe.Add(p, 4), f32hash(p, seed))
}
func c128hash(p unsafe.Pointer, seed uintptr) uintptr {
	return f64hash(unsafe.Add(p, 8), f64hash(p, seed))
}

func interhash(p unsafe.Pointer, seed uintptr) uintptr {
	if i := (*iface)(p); i.tab != nil {
		return hashBoxed(i.tab.Type, &i.data, seed)
	}
	return seed
}

//go:linkname nilinterhash
func nilinterhash(p unsafe.Pointer, seed uintptr) uintptr {
	if e := (*eface)(p); e._type != nil {
		return hashBoxed(e._type, &e.data, seed)
	}
	return seed
}

func hashBoxed(t *_type, data *unsafe.Pointer, seed uintptr) uintptr {
	if t.Equal == nil {
		panic(errorString("hash of unhashable type " + typeString(t)))
	}
	if seed += hashKeys[3]; t.IsDirectIface() {
		return typehash(t, unsafe.Pointer(data), seed)
	}
	return typehash(t, *data, seed)
}

// typehash hashes a value of any comparable type.
//
//go:linkname typehash
func typehash(t *_type, p unsafe.Pointer, seed uintptr) uintptr {
	if t.TFlag&abi.TFlagRegularMemory != 0 {
		// Compiled code may use a map whose type reflect made, and then hashes words in this way.
		switch t.Size_ {
		case 4:
			return memhash32(p, seed)
		case 8:
			return memhash64(p, seed)
		}
		return memhash(p, seed, t.Size_)
	}
	switch t.Kind() {
	case abi.Float32:
		return f32hash(p, seed)
	case abi.Float64:
		return f64hash(p, seed)
	case abi.Complex64:
		return c64hash(p, seed)
	case abi.Complex128:
		return c128hash(p, seed)
	case abi.String:
		return strhash(p, seed)
	case abi.Interface:
		if t.NumMethod() == 0 {
			return nilinterhash(p, seed)
		}
		return interhash(p, seed)
	case abi.Array:
		for i, array := uintptr(0), t.ArrayType(); i < array.Len; i++ {
			seed = typehash(array.Elem, unsafe.Add(p, i*array.Elem.Size_), seed)
		}
		return seed
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			if !field.Name.IsBlank() {
				seed = typehash(field.Typ, unsafe.Add(p, field.Offset), seed)
			}
		}
		return seed
	}
	panic(errorString("hash of unhashable type " + typeString(t)))
}

func memequal0(_, _ unsafe.Pointer) bool   { return true }
func memequal8(p, q unsafe.Pointer) bool   { return *(*uint8)(p) == *(*uint8)(q) }
func memequal16(p, q unsafe.Pointer) bool  { return *(*uint16)(p) == *(*uint16)(q) }
func memequal32(p, q unsafe.Pointer) bool  { return *(*uint32)(p) == *(*uint32)(q) }
func memequal64(p, q unsafe.Pointer) bool  { return *(*uint64)(p) == *(*uint64)(q) }
func memequal128(p, q unsafe.Pointer) bool { return memequal64(p, q) && load64(p, 8) == load64(q, 8) }
func f32equal(p, q unsafe.Pointer) bool    { return *(*float32)(p) == *(*float32)(q) }
func f64equal(p, q unsafe.Pointer) bool    { return *(*float64)(p) == *(*float64)(q) }
func c64equal(p, q unsafe.Pointer) bool    { return *(*complex64)(p) == *(*complex64)(q) }
func c128equal(p, q unsafe.Pointer) bool   { return *(*complex128)(p) == *(*complex128)(q) }
func strequal(p, q unsafe.Pointer) bool    { return *(*string)(p) == *(*string)(q) }

func interequal(p, q unsafe.Pointer) bool {
	x, y := (*iface)(p), (*iface)(q)
	return x.tab == y.tab && ifaceeq(x.tab, x.data, y.data)
}

func nilinterequal(p, q unsafe.Pointer) bool {
	x, y := (*eface)(p), (*eface)(q)
	return x._type == y._type && efaceeq(x._type, x.data, y.data)
}

func ifaceeq(tab *abi.ITab, x, y unsafe.Pointer) bool { return tab == nil || efaceeq(tab.Type, x, y) }

// efaceeq compares the data words of two interfaces that hold the same type.
//
//tuco:inline
func efaceeq(t *_type, x, y unsafe.Pointer) bool {
	switch {
	case t == nil:
		return true
	case t.Equal == nil:
		panic(errorString("comparing uncomparable type " + typeString(t)))
	case t.IsDirectIface():
		return x == y
	}
	return t.Equal(x, y)
}
