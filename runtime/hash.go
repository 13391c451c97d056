// Hashing and comparing values, for maps and ==.
//
// Hashes fold 128-bit products, with keys that are chosen at random for each process. Plain memory
// is left to hash_go*.go.

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"math/bits"
	"unsafe"
)

var hashKeys [4]uintptr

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
func finishHash(a, b, seed, size uintptr) uintptr {
	return fold(fold(a^hashKeys[1], b^seed^hashKeys[0]), hashKeys[2]^size)
}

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
	return memhash(unsafe.Pointer(unsafe.StringData(s)), seed, uintptr(len(s)))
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
