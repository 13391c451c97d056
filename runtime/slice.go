// Making and growing slices. Copying into new memory overwrites no pointer, so it needs no barrier.

package runtime

import (
	"internal/runtime/math"
	"unsafe"
)

// arraySize returns the size of n values of type t, and whether so many can exist.
func arraySize(t *_type, n int) (uintptr, bool) {
	size, overflow := math.MulUintptr(t.Size_, uintptr(n))
	return size, !overflow && size <= maxAlloc && n >= 0
}

//go:linkname makeslice
func makeslice(t *_type, length, capacity int) unsafe.Pointer {
	size, ok := arraySize(t, capacity)
	if !ok || uint(length) > uint(capacity) {
		if _, ok := arraySize(t, length); !ok {
			panicmakeslicelen()
		}
		panicmakeslicecap()
	}
	return allocate(size, t, true)
}

func makeslice64(t *_type, length, capacity int64) unsafe.Pointer {
	return makeslice(t, int(length), int(capacity))
}

// copyToNewArray allocates size bytes for values of type t and copies used bytes into them.
// What lies from zeroFrom on is zero.
//
//go:noinline
func copyToNewArray(t *_type, size uintptr, from unsafe.Pointer, used, zeroFrom uintptr) unsafe.Pointer {
	return fillNewArray(t, size, from, used, zeroFrom)
}

// fillNewArray is copyToNewArray, for its busiest caller.
//
//tuco:inline
func fillNewArray(t *_type, size uintptr, from unsafe.Pointer, used, zeroFrom uintptr) unsafe.Pointer {
	array := allocate(size, t, false)
	if size > maxMaskSize && (t == nil || !t.Pointers()) { // everything else is born zero
		zeroTail(array, zeroFrom, size)
	}
	if used > 0 {
		memmove(array, from, used)
	}
	return array
}

// zeroTail zeroes a new array from offset to its size. It leaves a large one's fresh pages alone,
// so that spare capacity takes no memory.
//
//go:noinline
func zeroTail(array unsafe.Pointer, offset, size uintptr) {
	end := size
	if size > maxSmallSize {
		end = min(alignUp(offset, pageSize), size)
	}
	if offset < end {
		memclrNoHeapPointers(unsafe.Add(array, offset), end-offset)
	}
	if end < size {
		zeroLarge(array, end, alignUp(size, pageSize))
	}
}

// makeslicecopy implements make followed by copy.
func makeslicecopy(t *_type, length, fromLength int, from unsafe.Pointer) unsafe.Pointer {
	size, ok := arraySize(t, length)
	if !ok {
		panicmakeslicelen()
	}
	used := uintptr(min(length, fromLength)) * t.Size_
	return copyToNewArray(t, size, from, used, used)
}

// grownCapacity doubles a small slice, and eases towards a quarter more for a large one.
// Programs can see the result, so it is Go's.
func grownCapacity(capacity, needed int) int {
	const small = 256
	if needed-capacity > capacity {
		return needed
	}
	if capacity < small {
		return 2 * capacity
	}
	for capacity < needed {
		capacity += (capacity + 3*small) / 4
	}
	return capacity
}

// growslice implements an append of added values that do not fit. The caller stores them.
//
//go:linkname growslice
func growslice(old unsafe.Pointer, length, oldCapacity, added int, t *_type) slice {
	if _, ok := arraySize(t, length); !ok {
		panic(errorString("growslice: len out of range"))
	}
	elem := t.Size_
	if elem == 0 {
		return slice{unsafe.Pointer(&zerobase), length, length}
	}
	size := roundUpSize(uintptr(grownCapacity(oldCapacity, length))*elem, t.Pointers())
	capacity := size >> (lowestBit(elem) & 63)
	if elem&(elem-1) != 0 {
		capacity = size / elem
	}
	array := fillNewArray(t, capacity*elem, old, uintptr(length-added)*elem, uintptr(length)*elem)
	return slice{array, length, int(capacity)}
}

// gc starts some slices in a buffer on the stack, and moves them to the heap if they escape.

func growsliceBuf(old unsafe.Pointer, length, oldCapacity, added int, t *_type, buffer unsafe.Pointer, room int) slice {
	if length > room {
		return growslice(old, length, oldCapacity, added, t)
	}
	used := uintptr(length) * t.Size_
	capacity := roundUpSize(used, t.Pointers()) / t.Size_
	memmove(buffer, old, uintptr(length-added)*t.Size_)
	if spare := capacity*t.Size_ - used; spare > 0 {
		memclrNoHeapPointers(unsafe.Add(buffer, used), spare)
	}
	return slice{buffer, length, int(capacity)}
}

func growsliceNoAlias(old unsafe.Pointer, length, oldCapacity, added int, t *_type) slice {
	return growslice(old, length, oldCapacity, added, t)
}

func growsliceBufNoAlias(old unsafe.Pointer, length, oldCapacity, added int, t *_type, buffer unsafe.Pointer, room int) slice {
	return growsliceBuf(old, length, oldCapacity, added, t, buffer, room)
}

func moveToHeap(t *_type, elem uintptr, old unsafe.Pointer, used, capacity int) unsafe.Pointer {
	if old == nil {
		return nil
	}
	return copyToNewArray(t, uintptr(capacity)*elem, old, uintptr(used)*elem, uintptr(used)*elem)
}

func moveSlice(t *_type, old unsafe.Pointer, length, capacity int) (unsafe.Pointer, int, int) {
	return moveToHeap(t, t.Size_, old, capacity, capacity), length, capacity
}

func moveSliceNoScan(elem uintptr, old unsafe.Pointer, length, capacity int) (unsafe.Pointer, int, int) {
	return moveToHeap(nil, elem, old, capacity, capacity), length, capacity
}

func moveSliceNoCap(t *_type, old unsafe.Pointer, length int) (unsafe.Pointer, int, int) {
	capacity := int(roundUpSize(uintptr(length)*t.Size_, true) / t.Size_)
	return moveToHeap(t, t.Size_, old, length, capacity), length, capacity
}

func moveSliceNoCapNoScan(elem uintptr, old unsafe.Pointer, length int) (unsafe.Pointer, int, int) {
	capacity := int(roundUpSize(uintptr(length)*elem, false) / elem)
	return moveToHeap(nil, elem, old, length, capacity), length, capacity
}

func slicecopy(dst unsafe.Pointer, dstLen int, src unsafe.Pointer, srcLen int, elem uintptr) int {
	n := min(dstLen, srcLen)
	memmove(dst, src, uintptr(n)*elem)
	return n
}

//go:linkname bytealg_MakeNoZero internal/bytealg.MakeNoZero
func bytealg_MakeNoZero(length int) []byte {
	if uintptr(length) > maxAlloc {
		panicmakeslicelen()
	}
	size := roundUpSize(uintptr(length), false)
	return unsafe.Slice((*byte)(mallocgc(size, nil, false)), size)[:length]
}
