// The code that the kernel maps into each process (the vDSO), which saves system calls.

package runtime

import "unsafe"

// The addresses of its functions, or 0.
var vdsoClockGettime, vdsoGetrandom uintptr

type elfSegment struct {
	kind, _                     uint32
	offset, address, _, _, _, _ uintptr
}

type elfSymbol struct {
	name     uint32
	info, _  uint8
	section  uint16
	value, _ uintptr
}

// A vdsoImage is what the dynamic segment gives. Only that is sure to be mapped, and current.
type vdsoImage struct {
	bias uintptr // from linked addresses to real ones: gVisor and old kernels do not link at zero

	names, symbols, hash, gnuHash uintptr
	versions, definitions         uintptr // 0 if the symbols have no versions
}

// findVDSOFunctions looks them up in the ELF image at base, if there is one.
func findVDSOFunctions(base uintptr) {
	var image vdsoImage
	if base == 0 || !image.read(base) {
		return
	}

	const function = 2
	for i := range image.symbolCount() {
		symbol := (*elfSymbol)(pointerTo(image.symbols + i*unsafe.Sizeof(elfSymbol{})))
		if symbol.info%16 != function || symbol.section == 0 {
			continue
		}
		var found *uintptr
		switch image.name(symbol.name) {
		case vdsoPrefix + "clock_gettime":
			found = &vdsoClockGettime
		case vdsoPrefix + "getrandom":
			found = &vdsoGetrandom
		}
		if found != nil && image.hasVersion(i, vdsoVersion) {
			*found = image.bias + symbol.value
		}
	}
}

func uint16At(addr uintptr) uintptr { return uintptr(*(*uint16)(pointerTo(addr))) }
func uint32At(addr uintptr) uintptr { return uintptr(*(*uint32)(pointerTo(addr))) }

// read reports whether the image has symbols.
func (image *vdsoImage) read(base uintptr) bool {
	const segmentsOffset, segmentCount, loadable, dynamic = 0x20, 0x38, 1, 2
	first := (*elfSegment)(pointerTo(base + *wordAt(base + segmentsOffset)))
	entries, loaded := uintptr(0), false
	for _, segment := range unsafe.Slice(first, uint16At(base+segmentCount)) {
		if segment.kind == dynamic {
			entries = base + segment.offset
		} else if segment.kind == loadable && !loaded {
			image.bias, loaded = base+segment.offset-segment.address, true
		}
	}
	if entries == 0 || !loaded {
		return false
	}

	for ; *wordAt(entries) != 0; entries += 2 * wordSize {
		address := image.bias + *wordAt(entries + wordSize)
		switch *wordAt(entries) {
		case 4: // DT_HASH
			image.hash = address
		case 5: // DT_STRTAB
			image.names = address
		case 6: // DT_SYMTAB
			image.symbols = address
		case 0x6ffffef5: // DT_GNU_HASH
			image.gnuHash = address
		case 0x6ffffff0: // DT_VERSYM
			image.versions = address
		case 0x6ffffffc: // DT_VERDEF
			image.definitions = address
		}
	}
	return image.names != 0 && image.symbols != 0
}

func (image *vdsoImage) name(offset uint32) string {
	return cString(byteAt(image.names + uintptr(offset)))
}

// symbolCount asks whichever hash table there is, as nothing else says.
func (image *vdsoImage) symbolCount() uintptr {
	if image.hash != 0 {
		return uint32At(image.hash + 4)
	}
	if image.gnuHash == 0 {
		return 0
	}

	// Each bucket starts a chain of symbols. The last chain ends the table, at an odd hash.
	bucketCount, firstHashed := uint32At(image.gnuHash), uint32At(image.gnuHash+4)
	buckets := image.gnuHash + 16 + uint32At(image.gnuHash+8)*wordSize // after the Bloom filter
	last := uintptr(0)
	for i := range bucketCount {
		last = max(last, uint32At(buckets+4*i))
	}
	if last < firstHashed {
		return 0
	}
	for hashes := buckets + 4*bucketCount; uint32At(hashes+4*(last-firstHashed))%2 == 0; {
		last++
	}
	return last + 1
}

// hasVersion guards against a later function of the same name with another signature.
func (image *vdsoImage) hasVersion(symbol uintptr, version string) bool {
	if image.versions == 0 || image.definitions == 0 {
		return true
	}
	const indexOffset, nameOffset, nextOffset, indexMask = 4, 12, 16, 0x7fff
	index := uint16At(image.versions+2*symbol) & indexMask
	for definition := image.definitions; ; definition += uint32At(definition + nextOffset) {
		if uint16At(definition+indexOffset)&indexMask == index {
			return image.name(uint32(uint32At(definition+uint32At(definition+nameOffset)))) == version
		}
		if uint32At(definition+nextOffset) == 0 {
			return false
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
