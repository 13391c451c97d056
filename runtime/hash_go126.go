//go:build !go1.27

// Hashing memory, in the manner of wyhash. Go 1.26's maps ask the runtime for every hash.

package runtime

import "unsafe"

func initMemoryHash() {}

//go:linkname memhash
func memhash(p unsafe.Pointer, seed, size uintptr) uintptr {
	var a, b uintptr
	switch {
	case size > 16:
		offset := uintptr(0)
		if size > 48 {
			second, third := seed, seed
			for ; size-offset > 48; offset += 48 {
				seed = fold(load64(p, offset)^hashKeys[1], load64(p, offset+8)^hashKeys[0]^seed)
				second = fold(load64(p, offset+16)^hashKeys[2], load64(p, offset+24)^hashKeys[0]^second)
				third = fold(load64(p, offset+32)^hashKeys[3], load64(p, offset+40)^hashKeys[0]^third)
			}
			seed ^= second ^ third
		}
		for ; size-offset > 16; offset += 16 {
			seed = fold(load64(p, offset)^hashKeys[1], load64(p, offset+8)^hashKeys[0]^seed)
		}
		a, b = load64(p, size-16), load64(p, size-8)
	case size >= 8:
		a, b = load64(p, 0), load64(p, size-8)
	case size >= 4:
		a, b = load32(p, 0), load32(p, size-4)
	case size > 0:
		bytes := (*[3]byte)(p)
		a = uintptr(bytes[0]) | uintptr(bytes[size/2])<<8 | uintptr(bytes[size-1])<<16
	}
	return finishHash(a, b, seed, size)
}

//go:linkname memhash32
func memhash32(p unsafe.Pointer, seed uintptr) uintptr {
	return finishHash(load32(p, 0), load32(p, 0), seed, 4)
}

//go:linkname memhash64
func memhash64(p unsafe.Pointer, seed uintptr) uintptr {
	return finishHash(load64(p, 0), load64(p, 0), seed, 8)
}
