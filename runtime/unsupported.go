// What only Go's runtime can do. Each refuses, and says how to get that runtime.

package runtime

import (
	"internal/profilerecord"
	"unsafe"
)

func needsGoRuntime(feature string) plainError {
	return plainError(feature + " needs Go's runtime: build with -runtime=go")
}

// StartTrace would start the execution tracer. It always returns an error.
func StartTrace() error { return needsGoRuntime("the execution tracer") }

// StopTrace does nothing, as no trace can be running.
func StopTrace() {}

// ReadTrace returns nil, as no trace can be running.
func ReadTrace() []byte { return nil }

// Package runtime/trace calls these whether or not it is tracing.

//go:linkname trace_userTaskCreate runtime/trace.userTaskCreate
func trace_userTaskCreate(id, parent uint64, kind string) {}

//go:linkname trace_userTaskEnd runtime/trace.userTaskEnd
func trace_userTaskEnd(id uint64) {}

//go:linkname trace_userRegion runtime/trace.userRegion
func trace_userRegion(id, mode uint64, name string) {}

//go:linkname trace_userLog runtime/trace.userLog
func trace_userLog(id uint64, category, message string) {}

//go:linkname trace_clockUnitsPerSecond runtime/trace.runtime_traceClockUnitsPerSecond
func trace_clockUnitsPerSecond() uint64 { return second }

//go:linkname traceClockNow
func traceClockNow() uint64 { return uint64(nanotime()) }

//go:linkname traceAdvance
func traceAdvance(stop bool) {}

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
