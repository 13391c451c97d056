// The clocks, read through the code that the kernel maps into each process (the vDSO).

package runtime

import "unsafe"

var vdsoClockGettime uintptr

// Package syscall calls this if it is set. Left zero, it makes the system call.
//
//go:linkname vdsoGettimeofdaySym
var vdsoGettimeofdaySym uintptr

func readClock(clock uintptr) (sec, nsec int64)

//go:linkname nanotime
//go:nosplit
func nanotime() int64 {
	const monotonic = 1
	sec, nsec := readClock(monotonic)
	return sec*second + nsec
}

//go:linkname nanotime1
//go:nosplit
func nanotime1() int64 { return nanotime() }

//go:linkname walltime
func walltime() (sec int64, nsec int32) {
	const realtime = 0
	sec, ns := readClock(realtime)
	return sec, int32(ns)
}

//go:linkname time_now time.now
func time_now() (sec int64, nsec int32, mono int64) {
	sec, nsec = walltime()
	return sec, nsec, nanotime()
}

type elfSection struct {
	_, kind            uint32
	_, _, offset, size uintptr
	link, _            uint32
	_, _               uintptr
}

type elfSymbol struct {
	name, _  uint32
	value, _ uintptr
}

// findClock looks up clock_gettime in the ELF image at base. The image is linked at address zero
// and mapped whole, section headers included.
func findClock(base uintptr) {
	if base == 0 {
		return
	}
	const sectionsOffset, sectionCount, dynamicSymbols = 0x28, 0x3c, 11
	first := (*elfSection)(pointerTo(base + *wordAt(base + sectionsOffset)))
	sections := unsafe.Slice(first, *(*uint16)(pointerTo(base + sectionCount)))
	for i := range sections {
		table := &sections[i]
		if table.kind != dynamicSymbols {
			continue
		}
		names := base + sections[table.link].offset
		count := table.size / unsafe.Sizeof(elfSymbol{})
		for _, symbol := range unsafe.Slice((*elfSymbol)(pointerTo(base+table.offset)), count) {
			if cString(byteAt(names+uintptr(symbol.name))) == "__vdso_clock_gettime" {
				vdsoClockGettime = base + symbol.value
			}
		}
	}
}
