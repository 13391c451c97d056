// The order in which other threads see stores. amd64 keeps stores in order, so these cost nothing.
// They mark the places where another machine needs an instruction.

package runtime

// storeRelease stores value after all earlier reads and writes, for a thread that takes no lock.
//
//go:nosplit
func storeRelease[T any](slot *T, value T) { *slot = value }

// publishObject comes between setting up a new object and returning it. The program may store its
// address without synchronizing, and a marker that follows that must find its zeroes and its shape.
//
//go:nosplit
func publishObject() {}

// publishStores keeps all earlier stores ahead of all later ones.
//
//go:nosplit
func publishStores() {}
