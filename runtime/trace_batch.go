// Turning a finished generation into the batches that a trace is made of. This runs on an ordinary
// goroutine, which gives names and lines to the stacks.

package runtime

import (
	"internal/stringslite"
	"internal/trace/tracev2"
	"unsafe"
)

type generation struct {
	number                uint32
	began                 traceClocks
	buffers               *traceBuffer
	samples               *traceSamples
	lastString, lastStack uint64

	out     chan<- []byte
	tables  [tracev2.NumEvents][]byte // batches being filled, by the event that starts them
	strings map[string]uint64
}

// take is called while no thread can write.
func (gen *generation) take() {
	gen.number, gen.began = tracer.generation, tracer.began
	gen.buffers, traceBuffers.first = traceBuffers.first, nil
	gen.lastString, gen.lastStack = traceBuffers.lastString.Swap(0), traceBuffers.lastStack.Swap(0)
}

func (gen *generation) send(out chan<- []byte) {
	gen.out, gen.strings = out, map[string]uint64{}
	began := gen.began
	gen.add(tracev2.EvSync, appendVarints(nil, uint64(tracev2.EvFrequency), second, uint64(tracev2.EvClockSnapshot), 0,
		uint64(began.monotonic), uint64(began.seconds), uint64(began.nanoseconds)))
	gen.flush(tracev2.EvSync)

	for gen.buffers != nil {
		b := gen.buffers
		gen.buffers = b.next
		switch b.kind {
		case holdsEvents:
			gen.sendBatch(b.thread, b.start, b.data[:b.len])
		case holdsStrings:
			gen.add(tracev2.EvStrings, b.data[:b.len])
		case holdsStacks:
			gen.addStacks(b)
		}
		traceBuffers.lock.lock()
		traceBuffers.spare.put(unsafe.Pointer(b))
		traceBuffers.lock.unlock()
	}

	gen.addSamples()
	gen.flush(tracev2.EvCPUSamples)
	gen.flush(tracev2.EvStacks)
	gen.flush(tracev2.EvStrings)
	out <- []byte{byte(tracev2.EvEndOfGeneration)}
}

func (gen *generation) sendBatch(thread uint64, start int64, data []byte) {
	batch := make([]byte, 0, 5*maxVarintSize+len(data))
	batch = appendVarints(batch, uint64(tracev2.EvEventBatch), uint64(gen.number), thread, uint64(start), uint64(len(data)))
	gen.out <- append(batch, data...)
}

// add puts whole entries in one of the tables.
func (gen *generation) add(table tracev2.EventType, entries []byte) {
	if len(gen.tables[table])+len(entries) > tracev2.MaxBatchSize {
		gen.flush(table)
	}
	if len(gen.tables[table]) == 0 {
		gen.tables[table] = append(gen.tables[table], byte(table))
	}
	gen.tables[table] = append(gen.tables[table], entries...)
}

func (gen *generation) flush(table tracev2.EventType) {
	if data := gen.tables[table]; len(data) > 0 {
		gen.sendBatch(noThread, gen.began.monotonic, data)
		gen.tables[table] = data[:0]
	}
}

func (gen *generation) stringID(s string) uint64 {
	s = clipTraceString(s)
	if gen.strings[s] == 0 {
		gen.lastString++
		gen.strings[s] = gen.lastString
		entry := appendVarints(nil, uint64(tracev2.EvString), gen.lastString, uint64(len(s)))
		gen.add(tracev2.EvStrings, append(entry, s...))
	}
	return gen.strings[s]
}

func (gen *generation) addStacks(b *traceBuffer) {
	cursor := addressOf(&b.data)
	next := func() (value uintptr) {
		value, cursor = readVarint(cursor)
		return value
	}
	for end := cursor + uintptr(b.len); cursor < end; {
		id := next()
		pcs := make([]uintptr, next())
		for i := range pcs {
			pcs[i] = next()
		}
		gen.addStack(uint64(id), withoutPlumbing(pcs))
	}
}

// withoutPlumbing drops the runtime's frames at both ends of a stack, but for the one that the
// program called, such as runtime.chansend1.
func withoutPlumbing(pcs []uintptr) []uintptr {
	name := func(i int) string { return callReturningTo(pcs[i]).name() }
	for len(pcs) > 1 && (name(len(pcs)-1) == "runtime.goexit" || name(len(pcs)-1) == "runtime.main") {
		pcs = pcs[:len(pcs)-1]
	}
	for len(pcs) > 1 && (isPlumbing(name(0)) || inPackage(name(0), "runtime.") && isRuntimeFrame(pcs[1])) {
		pcs = pcs[1:]
	}
	return pcs
}

// isPlumbing knows the functions that only pass a call on to the runtime, or to the tracer.
func isPlumbing(name string) bool {
	for _, prefix := range [...]string{
		"sync.runtime_", "internal/sync.", "internal/poll.runtime_", "internal/poll.(*pollDesc).",
		"runtime/trace.user", "runtime.entersyscall", "runtime.newproc", "runtime.asyncPreempt",
		"syscall.Syscall",
	} {
		if stringslite.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// isRuntimeFrame reports whether the frame at pc is this package's, under any name.
func isRuntimeFrame(pc uintptr) bool {
	name := callReturningTo(pc).name()
	return inPackage(name, "runtime.") || isPlumbing(name) || name == "time.Sleep"
}

func (gen *generation) addStack(id uint64, pcs []uintptr) {
	var frames []byte
	count := uint64(0)
	for _, pc := range pcs {
		if findFunc(pc) == nil {
			continue // a sample in the vDSO
		}
		c := callReturningTo(pc)
		file, line := c.fn.fileLine(c.pc)
		frames = appendVarints(frames, uint64(c.pc), gen.stringID(printableName(c.name())), gen.stringID(file), uint64(line))
		count++
	}
	gen.add(tracev2.EvStacks, append(appendVarints(nil, uint64(tracev2.EvStack), id, count), frames...))
}

func (gen *generation) addSamples() {
	for words := gen.samples.words[:gen.samples.len]; len(words) > 0; {
		header, stack := words[:sampleHeaderWords-1], words[sampleHeaderWords:][:words[sampleHeaderWords-1]]
		words = words[sampleHeaderWords+len(stack):]

		gen.lastStack++
		gen.addStack(gen.lastStack, unsafe.Slice((*uintptr)(unsafe.Pointer(&stack[0])), len(stack)))
		entry := appendVarints([]byte{byte(tracev2.EvCPUSample)}, header...)
		gen.add(tracev2.EvCPUSamples, appendVarints(entry, gen.lastStack))
	}
}
