// Memory for the runtime's own records. It is outside the heap and never returned to the system.

package runtime

import "unsafe"

const (
	cacheLine     = 64
	metadataBlock = 256 << 10
)

var metadata struct {
	lock      mutex
	next, end uintptr
	mapped    uintptr
}

// allocateMetadata returns zeroed memory that starts a cache line.
func allocateMetadata(size uintptr) unsafe.Pointer {
	var addr uintptr
	systemstack(func() {
		size := alignUp(max(size, 1), cacheLine)
		metadata.lock.lock()
		if size > metadataBlock/4 {
			addr = mapMetadata(size)
		} else {
			if metadata.next+size > metadata.end {
				growMetadata()
			}
			addr = metadata.next
			metadata.next += size
		}
		metadata.lock.unlock()
		*wordAt(addr) = 0 // a page that is read before it is written takes two faults
	})
	return pointerTo(addr)
}

// growMetadata moves to huge pages once there is much, as marking visits span records at random.
func growMetadata() {
	if metadata.mapped < hugePageSize/2 || !wantsHugePages() || hugePages.resting.Load() > 0 {
		metadata.next = mapMetadata(metadataBlock)
		metadata.end = metadata.next + metadataBlock
		return
	}
	metadata.next = alignUp(mapMetadata(2*hugePageSize), hugePageSize)
	metadata.end = metadata.next + hugePageSize
	metadata.mapped -= hugePageSize // the rest is never touched
	syscall3(sysMadvise, metadata.next, hugePageSize, adviseHugePage)
}

func mapMetadata(size uintptr) uintptr {
	addr := mapMemory(0, size, 0)
	if addr == 0 {
		outOfMemory(size)
	}
	metadata.mapped += size
	return addr
}

func outOfMemory(size uintptr) {
	print("runtime: out of memory: cannot allocate ", size, "-byte block (", mappedHeapBytes(), " in use)\n")
	fatal("out of memory")
}

// A pool recycles records of one size. A free record's first word is overwritten, and the rest is
// left as it was. The caller provides the locking.
type pool struct{ free uintptr }

func (p *pool) get(size uintptr) unsafe.Pointer {
	record := p.free
	if record == 0 {
		return allocateMetadata(size)
	}
	p.free = *wordAt(record)
	*wordAt(record) = 0
	return pointerTo(record)
}

func (p *pool) put(record unsafe.Pointer) {
	*(*uintptr)(record) = p.free
	p.free = uintptr(record)
}

// A wordList is a growable array of words.
type wordList struct{ base, len, cap uintptr }

func (l *wordList) at(i uintptr) *uintptr { return wordAt(l.base + i*wordSize) }

func (l *wordList) push(word uintptr) {
	if l.len == l.cap {
		l.grow()
	}
	*l.at(l.len) = word
	l.len++
}

func (l *wordList) pop() uintptr {
	l.len--
	return *l.at(l.len)
}

func (l *wordList) grow() {
	l.cap = max(4*l.cap, 256)
	grown := allocateMetadata(l.cap * wordSize)
	memmove(grown, pointerTo(l.base), l.len*wordSize)
	storeRelease(&l.base, uintptr(grown)) // markers read the list of specials without its lock
}
