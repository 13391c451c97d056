// The tables that the linker writes about the program: its segments, and for each function its
// name, frame sizes, lines and inlined calls. The layouts are Go's.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

const pclntabMagic = abi.CurrentPCLnTabMagic

type pcHeader struct{ magic abi.PCLnTabMagic }

// The linker fills moduledata by position. Fields that we do not use are left unnamed, and those
// that the Go release lacks have empty types (release_go*.go).
type moduledata struct {
	_           sys.NotInHeap
	pcHeader    *pcHeader
	funcnametab []byte
	cutab       []uint32
	filetab     []byte
	pctab       []byte
	pclntable   []byte
	ftab        []struct{ entry, record uint32 }
	findfunctab uintptr

	minpc, maxpc, text, etext    uintptr
	_, _, data, edata, bss, ebss uintptr
	_, _, covctrs, ecovctrs, end uintptr
	gcdata, gcbss                uintptr
	types                        uintptr
	linkedTypes                  typeRange
	etypes                       uintptr
	linkedItabs                  itabRange
	rodata, gofunc               uintptr
	_                            [4]uintptr
	links                        linkTables
	_                            [8]uintptr
	inittasks                    []*initTask
	_                            [10]uintptr

	// These stay nil. Delve looks for them, and for etext.
	typemap map[int32]*abi.Type
	next    *moduledata
}

var (
	firstmoduledata moduledata
	lastmoduledatap *moduledata
)

// A _func is followed by the offsets of its pc tables, and then those of its data.
type _func struct {
	_           sys.NotInHeap
	entryOff    uint32
	nameOff     int32
	args        int32
	deferreturn uint32 // the offset of its call to deferreturn, if it has one
	pcsp        uint32
	pcfile      uint32
	pcln        uint32
	npcdata     uint32
	cuOffset    uint32
	startLine   int32
	funcID      abi.FuncID
	flag        abi.FuncFlag
	_           uint8
	nfuncdata   uint8
}

// findFunc returns the function that pc is in, or nil.
func findFunc(pc uintptr) *_func {
	md := &firstmoduledata
	if pc < md.minpc || pc >= md.maxpc {
		return nil
	}
	// For each 4,096 bytes of code there is an index into ftab, and 16 small steps from it.
	type bucket struct {
		index uint32
		steps [16]uint8
	}
	offset := pc - md.minpc
	b := (*bucket)(pointerTo(md.findfunctab + offset/4096*unsafe.Sizeof(bucket{})))
	i := b.index + uint32(b.steps[offset/256%16])
	for uintptr(md.ftab[i+1].entry) <= pc-md.text {
		i++
	}
	return (*_func)(unsafe.Pointer(&md.pclntable[md.ftab[i].record]))
}

func (fn *_func) entry() uintptr { return firstmoduledata.text + uintptr(fn.entryOff) }

func funcName(offset int32) string { return cString(&firstmoduledata.funcnametab[offset]) }

func (fn *_func) name() string { return funcName(fn.nameOff) }

func (fn *_func) offsetAt(i uint32) uint32 {
	return *(*uint32)(unsafe.Add(unsafe.Pointer(fn), unsafe.Sizeof(*fn)+4*uintptr(i)))
}

// funcdata returns the address of one of the function's data, or 0.
func (fn *_func) funcdata(kind uint8) uintptr {
	if kind >= fn.nfuncdata {
		return 0
	}
	offset := fn.offsetAt(fn.npcdata + uint32(kind))
	if offset == ^uint32(0) {
		return 0
	}
	return firstmoduledata.gofunc + uintptr(offset)
}

func readVarint(addr uintptr) (value, next uintptr) {
	for shift := 0; ; shift += 7 {
		b := *byteAt(addr)
		addr++
		if value |= uintptr(b&127) << (shift & 63); b < 128 {
			return value, addr
		}
	}
}

// A pcTable reads a table of values by pc: pairs of varints, which give a change of value in
// zig-zag form and how much code has that value, in units of the shortest instruction.
type pcTable struct {
	cursor     uintptr
	start, end uintptr
	value      int32
}

func (fn *_func) table(offset uint32) pcTable {
	entry := fn.entry()
	return pcTable{addressOf(&firstmoduledata.pctab[offset]), entry, entry, -1}
}

// step moves to the next range, and reports whether there is one.
func (t *pcTable) step(first bool) bool {
	change, cursor := readVarint(t.cursor)
	if change == 0 && !first {
		return false
	}
	length, cursor := readVarint(cursor)
	t.value += int32(change>>1) ^ -int32(change&1)
	t.cursor, t.start, t.end = cursor, t.end, t.end+length*sys.PCQuantum
	return true
}

// valueAt returns a table's value at pc, or -1, and where that value starts.
func (fn *_func) valueAt(table uint32, pc uintptr) (value int32, start uintptr) {
	if table == 0 {
		return -1, 0
	}
	t := fn.table(table)
	for more := t.step(true); more; more = t.step(false) {
		if pc < t.end {
			return t.value, t.start
		}
	}
	return -1, 0
}

// A pcCache remembers values of one kind of table, since loggers ask about the same few calls again
// and again. An entry is an offset in the text, plus one, above its value. As one word it needs no lock.
type pcCache [256]atomic.Uint64

var fileCache, lineCache, inlineCache pcCache

// valueAt is fn.valueAt, for a pc that is in fn.
func (c *pcCache) valueAt(fn *_func, table uint32, pc uintptr) int32 {
	slot, key := &c[pc*0x9e3779b97f4a7c15>>56], uint64(pc-firstmoduledata.text+1)
	if entry := slot.Load(); entry>>32 == key {
		return int32(entry)
	}
	value, _ := fn.valueAt(table, pc)
	slot.StoreRelease(key<<32 | uint64(uint32(value)))
	return value
}

func (fn *_func) pcdataRange(kind uint32, pc uintptr) (value int32, start uintptr) {
	if kind >= fn.npcdata {
		return -1, 0
	}
	return fn.valueAt(fn.offsetAt(kind), pc)
}

func (fn *_func) pcdata(kind uint32, pc uintptr) int32 {
	value, _ := fn.pcdataRange(kind, pc)
	return value
}

func (fn *_func) maxFrameSize() uintptr {
	size, t := int32(0), fn.table(fn.pcsp)
	for more := t.step(true); more; more = t.step(false) {
		size = max(size, t.value)
	}
	return uintptr(size)
}

func (fn *_func) fileLine(pc uintptr) (file string, line int) {
	md := &firstmoduledata
	var index, number int32
	if findFunc(pc) == fn {
		index, number = fileCache.valueAt(fn, fn.pcfile, pc), lineCache.valueAt(fn, fn.pcln, pc)
	} else {
		index, _ = fn.valueAt(fn.pcfile, pc)
		number, _ = fn.valueAt(fn.pcln, pc)
	}
	if index < 0 || number < 0 || md.cutab[fn.cuOffset+uint32(index)] == ^uint32(0) {
		return "?", 0
	}
	return cString(&md.filetab[md.cutab[fn.cuOffset+uint32(index)]]), int(number)
}

type inlinedCall struct {
	funcID    abi.FuncID
	nameOff   int32
	parentPC  int32 // the offset of an instruction that has the position of the call
	startLine int32
}

// A call is a frame as the source has it: fn itself, or a function that was inlined into it.
type call struct {
	fn    *_func // nil after the outermost
	pc    uintptr
	index int32 // in fn's inline tree; negative for fn itself
}

func innermostCall(fn *_func, pc uintptr) call {
	if fn.funcdata(abi.FUNCDATA_InlTree) == 0 || fn.npcdata <= abi.PCDATA_InlTreeIndex {
		return call{fn, pc, -1}
	}
	return call{fn, pc, inlineCache.valueAt(fn, fn.offsetAt(abi.PCDATA_InlTreeIndex), pc)}
}

func (c call) inlined() bool { return c.index >= 0 }

func (c call) source() inlinedCall {
	if !c.inlined() {
		return inlinedCall{funcID: c.fn.funcID, nameOff: c.fn.nameOff, startLine: c.fn.startLine}
	}
	return *(*inlinedCall)(pointerTo(c.fn.funcdata(abi.FUNCDATA_InlTree) + uintptr(c.index)*unsafe.Sizeof(inlinedCall{})))
}

func (c call) name() string { return funcName(c.source().nameOff) }

// outer returns the call that c was inlined into.
func (c call) outer() call {
	if !c.inlined() {
		return call{}
	}
	return innermostCall(c.fn, c.fn.entry()+uintptr(c.source().parentPC))
}

// hidden reports whether c is a generated wrapper that stack traces leave out. They show one that
// panicked instead of calling the function that it wraps.
func (c call) hidden(callee abi.FuncID) bool {
	return c.source().funcID == abi.FuncIDWrapper &&
		callee != abi.FuncID_gopanic && callee != abi.FuncID_sigpanic && callee != abi.FuncID_panicwrap
}
