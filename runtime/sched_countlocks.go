//go:build countlocks

package runtime

import "internal/runtime/atomic"

// sharedLocks counts acquisitions of the locks that all processors share, which are those in global
// variables. tests/runtime/locks reads it.
var sharedLocks atomic.Uint64

//go:nosplit
func countLock(l *mutex) {
	if isStatic(addressOf(l)) {
		sharedLocks.Add(1)
	}
}
