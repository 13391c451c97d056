// Pointer masks that are not stored whole: those of very large or reflect-made types, and those of
// the global variables.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

// pointerMask returns the address of t's mask: a bit for each word, padded to whole words.
func pointerMask(t *_type) uintptr {
	if t.TFlag&abi.TFlagGCMaskOnDemand == 0 {
		return addressOf(t.GCData)
	}
	return maskOnDemand(t)
}

// maskOnDemand builds t's mask on first use. Threads that race build equal masks.
func maskOnDemand(t *_type) uintptr {
	slot := (*uintptr)(unsafe.Pointer(t.GCData))
	mask := atomic.Loaduintptr(slot)
	if mask == 0 {
		mask = allocateMask(t.PtrBytes)
		addToMask(mask, 0, t)
		atomic.Storeuintptr(slot, mask)
	}
	return mask
}

func allocateMask(size uintptr) uintptr {
	return uintptr(allocateMetadata(size/shapesScale + wordSize))
}

func maskBit(mask, i uintptr) uint8 { return *byteAt(mask + i/8) >> (i % 8) & 1 }

func setMaskBit(mask, i uintptr, bit uint8) { *byteAt(mask + i/8) |= bit << (i % 8) }

// addToMask sets the bits for a value of type t that starts at the given word.
func addToMask(mask, word uintptr, t *_type) {
	switch {
	case t.PtrBytes == 0:
	case t.TFlag&abi.TFlagGCMaskOnDemand == 0:
		for i := range t.PtrBytes / wordSize {
			setMaskBit(mask, word+i, maskBit(addressOf(t.GCData), i))
		}
	case t.Kind() == abi.Array:
		array := t.ArrayType()
		for i := range array.Len {
			addToMask(mask, word+i*array.Elem.Size_/wordSize, array.Elem)
		}
	default:
		for _, field := range t.StructType().Fields {
			addToMask(mask, word+field.Offset/wordSize, field.Typ)
		}
	}
}

// runMaskProgram expands the linker's compressed mask for size bytes of variables. An instruction
// is 0 to stop, n < 128 followed by n literal bits, or 128+n and a count to repeat the last n bits.
// If that n is 0, a varint gives it.
func runMaskProgram(program, size uintptr) uintptr {
	mask, filled := allocateMask(size), uintptr(0)
	for {
		op := uintptr(*byteAt(program))
		program++
		n := op % 128
		switch {
		case op == 0:
			return mask
		case op < 128:
			for i := range n {
				setMaskBit(mask, filled+i, maskBit(program, i))
			}
			program, filled = program+(n+7)/8, filled+n
		default:
			if n == 0 {
				n, program = readVarint(program)
			}
			var count uintptr
			count, program = readVarint(program)
			for end := filled + n*count; filled < end; filled++ {
				setMaskBit(mask, filled, maskBit(mask, filled-n))
			}
		}
	}
}

func typeHoldsPointer(t *_type, offset uintptr) bool {
	return offset < t.PtrBytes && maskBit(pointerMask(t), offset/wordSize) != 0
}

// holdsPointer reports whether one word of a heap object is a pointer. Marking has faster ways.
func (s *span) holdsPointer(object, offset uintptr) bool {
	switch {
	case s.scanTag != tagShaped:
		return s.scanTag>>layoutShift>>(offset/wordSize)&1 != 0
	case s.slotSize <= maxMaskSize:
		return shapeMask(object, s.slotSize)>>(offset/wordSize)&1 != 0
	}
	t := *(**_type)(pointerTo(shapeCell(object)))
	return (s.class != largeClass || offset < s.length) && typeHoldsPointer(t, offset%t.Size_)
}
