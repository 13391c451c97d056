//go:build !go1.27

// Go 1.26's maps ask the runtime for every hash, so long memory is hashed here, as in wyhash.

package runtime

import "unsafe"

func initHashKeys() {
	drawHashKeys()
	for i := range aesKeys {
		aesKeys[i] = bootstrapRand()
	}
}

// hashLong hashes more than maxMediumBytes.
func hashLong(p unsafe.Pointer, seed, size uintptr) uintptr {
	if size >= minAESBytes && hasAES {
		return hashByAES(p, seed, size, &aesKeys)
	}

	// Three products at a time do not wait for each other.
	left, second, third := size, seed, seed
	for ; left > 48; left -= 48 {
		words := (*[6]uintptr)(p)
		seed = fold(words[0]^hashKeys[1], words[1]^hashKeys[0]^seed)
		second = fold(words[2]^hashKeys[2], words[3]^hashKeys[0]^second)
		third = fold(words[4]^hashKeys[3], words[5]^hashKeys[0]^third)
		p = unsafe.Add(p, 48)
	}
	seed ^= second ^ third

	if left > 16 {
		seed = absorb(p, 0, seed)
	}
	if left > 32 {
		seed = absorb(p, 16, seed)
	}
	return finishHash(load64(p, left-16), load64(p, left-8), seed, size)
}

// Below this size, starting and ending the lanes of hashByAES costs more than it saves.
const minAESBytes = 128

var aesKeys [16]uint64

func hashEmpty(seed uintptr) uintptr { return finishHash(0, 0, seed, 0) }
