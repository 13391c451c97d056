// The code that the kernel maps into each process (the vDSO), which saves system calls.

package runtime

import "unsafe"

// The addresses of its functions, or 0.
var vdsoClockGettime, vdsoGetrandom uintptr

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

// findVDSOFunctions looks them up in the ELF image at base. The image is linked at address zero
// and mapped whole, section headers included.
func findVDSOFunctions(base uintptr) {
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
			switch cString(byteAt(names + uintptr(symbol.name))) {
			case "__vdso_clock_gettime":
				vdsoClockGettime = base + symbol.value
			case "__vdso_getrandom":
				vdsoGetrandom = base + symbol.value
			}
		}
	}
}

// callVDSO calls a C function. It must run on the system stack.
func callVDSO(function, a, b, c, d, e uintptr) int

// A generator is the memory in which the kernel keeps one processor's random numbers.
type generator struct{ state, size uintptr }

// vgetrandom serves crypto/rand. It cannot be preempted, so it leaves long reads to the system call.
//
//go:linkname vgetrandom
func vgetrandom(buffer []byte, flags uint32) (n int, supported bool) {
	if vdsoGetrandom == 0 || len(buffer) > 16<<10 {
		return 0, false
	}
	systemstack(func() {
		own := &getg().m.p.generator
		if supported = own.state != 0 || own.open(); supported {
			address := uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))
			n = callVDSO(vdsoGetrandom, address, uintptr(len(buffer)), uintptr(flags), own.state, own.size)
		}
	})
	return n, supported
}

// open maps the state in the way that the kernel asks for, which wipes it on fork.
func (gen *generator) open() bool {
	var wanted struct {
		size, protection, flags uint32
		_                       [13]uint32
	}
	if callVDSO(vdsoGetrandom, 0, 0, 0, addressOf(&wanted), ^uintptr(0)) != 0 {
		return false
	}
	gen.size = uintptr(wanted.size)
	gen.state = uintptr(max(syscall6(sysMmap, 0, gen.size, uintptr(wanted.protection), uintptr(wanted.flags), ^uintptr(0), 0), 0))
	return gen.state != 0
}
