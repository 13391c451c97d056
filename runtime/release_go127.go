//go:build go1.27

// What is particular to Go 1.27. Each release's file declares the same names.

package runtime

import (
	"internal/abi"
	"internal/godebugs"
	"internal/profilerecord"
	"internal/runtime/atomic"
	"internal/runtime/pprof/label"
	_ "unsafe" // for go:linkname
)

const (
	hasAsyncTimers         = false
	hasGenericMethods      = true
	defaultTracebackLabels = 1
	panicNilPrefix         = "runtime error: "
)

// The linker lays the method tables end to end, and so the types that package reflect could make
// again. These bounds count from the start of all types.
type (
	typeRange  struct{ end uintptr }
	itabRange  struct{ start, size uintptr }
	linkTables struct{}
)

// linkedTypeOffsets is for modules such as reflect2. Package reflect no longer asks.
func linkedTypeOffsets() []int32 {
	types, _ := reflect_compiledTypelinks()
	offsets := make([]int32, len(types))
	for i, t := range types {
		offsets[i] = int32(addressOf(t) - firstmoduledata.types)
	}
	return offsets
}

// linkedTypes is made on first use. Goroutines that race make equal lists.
var linkedTypes atomic.Pointer[[]*_type]

//go:linkname reflect_compiledTypelinks reflect.compiledTypelinks
func reflect_compiledTypelinks() (own []*_type, ofPlugins [][]*_type) {
	if list := linkedTypes.Load(); list != nil {
		return *list, nil
	}

	md, list := &firstmoduledata, new([]*_type)
	// The first word is padding, since an offset of 0 means no type.
	for offset := uintptr(wordSize); offset < md.linkedTypes.end; {
		t := (*_type)(pointerTo(md.types + offset))
		*list = append(*list, t)
		offset = alignUp(offset+uintptr(t.DescriptorSize()), wordSize)
	}
	linkedTypes.Store(list)
	return *list, nil
}

func eachLinkedItab(visit func(*abi.ITab)) {
	md := &firstmoduledata
	for offset := uintptr(0); offset < md.linkedItabs.size; {
		tab := (*abi.ITab)(pointerTo(md.types + md.linkedItabs.start + offset))
		visit(tab)
		offset += uintptr(tab.Size())
	}
}

func setObjectSize(r *profilerecord.MemProfileRecord, size int64) { r.ObjectSize = size }

func allocatedBytes(r *profilerecord.MemProfileRecord) int64 { return r.AllocObjects * r.ObjectSize }

// endHeader closes the brackets around a goroutine's state.
func endHeader(labels []label.Label) {
	print("]")
	printLabels(" ", labels, printLabelText)
}

// printLabelText quotes all but the plainest text.
func printLabelText(text string) {
	for i := range len(text) {
		c := text[i]
		isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
		isDigit := '0' <= c && c <= '9'
		if !isLetter && !isDigit && c != '.' && c != '/' && c != '_' {
			print(quoted(text))
			return
		}
	}
	print(text)
}

// immuneExitStatus is that of a process which a fatal signal does not end. It is what a shell would
// have reported.
func immuneExitStatus(sig uint32) int32 { return 128 + int32(sig) }

// refuseRemovedSettings ends a program that asks for behaviour which Go no longer has.
func refuseRemovedSettings() {
	eachSetting(getenv("GODEBUG"), func(name, value string) {
		for _, removed := range godebugs.Removed {
			if removed.Name == name && removed.Old(value) {
				page := "https://go.dev/doc/godebug#go-1" + itoa(int64(removed.Removed))
				fatal(`removed GODEBUG "` + name + `" set to old value "` + value + `" in environment (` + page + `)`)
			}
		}
	})
}

//go:linkname fips_monoTime crypto/internal/fips140deps/time.monoTime
func fips_monoTime() int64 { return nanotime() }

func mapSlotSize(t *abi.MapType) uintptr { return t.KeyStride }
