//go:build !go1.27

// Go 1.26's maps ask the runtime for every hash, so long memory is hashed here, as in wyhash.

package runtime

import "unsafe"

func initHashKeys() { drawHashKeys() }

// hashLong hashes more than maxShortBytes.
func hashLong(p unsafe.Pointer, seed, size uintptr) uintptr {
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
	return finishHash(load64(p, size-16), load64(p, size-8), seed, size)
}

func hashEmpty(seed uintptr) uintptr { return finishHash(0, 0, seed, 0) }
