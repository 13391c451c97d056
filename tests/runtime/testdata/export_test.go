// The private names that Go's black-box runtime tests mention, in terms of our runtime.
// "scripts/suite blackbox" adds this file to the package.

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
	MallocGC                    = mallocgc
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

func FuncNamePiecesForPrint(name string) (start, first, middle, second, end string) {
	start, middle, found := cutTypeArguments(name)
	if found {
		first = "[...]"
	}
	if middle, end, found = cutTypeArguments(middle); found {
		second = "[...]"
	}
	return start, first, middle, second, end
}

// Only tests that tests/exclusions/blackbox.tsv lists, or that skip themselves, call these.
var (
	FPCallers                         func([]uintptr) int
	G0StackOverflow                   func()
	GostringW                         func([]uint16) string
	PanicForTesting                   func([]byte, int) byte
	ShrinkStackAndVerifyFramePointers func()
	StackPoisonCopy                   func() interface{ Restore() }
	TracebackSystemstack              func([]uintptr, int) int
)
