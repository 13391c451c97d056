// The execution tracer's buffers. Each thread writes its own, on its system stack, without a lock.
// Stacks and strings get numbers, which each thread remembers for the ones that it has met lately.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"internal/trace/tracev2"
	"unsafe"
)

const maxVarintSize = 10

// What a buffer holds.
const (
	holdsEvents  = iota
	holdsStrings // as the trace has them
	holdsStacks  // for each, a number, a length and the addresses, which have yet to get names
	bufferKinds
)

type traceBuffer struct {
	_      sys.NotInHeap
	next   *traceBuffer
	kind   int
	thread uint64
	start  int64
	len    int
	data   [tracev2.MaxBatchSize - cacheLine]byte
}

// traceBuffers lists those of the current generation, oldest first.
var traceBuffers struct {
	lock        mutex
	first, last *traceBuffer
	spare       pool

	lastString, lastStack atomic.Uint64
}

// A traceWriter is one thread's part of a generation.
type traceWriter struct {
	_          sys.NotInHeap
	generation uint32
	thread     uint64
	lastTime   int64
	buffers    [bufferKinds]*traceBuffer
	known      [512]struct{ hash, id uint64 }

	running    *g // as far as the trace has said
	stopsWorld bool

	swept, reclaimed uint64 // bytes, in the stretch of sweeping that is under way
}

func (mp *m) writer() *traceWriter {
	if mp.trace == nil {
		mp.trace = (*traceWriter)(allocateMetadata(unsafe.Sizeof(traceWriter{})))
	}
	w := mp.trace
	if w.generation != tracer.generation || w.thread != mp.procid {
		memclrNoHeapPointers(unsafe.Pointer(w), unsafe.Sizeof(*w))
		w.generation, w.thread = tracer.generation, mp.procid
	}
	return w
}

// room returns a buffer of the given kind that can take size more bytes.
func (w *traceWriter) room(kind, size int) *traceBuffer {
	b := w.buffers[kind]
	if b != nil && b.len+size <= len(b.data) {
		return b
	}

	list := &traceBuffers
	list.lock.lock()
	b = (*traceBuffer)(list.spare.get(unsafe.Sizeof(traceBuffer{})))
	b.kind, b.thread, b.len = kind, w.thread, 0
	if list.first == nil {
		list.first = b
	} else {
		list.last.next = b
	}
	list.last = b
	list.lock.unlock()

	if kind == holdsEvents {
		w.lastTime = max(nanotime(), w.lastTime)
		b.start = w.lastTime
	}
	w.buffers[kind] = b
	return b
}

func appendVarints(data []byte, values ...uint64) []byte {
	for _, value := range values {
		for ; value >= 128; value >>= 7 {
			data = append(data, byte(value)|128)
		}
		data = append(data, byte(value))
	}
	return data
}

// put writes numbers for which there is room.
func (b *traceBuffer) put(values ...uint64) { b.len = len(appendVarints(b.data[:b.len], values...)) }

func (w *traceWriter) event(kind tracev2.EventType, arguments ...uint64) {
	b := w.room(holdsEvents, (2+len(arguments))*maxVarintSize)
	now := max(nanotime(), w.lastTime+1)
	b.put(uint64(kind), uint64(now-w.lastTime))
	b.put(arguments...)
	w.lastTime = now
}

// number returns the number for a hash, and whether that is new. The hashes have 64 bits and a
// secret key, so equal ones are taken to mean equal contents.
func (w *traceWriter) number(hash uintptr, last *atomic.Uint64) (id uint64, fresh bool) {
	entry := &w.known[hash%uintptr(len(w.known))]
	if entry.id != 0 && entry.hash == uint64(hash) {
		return entry.id, false
	}
	entry.hash, entry.id = uint64(hash), last.Add(1)
	return entry.id, true
}

func clipTraceString(s string) string { return s[:min(len(s), tracev2.MaxEventTrailerDataSize)] }

func (w *traceWriter) stringID(s string) uint64 {
	s = clipTraceString(s)
	id, fresh := w.number(stringHash(s, holdsStrings), &traceBuffers.lastString)
	if fresh {
		b := w.room(holdsStrings, 3*maxVarintSize+len(s))
		b.put(uint64(tracev2.EvString), id, uint64(len(s)))
		b.len += copy(b.data[b.len:], s)
	}
	return id
}

func (w *traceWriter) stackID(pcs []uintptr) uint64 {
	if len(pcs) == 0 {
		return 0
	}
	hash := memhash(unsafe.Pointer(&pcs[0]), holdsStacks, uintptr(len(pcs))*wordSize)
	id, fresh := w.number(hash, &traceBuffers.lastStack)
	if fresh {
		b := w.room(holdsStacks, (2+len(pcs))*maxVarintSize)
		b.put(id, uint64(len(pcs)))
		for _, pc := range pcs {
			b.put(uint64(pc))
		}
	}
	return id
}

// stackOf returns the number of the stack of a goroutine that is not running, or that has called
// systemstack. gp may be nil.
func (w *traceWriter) stackOf(gp *g) uint64 {
	if gp == nil || gp.stack.lo == 0 {
		return 0
	}
	var f frame
	var pcs [tracev2.MaxFramesPerStack]uintptr
	f.startAt(gp)
	return w.stackID(pcs[:f.collect(0, pcs[:])])
}
