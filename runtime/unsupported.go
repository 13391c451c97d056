// What only Go's runtime can do. Each refuses, and says how to get that runtime.

package runtime

import (
	"internal/profilerecord"
	"unsafe"
)

func needsGoRuntime(feature string) plainError {
	return plainError(feature + " needs Go's runtime: build with -runtime=go")
}

//go:linkname debug_WriteHeapDump runtime/debug.WriteHeapDump
func debug_WriteHeapDump(fd uintptr) { panic(needsGoRuntime("debug.WriteHeapDump")) }

//go:linkname pprof_goroutineLeakGC runtime/pprof.runtime_goroutineLeakGC
func pprof_goroutineLeakGC() { panic(needsGoRuntime("the goroutine leak profile")) }

//go:linkname pprof_goroutineLeakCount runtime/pprof.runtime_goroutineleakcount
func pprof_goroutineLeakCount() int { panic(needsGoRuntime("the goroutine leak profile")) }

//go:linkname pprof_goroutineLeakProfileWithLabels
func pprof_goroutineLeakProfileWithLabels([]profilerecord.StackRecord, []unsafe.Pointer) (int, bool) {
	panic(needsGoRuntime("the goroutine leak profile"))
}

// CPUProfile panics, as it does in Go's runtime.
//
// Deprecated: use package runtime/pprof.
func CPUProfile() []byte { panic("CPUProfile no longer available") }
