// What only Go's runtime can do. Each refuses, and says how to get that runtime.

package runtime

func needsGoRuntime(feature string) plainError {
	return plainError(feature + " needs Go's runtime: build with -runtime=go")
}

// CPUProfile panics, as it does in Go's runtime.
//
// Deprecated: use package runtime/pprof.
func CPUProfile() []byte { panic("CPUProfile no longer available") }
