//go:build !go1.27

// What is particular to Go 1.26. Each release's file declares the same names.

package runtime

import (
	"internal/abi"
	"internal/profilerecord"
	"internal/runtime/pprof/label"
)

const (
	hasAsyncTimers         = true // GODEBUG=asynctimerchan
	hasGenericMethods      = false
	defaultTracebackLabels = 0
	panicNilPrefix         = ""
)

// The linker lists the method tables, and the types that package reflect could make again.
type (
	typeRange  struct{}
	itabRange  struct{}
	linkTables struct {
		types []int32
		itabs []*abi.ITab
	}
)

func linkedTypeOffsets() []int32 { return firstmoduledata.links.types }

func eachLinkedItab(visit func(*abi.ITab)) {
	for _, tab := range firstmoduledata.links.itabs {
		visit(tab)
	}
}

func setObjectSize(r *profilerecord.MemProfileRecord, size int64) {
	r.AllocBytes = r.AllocObjects * size
	r.FreeBytes = r.FreeObjects * size
}

func allocatedBytes(r *profilerecord.MemProfileRecord) int64 { return r.AllocBytes }

// endHeader closes the brackets around a goroutine's state.
func endHeader(labels []label.Label) {
	printLabels(" labels:", labels, func(text string) { print(quoted(text)) })
	print("]")
}

// immuneExitStatus is that of a process which a fatal signal does not end.
func immuneExitStatus(uint32) int32 { return 2 }

// Settings that no longer exist are ignored.
func refuseRemovedSettings() {}

func mapSlotSize(t *abi.MapType) uintptr { return t.SlotSize }
