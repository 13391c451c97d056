// The markers' shared work: chunks of items, on stacks that need no lock (Treiber's, with a count
// against a chunk that is taken and put back while another thread looks).

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const chunkItems = 510

// A chunk is part of a stack of work items.
type chunk struct {
	_     sys.NotInHeap
	next  uintptr
	len   uintptr
	items [chunkItems]uintptr
}

type chunkStack struct {
	head atomic.Uintptr // the top chunk, in cache lines, above a count of changes
	_    [cacheLine - wordSize]byte
}

// changeBits is what a 48-bit address that starts a cache line leaves of a word.
const changeBits = 22

func topChunk(head uintptr) *chunk { return (*chunk)(pointerTo(head >> changeBits * cacheLine)) }

func (s *chunkStack) empty() bool { return topChunk(s.head.Load()) == nil }

func (s *chunkStack) replace(head, top uintptr) bool {
	return s.head.CompareAndSwap(head, top/cacheLine<<changeBits|(head+1)%(1<<changeBits))
}

func (s *chunkStack) push(c *chunk) {
	for {
		head := s.head.Load()
		c.next = uintptr(unsafe.Pointer(topChunk(head)))
		if s.replace(head, uintptr(unsafe.Pointer(c))) {
			return
		}
	}
}

func (s *chunkStack) pop() *chunk {
	for {
		head := s.head.Load()
		if c := topChunk(head); c == nil || s.replace(head, atomic.Loaduintptr(&c.next)) {
			return c
		}
	}
}

func (k *marker) emptyChunk() *chunk {
	c := k.spare
	k.spare = nil
	if c == nil {
		c = work.spare.pop()
	}
	if c == nil {
		c = (*chunk)(allocateMetadata(unsafe.Sizeof(chunk{})))
	}
	return c
}

// overflow shares the marker's chunk and starts another.
func (k *marker) overflow() {
	work.chunks.push(k.top)
	k.top = k.emptyChunk()
}

// refill replaces the marker's empty chunk with a shared one, if there is one.
func (k *marker) refill() bool {
	c := work.chunks.pop()
	if c == nil {
		return false
	}
	if k.spare != nil {
		work.spare.push(k.spare)
	}
	k.top, k.spare = c, k.top
	return true
}

// shareHalf gives away the older half of the marker's items, which lead to the most work.
func (k *marker) shareHalf() {
	older, newer := k.top, k.emptyChunk()
	newer.len = uintptr(copy(newer.items[:], older.items[older.len/2:older.len]))
	older.len /= 2
	k.top = newer
	work.chunks.push(older)
	wakeProcessor()
}
