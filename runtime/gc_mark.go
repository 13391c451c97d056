// Marking: following pointers from the roots. All of it runs on system stacks, in short slices.
//
// Marks are bytes, so setting one needs no atomic instruction. Two threads may then both find an
// object unmarked, which only means that it is scanned twice.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
)

// A work item is the address of an object that is marked but not yet scanned. Above the address is
// the object's pointer mask if its class gives one, or else tagShaped.
const (
	layoutShift = 56
	tagShaped   = 1 << 55
	addressMask = tagShaped - 1

	scanPiece = 32 << 10 // a large object is scanned in pieces, so that threads can share it
)

const (
	batchItems = 16
	foundItems = 256
	foundLimit = foundItems - 8*batchItems - 64 - 1 // leaves room for a batch of layouts and a mask
)

// work is what the markers share.
var work struct {
	chunks chunkStack // none is empty
	spare  chunkStack

	markers         atomic.Int32   // threads in markSlice
	marked, scanned atomic.Uintptr // bytes
	stackBytes      atomic.Uintptr
	stacks          atomic.Uintptr
}

// A marker is one processor's part of the marking. Between slices it holds no work.
type marker struct {
	top, spare         *chunk
	color              uint8
	marked, scanned    uintptr
	stacks, stackBytes uintptr
	foundLen           uintptr
	found              [foundItems]uintptr // pointers that it has yet to follow

	// For the stack that it is scanning.
	stack         stack
	stackObjects  wordList
	stackPointers wordList
}

// shadeAll marks the objects that some addresses in the heap point into. It ignores an address that
// points to no object, so callers may guess.
func (k *marker) shadeAll(addrs []uintptr) {
	color := k.color
	for _, addr := range addrs {
		s := *spanEntry(addr)
		if s == nil {
			continue
		}
		slot := s.slotOf(addr)
		cursor := atomic.Load(&s.cursor) // before the mark, as run.advance writes them in the other order
		mark := s.mark(slot)
		old := *mark
		if old&color != 0 {
			continue
		}
		if color == verifyColor {
			verifyMarked(s, slot, addr)
		}
		if old == 0 && slot >= uintptr(cursor) {
			continue
		}
		*mark = old | color
		k.marked += s.slotSize
		if s.scanTag != 0 {
			k.push(s.base + slot*s.slotSize | s.scanTag)
		}
	}
}

// shade notes an address in the heap to be marked.
func (k *marker) shade(addr uintptr) {
	k.found[k.foundLen%foundItems] = addr
	if k.foundLen++; k.foundLen > foundLimit {
		k.shadeFound()
	}
}

func (k *marker) push(item uintptr) {
	if k.top.len == chunkItems {
		k.overflow()
	}
	c := k.top
	*wordAt(addressOf(&c.items) + c.len*wordSize) = item
	c.len++
}

// publish gives away all of the marker's items, and adds its counts to the totals.
func (k *marker) publish() {
	k.shadeFound()
	if k.top.len > 0 {
		k.overflow()
	}
	if k.marked|k.scanned != 0 {
		work.marked.Add(k.marked)
		work.scanned.Add(k.scanned)
		k.marked, k.scanned = 0, 0
	}
	if k.stacks != 0 {
		work.stacks.Add(k.stacks)
		work.stackBytes.Add(k.stackBytes)
		k.stacks, k.stackBytes = 0, 0
	}
}

// run marks until it has scanned budget more bytes, and reports whether it ran out of work first.
func (k *marker) run(budget uintptr) (exhausted bool) {
	const batch = 8 << 10
	for end := k.scanned + budget; k.scanned < end; {
		if k.shadeFound(); k.top.len == 0 && !k.scanRoot() && !k.refill() {
			return true
		}
		k.drain(k.scanned + batch)
		if work.chunks.empty() && k.top.len > 1 && gomaxprocs > 1 && !world.stopping.Load() {
			k.shareHalf()
		}
	}
	return false
}

// drain scans the marker's own items until there are none or its count reaches end.
//
// Marking waits on memory: for the object, then for the span and the mark of each pointer in it.
// Taking each step for a batch at a time lets the processor wait for many at once.
func (k *marker) drain(end uintptr) {
	for k.top.len > 0 && k.scanned < end {
		var batch [batchItems]uintptr
		c := k.top
		n := min(c.len, batchItems)
		c.len -= n
		for i := range n {
			item := *wordAt(addressOf(&c.items) + (c.len+i)*wordSize)
			batch[i%batchItems] = item
			if sys.Prefetch(item & addressMask); item&tagShaped != 0 {
				sys.Prefetch(shapeCell(item & addressMask))
			}
		}
		for _, item := range batch[:n] {
			if mask := item >> layoutShift; mask != 0 {
				k.scanned += 4 * wordSize // about the average
				k.gather(item&addressMask, mask)
			} else {
				k.scanShaped(item & addressMask)
			}
		}
		k.shadeFound()
	}
}

// gather adds to found the heap pointers among the words at addr.
func (k *marker) gather(addr, mask uintptr) {
	n, base, size := k.foundLen, heap.base, heap.size
	for ; mask != 0; mask &= mask - 1 {
		word := *wordAt(addr + lowestBit(mask)*wordSize)
		k.found[n%foundItems] = word
		if word-base < size {
			n++
		}
	}
	k.foundLen = n
}

func (k *marker) scanWords(addr, mask uintptr) {
	if k.gather(addr, mask); k.foundLen > foundLimit {
		k.shadeFound()
	}
}

func (k *marker) shadeFound() {
	found := k.found[:k.foundLen]
	k.foundLen = 0
	for _, addr := range found {
		if s := *spanEntry(addr); s != nil {
			sys.Prefetch(s.marks() + s.slotOf(addr))
		}
	}
	k.shadeAll(found)
}

func lowestBit(mask uintptr) uintptr { return uintptr(sys.TrailingZeros64(uint64(mask))) }

// scanShaped scans an object, or a piece of one, whose pointers the shape table describes.
func (k *marker) scanShaped(addr uintptr) {
	s := *spanEntry(addr)
	if s.slotSize <= maxMaskSize {
		k.scanned += s.slotSize
		k.scanWords(addr, shapeMask(addr, s.slotSize))
		return
	}
	object, end := addr, addr+s.slotSize
	if s.class == largeClass {
		object, end = s.base, s.base+s.length
		if end-addr > scanPiece {
			end = addr + scanPiece
			k.push(end | tagShaped)
		}
	}
	k.scanned += end - addr
	k.scanValues(*(**_type)(pointerTo(shapeCell(object))), object, addr, end)
}

// scanValues scans the part from addr to end of an array of values of type t.
func (k *marker) scanValues(t *_type, array, addr, end uintptr) {
	if t.Size_ <= maxMaskSize/2 {
		// Take as many values at a time as fit one mask.
		stride := maxMaskSize / t.Size_ * t.Size_
		mask := repeatedMask(t, stride)
		for addr -= (addr - array) % t.Size_; addr < end; addr += stride {
			if end-addr < stride {
				mask &= 1<<((end-addr)/wordSize) - 1
			}
			k.scanWords(addr, mask)
		}
		return
	}
	mask := pointerMask(t)
	for value := addr - (addr-array)%t.Size_; value < end; value += t.Size_ {
		k.scanMasked(value, mask, max(addr, value)-value, min(end-value, t.PtrBytes))
	}
}

// scanMasked scans the bytes from offset to end of memory at base that the given mask describes.
func (k *marker) scanMasked(base, mask, offset, end uintptr) {
	for offset &^= maxMaskSize - 1; offset < end; offset += maxMaskSize {
		bits := *wordAt(mask + offset/shapesScale)
		if end-offset < maxMaskSize {
			bits &= 1<<((end-offset)/wordSize) - 1
		}
		k.scanWords(base+offset, bits)
	}
}
