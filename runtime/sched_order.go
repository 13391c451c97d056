// The order in which other threads see reads and writes, where no lock or atomic operation gives it.
//
// Each machine's arch_*.go has storeRelease, publishStores and finishLoads. amd64 keeps stores in
// order, and loads, so there they cost nothing. An atomic load is as cheap as a load that only
// acquires, so there is no function for that. tests/runtime/litmus has a model of each protocol.

package runtime

// A plainValue needs no write barrier, so storeRelease may take it for a number.
type plainValue interface {
	bool | uint8 | uint32 | uint64 | uintptr | *g | *m | *span | *bucket
}

// publishReference stores a pointer or a slice after all earlier writes. Readers need no care, as
// no machine reads through an address before it has the address.
//
//go:nosplit
func publishReference[T any](slot *T, value T) {
	publishStores()
	*slot = value
}

// publishObject comes between setting up a new object and returning it. The program may store its
// address without synchronizing, and whoever follows that must find its zeroes and its shape.
//
//go:nosplit
func publishObject() { publishStores() }
