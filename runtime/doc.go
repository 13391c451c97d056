// Package runtime is the part of tuco that runs inside every program: start-up, the scheduler,
// the allocator and collector, panics, and the hooks that the standard library links to.
//
// It exports the same API as Go's own runtime. docs/runtime.md explains the design, and start.go
// is the place to begin reading.
//
// Four rules hold throughout:
//   - A goroutine stops only in the stack check of a function that is not go:nosplit, and never
//     while its thread is pinned. Signals do not preempt this package.
//   - Code that takes the page, stack or metadata locks runs on the system stack, because growing
//     a goroutine's stack takes them too.
//   - A thread without a processor must not allocate or write a heap pointer.
//   - A store that publishes earlier ones is atomic, under a lock, or named in sched_order.go.
package runtime

import (
	"internal/goarch"
	"internal/goos"
)

const (
	// Compiler names the ABI and build tags that the program was built for.
	Compiler = "gc"
	// GOOS is the operating system that the program runs on.
	GOOS string = goos.GOOS
	// GOARCH is the architecture that the program runs on.
	GOARCH string = goarch.GOARCH
)

// The linker fills these in.
var buildVersion, modinfo, defaultGOROOT string

// Version returns the Go release that the program was built from.
func Version() string { return buildVersion }

// GOROOT returns the GOROOT environment variable, or else the tree that the program was built from.
//
// Deprecated: run "go env GOROOT" instead.
func GOROOT() string {
	if dir := getenv("GOROOT"); dir != "" {
		return dir
	}
	return defaultGOROOT
}
