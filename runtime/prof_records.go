// The exported readers of the profiles. Each returns the number of records, and fills the slice
// and returns true only if they all fit. Package runtime/pprof is the usual way to get them.

package runtime

import "internal/profilerecord"

// A StackRecord is the start of one stack.
type StackRecord struct {
	Stack0 [32]uintptr // ends at the first 0
}

// A MemProfileRecord counts the objects allocated at one stack.
type MemProfileRecord struct {
	AllocBytes, FreeBytes     int64
	AllocObjects, FreeObjects int64
	Stack0                    [32]uintptr // ends at the first 0
}

// A BlockProfileRecord counts the waits at one stack.
type BlockProfileRecord struct {
	Count  int64
	Cycles int64
	StackRecord
}

func untilZero(pcs *[32]uintptr) []uintptr {
	n := 0
	for n < len(pcs) && pcs[n] != 0 {
		n++
	}
	return pcs[:n]
}

// Stack returns the used part of r.Stack0.
func (r *StackRecord) Stack() []uintptr { return untilZero(&r.Stack0) }

// Stack returns the used part of r.Stack0.
func (r *MemProfileRecord) Stack() []uintptr { return untilZero(&r.Stack0) }

// InUseBytes returns the bytes allocated and not yet freed.
func (r *MemProfileRecord) InUseBytes() int64 { return r.AllocBytes - r.FreeBytes }

// InUseObjects returns the objects allocated and not yet freed.
func (r *MemProfileRecord) InUseObjects() int64 { return r.AllocObjects - r.FreeObjects }

func truncated(pcs []uintptr) (r StackRecord) {
	copy(r.Stack0[:], pcs)
	return r
}

func exportStack(r profilerecord.StackRecord) StackRecord { return truncated(r.Stack) }

func exportDelay(r profilerecord.BlockProfileRecord) BlockProfileRecord {
	return BlockProfileRecord{r.Count, r.Cycles, truncated(r.Stack)}
}

func exportHeap(r profilerecord.MemProfileRecord) MemProfileRecord {
	allocated := allocatedBytes(&r)
	return MemProfileRecord{allocated, allocated - r.InUseBytes(), r.AllocObjects, r.FreeObjects, truncated(r.Stack).Stack0}
}

// MemProfile reads the heap profile as of the last collection. It includes stacks whose objects
// have all been freed only if inuseZero is set.
func MemProfile(p []MemProfileRecord, inuseZero bool) (n int, ok bool) {
	return deliver(p, memProfileInternal(inuseZero), exportHeap)
}

// BlockProfile reads the profile that SetBlockProfileRate starts.
func BlockProfile(p []BlockProfileRecord) (n int, ok bool) {
	return deliver(p, delayRecords(blockProfile), exportDelay)
}

// MutexProfile reads the profile that SetMutexProfileFraction starts.
func MutexProfile(p []BlockProfileRecord) (n int, ok bool) {
	return deliver(p, delayRecords(mutexProfile), exportDelay)
}

// ThreadCreateProfile gives an empty record for each thread.
func ThreadCreateProfile(p []StackRecord) (n int, ok bool) {
	return deliver(p, make([]profilerecord.StackRecord, threads.count), exportStack)
}

// GoroutineProfile gives the stack of each goroutine.
func GoroutineProfile(p []StackRecord) (n int, ok bool) {
	if n := NumGoroutine(); n > len(p) {
		return n, false
	}
	records, _ := goroutineRecords(isProgramGoroutine)
	return deliver(p, records, exportStack)
}
