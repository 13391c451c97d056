// What is particular to amd64. Each machine's file declares the same functions and types.

package runtime

import (
	"internal/cpu"
	"internal/runtime/sys"
	"unsafe"
)

var (
	// Compiled code tests these before it uses an optional instruction.
	x86HasAVX, x86HasFMA, x86HasPOPCNT, x86HasSSE41 bool
	// arch_memory_amd64.s tests these, and vectorized loops the first.
	hasAVX2, hasFastStrings bool

	hasAES bool
)

// detectFeatures needs the allocator, which until then uses only the baseline instructions.
func detectFeatures() {
	cpu.Initialize(getenv("GODEBUG"))
	x86HasAVX, x86HasFMA = cpu.X86.HasAVX, cpu.X86.HasFMA
	x86HasPOPCNT, x86HasSSE41 = cpu.X86.HasPOPCNT, cpu.X86.HasSSE41
	// GODEBUG turns AVX off by itself, and preemption then keeps only half of each vector.
	hasAVX2, hasFastStrings = cpu.X86.HasAVX && cpu.X86.HasAVX2, cpu.X86.HasERMS
	hasAES = cpu.X86.HasAES
}

// hashByAES hashes at least 128 bytes, if hasAES is set.
//
//go:noescape
func hashByAES(p unsafe.Pointer, seed, size uintptr, keys *[16]uint64) uintptr

// A registers record holds what a signal interrupted. The collector scans it conservatively.
type registers struct {
	_       sys.NotInHeap
	general [15]uintptr // in the kernel's order
	flags   uintptr
	vectors [2688]byte // what XSAVE writes, up to AVX-512; it must start a cache line
}

// storeRelease stores value after all earlier reads and writes, for a thread that takes no lock.
//
//go:nosplit
func storeRelease[T plainValue](slot *T, value T) { *slot = value }

// publishStores keeps all earlier stores ahead of all later ones.
//
//go:nosplit
func publishStores() {}

// finishLoads keeps all earlier loads ahead of all later ones.
//
//go:nosplit
func finishLoads() {}

//go:linkname cputicks
func cputicks() int64
