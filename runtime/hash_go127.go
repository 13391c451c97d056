//go:build go1.27

// Hashing memory. From Go 1.27, maps hash integer and string keys themselves when they look one up,
// but ask the runtime when they grow. The two must agree, so these are the maps' own functions.

package runtime

import (
	"internal/runtime/maps"
	"unsafe"
)

// initMemoryHash needs the processor's features, and must run before any map is made.
func initMemoryHash() { maps.AlgInit() }

//go:linkname memhash
//go:nosplit
func memhash(p unsafe.Pointer, seed, size uintptr) uintptr { return maps.MemHash(p, seed, size) }

//go:linkname memhash32
//go:nosplit
func memhash32(p unsafe.Pointer, seed uintptr) uintptr { return maps.MemHash32(*(*uint32)(p), seed) }

//go:linkname memhash64
//go:nosplit
func memhash64(p unsafe.Pointer, seed uintptr) uintptr { return maps.MemHash64(*(*uint64)(p), seed) }
