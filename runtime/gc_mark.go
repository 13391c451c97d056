// Marking: following pointers from the roots. All of it runs on system stacks, in short slices.
//
// Marks are bytes, so setting one needs no atomic instruction. Two threads may then both find an
// object unmarked, which only means that it is scanned twice.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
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
	batchItems = 32
	foundItems = 512
	foundLimit = 128 // leaves room for a batch of layouts and a mask, and all then fit one chunk
)

// work is what the markers share.
var work struct {
	chunks chunkStack // none is empty
	noted  chunkStack // pointers from the write barrier, which have yet to be marked
	spare  chunkStack

	markers         atomic.Int32   // threads in markSlice
	idleMarkers     atomic.Int32   // those of them that have nothing else to do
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

// shadeFound marks the objects that the found addresses point into. It ignores an address that
// points to no object, so callers may guess.
//
// Whether an object is marked, or has pointers, cannot be predicted, and a branch that waited on
// either would keep the next cache misses from starting. So each step sorts a whole list without
// one: it writes every entry, and counts those that it keeps.
func (k *marker) shadeFound() {
	n := k.foundLen
	k.foundLen = 0
	if k.color == verifyColor {
		k.verifyFound(n)
	}

	color, base, spans, unmarked := k.color, heap.base, heap.spans, uintptr(0)
	for i := range n {
		addr := k.found[i%foundItems]
		s := *(**span)(pointerTo(spans + (addr-base)>>pageShift*wordSize))
		if s == nil {
			continue
		}
		k.found[unmarked%foundItems] = addr
		unmarked += oneIf(*s.mark(s.slotOf(addr))&color == 0)
	}
	if unmarked > 0 {
		k.markFound(unmarked)
	}
}

func oneIf(holds bool) uintptr { return uintptr(*(*uint8)(unsafe.Pointer(&holds))) }

// markFound takes the first n found addresses, whose objects were unmarked a moment ago.
func (k *marker) markFound(n uintptr) {
	if k.top.len+n > chunkItems {
		k.overflow()
	}
	color, items, count, marked := k.color, addressOf(&k.top.items), k.top.len, uintptr(0)
	for i := range n {
		addr := k.found[i%foundItems]
		s := *spanEntry(addr)
		if s == nil {
			continue
		}
		slot := s.slotOf(addr)
		cursor := atomic.Load(&s.cursor) // before the mark, as run.advance writes them in the other order
		mark := s.mark(slot)
		old := *mark
		// A slot is free if it is past the cursor and has no mark.
		if old&color != 0 || uintptr(old)|oneIf(slot < uintptr(cursor)) == 0 {
			continue
		}
		*mark = old | color
		marked += s.slotSize
		*wordAt(items + count*wordSize) = s.base + slot*s.slotSize | s.scanTag
		count += oneIf(s.scanTag != 0)
	}
	k.top.len = count
	k.marked += marked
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
		k.shadeNoted()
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
	var batch [batchItems]uintptr
	for k.top.len|k.foundLen != 0 && k.scanned < end {
		c := k.top
		n := min(c.len, batchItems)
		c.len -= n
		layouts, shaped := uintptr(0), uintptr(batchItems)
		for i := range n {
			item := *wordAt(addressOf(&c.items) + (c.len+i)*wordSize)
			sys.Prefetch(item & addressMask)
			sys.Prefetch(item&addressMask + uintptr(sys.Len64(uint64(item>>layoutShift|1))-1)*wordSize)

			// Layouts go to the front of the batch, and the others to its back.
			isShaped := oneIf(item&tagShaped != 0)
			batch[layouts%batchItems], batch[(shaped-1)%batchItems] = item, item
			layouts, shaped = layouts+1-isShaped, shaped-isShaped
		}
		for _, item := range batch[shaped:] {
			prefetchShaped(item & addressMask)
		}

		k.shadeFound() // of the batch before, while this one arrives
		k.scanLayouts(batch[:layouts])
		for _, item := range batch[shaped:] {
			k.scanShaped(item & addressMask)
		}
	}
	k.shadeFound()
}

// prefetchShaped asks for an object's shape, and for up to four more of its cache lines.
//
//tuco:inline
func prefetchShaped(addr uintptr) {
	sys.Prefetch(shapeCell(addr))
	last := min((*spanEntry(addr)).slotSize-1, 4*cacheLine)
	sys.Prefetch(addr + last/4)
	sys.Prefetch(addr + last/2)
	sys.Prefetch(addr + last - last/4)
	sys.Prefetch(addr + last)
}

// scanLayouts scans objects whose masks are in their items. It takes four pointers at a time,
// whether or not there are so many, as the end of a loop over each could not be predicted.
func (k *marker) scanLayouts(items []uintptr) {
	n, base, size := k.foundLen, heap.base, heap.size
	for _, item := range items {
		addr, mask := item&addressMask, item>>layoutShift
		take := func() {
			word := *wordAt(addr + lowestBit(mask)%8*wordSize)
			k.found[n%foundItems] = word
			n += oneIf(word-base < size) & oneIf(mask != 0)
			mask &= mask - 1
		}
		for mask != 0 {
			take()
			take()
			take()
			take()
		}
	}
	k.foundLen = n
	k.scanned += uintptr(len(items)) * 4 * wordSize // about the average
}

// gather adds to found the heap pointers among the words at addr.
//
//tuco:inline
func (k *marker) gather(addr, mask uintptr) {
	n, base, size := k.foundLen, heap.base, heap.size
	for ; mask != 0; mask &= mask - 1 {
		word := *wordAt(addr + lowestBit(mask)*wordSize)
		k.found[n%foundItems] = word
		n += oneIf(word-base < size)
	}
	k.foundLen = n
}

func (k *marker) scanWords(addr, mask uintptr) {
	if k.gather(addr, mask); k.foundLen > foundLimit {
		k.shadeFound()
	}
}

//go:nosplit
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
			sys.Prefetch(addr + 2*stride)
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
