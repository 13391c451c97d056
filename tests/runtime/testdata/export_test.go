// The private names that Go's black-box runtime tests mention, in terms of our runtime.
// scripts/runtime-blackbox adds this file to the package.

package runtime

import "internal/abi"

const (
	PtrSize              = wordSize
	TracebackInnerFrames = 50
	TracebackOuterFrames = 50

	CrashStackImplemented = false
	FramePointerEnabled   = false
)

var (
	Goid                        = currentGoid
	Nanotime                    = nanotime
	MemHash                     = memhash
	ParseByteCount              = parseByteCount
	BlockUntilEmptyCleanupQueue = awaitCleanups

	UseAeshash = new(bool)
	HashLoad   = float32(7) / 8
)

func Escape[T any](x T) T { return abi.Escape(x) }

func SetTracebackEnv(level string) {
	tracebackFloor = parseTraceback(level)
	tracebackMode = tracebackFloor
}

// Only tests that tests/exclusions/blackbox.tsv lists call these.
var (
	FPCallers                         func([]uintptr) int
	G0StackOverflow                   func()
	GostringW                         func([]uint16) string
	PanicForTesting                   func([]byte, int) byte
	ShrinkStackAndVerifyFramePointers func()
	TracebackSystemstack              func([]uintptr, int) int
)
