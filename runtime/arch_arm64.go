// What is particular to arm64. Each machine's file declares the same functions and types.

package runtime

import (
	"internal/cpu"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

var (
	// Compiled code tests this before it uses an instruction that updates memory atomically.
	arm64HasATOMICS bool
	// clearsLines says that DC ZVA may be used, and clears 64 bytes.
	clearsLines bool
)

// detectFeatures needs the allocator, which until then uses only the baseline instructions.
func detectFeatures() {
	cpu.HWCap = uint(auxValue(auxCapabilities))
	cpu.Initialize(getenv("GODEBUG"))
	arm64HasATOMICS = cpu.ARM64.HasATOMICS

	const sizeAndProhibition, sixteenWords = 0x1f, 4
	clearsLines = readClearingRule()&sizeAndProhibition == sixteenWords
}

// Long memory has the portable hash.
const hasAES = false

func hashByAES(_ unsafe.Pointer, _, _ uintptr, _ *[16]uint64) uintptr { panic("unreachable") }

// readClearingRule returns DCZID_EL0.
func readClearingRule() uintptr

// A registers record holds what a signal interrupted. The collector scans it conservatively.
type registers struct {
	_       sys.NotInHeap
	general [31]uintptr
	flags   uintptr
	vectors [32][16]byte
}

// newSmall finds a run by a shift.
const runShift = 5

var _ [1 << runShift]byte = [unsafe.Sizeof(run{})]byte{}

// storeRelease stores value after all earlier reads and writes, for a thread that takes no lock.
//
//go:nosplit
//tuco:inline
func storeRelease[T plainValue](slot *T, value T) {
	switch to, from := unsafe.Pointer(slot), unsafe.Pointer(&value); unsafe.Sizeof(value) {
	case 1:
		atomic.Store8((*uint8)(to), *(*uint8)(from))
	case 4:
		atomic.Store((*uint32)(to), *(*uint32)(from))
	default:
		atomic.Store64((*uint64)(to), *(*uint64)(from))
	}
}

// publishStores keeps all earlier stores ahead of all later ones.
//
//go:nosplit
func publishStores() { publicationBarrier() }

// The compiler makes this one instruction.
func publicationBarrier()

// finishLoads keeps all earlier loads ahead of all later ones.
func finishLoads()

//go:linkname cputicks
//go:nosplit
func cputicks() int64 { return nanotime() }
