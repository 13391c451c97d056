//go:build go1.27

// From Go 1.27, internal/runtime/maps hashes integer and string keys itself. Ours must agree with
// it, so it is told to use its portable hash, which has the form of finishHash, with the same keys.

package runtime

import (
	"internal/runtime/maps"
	"unsafe"
)

// initHashKeys must run before any map is made.
func initHashKeys() {
	// The package takes its keys from bootstrapRand and shows them to nobody.
	before := seedSource.state
	maps.AlgInit()
	maps.UseAeshash = false
	after := seedSource.state
	seedSource.state = before
	drawHashKeys()
	seedSource.state = after

	const medium = "long enough for each step of hashMedium"
	text, size := bytesOf(medium), uintptr(len(medium))
	if maps.MemHash64(1, 2) != key64(1).hash(2) || maps.MemHash(text, 2, size) != memhash(text, 2, size) {
		throw("the runtime and internal/runtime/maps hash differently")
	}
}

// hashLong hashes more than maxMediumBytes.
func hashLong(p unsafe.Pointer, seed, size uintptr) uintptr { return maps.MemHash(p, seed, size) }

func hashEmpty(seed uintptr) uintptr { return maps.MemHash(nil, seed, 0) }
