// Small hooks for the rest of the standard library.

package runtime

import (
	"internal/coverage/rtcov"
	"unsafe"
)

//go:linkname sync_fatal sync.fatal
func sync_fatal(message string) { fatal(message) }

//go:linkname sync_throw sync.throw
func sync_throw(message string) { throw(message) }

//go:linkname mutex_fatal internal/sync.fatal
func mutex_fatal(message string) { fatal(message) }

//go:linkname mutex_throw internal/sync.throw
func mutex_throw(message string) { throw(message) }

//go:linkname rand_fatal crypto/rand.fatal
func rand_fatal(message string) { fatal(message) }

//go:linkname sysrand_fatal crypto/internal/sysrand.fatal
func sysrand_fatal(message string) { fatal(message) }

//go:linkname fips_fatal crypto/internal/fips140.fatal
func fips_fatal(message string) { fatal(message) }

//go:linkname fips_getIndicator crypto/internal/fips140.getIndicator
func fips_getIndicator() uint8 { return getg().fipsState }

//go:linkname fips_setIndicator crypto/internal/fips140.setIndicator
func fips_setIndicator(state uint8) { getg().fipsState = state }

//go:linkname fips_isBypassed crypto/fips140.isBypassed
func fips_isBypassed() bool { return getg().fipsBypass }

//go:linkname fips_setBypass crypto/fips140.setBypass
func fips_setBypass() { getg().fipsBypass = true }

//go:linkname fips_unsetBypass crypto/fips140.unsetBypass
func fips_unsetBypass() { getg().fipsBypass = false }

//go:linkname boring_runtime_arg0 crypto/internal/boring.runtime_arg0
func boring_runtime_arg0() string { return gostring(argv[0]) }

//go:linkname debug_modinfo runtime/debug.modinfo
func debug_modinfo() string { return modinfo } // ReadBuildInfo removes the markers around it

//go:linkname debug_setMaxStack runtime/debug.setMaxStack
func debug_setMaxStack(size int) (previous int) {
	previous, maxStackSize = int(maxStackSize), uintptr(size)
	return previous
}

//go:linkname debug_setPanicOnFault runtime/debug.setPanicOnFault
func debug_setPanicOnFault(enabled bool) (previous bool) {
	gp := getg()
	previous, gp.paniconfault = gp.paniconfault, enabled
	return previous
}

//go:linkname debug_setMaxThreads runtime/debug.setMaxThreads
func debug_setMaxThreads(limit int) (previous int) {
	threads.lock.lock()
	previous, threads.limit = int(threads.limit), int32(min(limit, 1<<31-1))
	checkThreadLimit()
	threads.lock.unlock()
	return previous
}

func addCovMeta(p unsafe.Pointer, size uint32, hash [16]byte, pkg string, id int, mode, granularity uint8) uint32 {
	slot := rtcov.AddMeta(p, size, hash, pkg, id, mode, granularity)
	if slot == 0 {
		fatal("two covered packages have the same id")
	}
	return slot
}

//go:linkname coverage_getCovCounterList internal/coverage/cfile.getCovCounterList
func coverage_getCovCounterList() []rtcov.CovCounterBlob {
	md := &firstmoduledata
	if md.covctrs == md.ecovctrs {
		return nil
	}
	return []rtcov.CovCounterBlob{{Counters: (*uint32)(pointerTo(md.covctrs)), Len: uint64(md.ecovctrs-md.covctrs) / 4}}
}

// go4.org/unsafe/assume-no-moving-gc asks this.
//
//go:linkname heapObjectsCanMove
func heapObjectsCanMove() bool { return false }
