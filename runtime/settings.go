// The environment variables that the runtime reads, and its side of internal/godebug.

package runtime

import (
	"internal/bytealg"
	"internal/runtime/atomic"
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

// debug holds the GODEBUG settings that the runtime obeys. docs/runtime.md lists them.
var debug struct {
	// These follow changes to the environment.
	panicnil, asynctimerchan, tracebacklabels int32

	asyncpreemptoff, containermaxprocs, updatemaxprocs, disablethp int32
	gctrace, gcverify, gcstress, preemptstress, gcshrinkstackoff   int32
	schedtrace, inittrace, tracebackancestors                      int32
	clobberfree, dataindependenttiming                             int32
}

// godebugDefault is set by the linker from go.mod and //go:debug lines.
var godebugDefault string

// cString returns the NUL-terminated string at p without copying it.
func cString(p *byte) string {
	const ones = 0x0101010101010101
	// An aligned word lies in one page. The bytes before the string are made to look nonzero.
	start := addressOf(p)
	at := start &^ (wordSize - 1)
	for word := *wordAt(at) | (1<<(8*(start-at)) - 1); ; word = *wordAt(at) {
		if zeros := (word - ones) &^ word & (ones << 7); zeros != 0 {
			return unsafe.String(p, at+lowestBit(zeros)/8-start)
		}
		at += wordSize
	}
}

// getenv looks in the environment that the process started with.
func getenv(key string) string {
	for _, entry := range envp {
		if *entry != key[0] {
			continue
		}
		if name, value, _ := stringslite.Cut(cString(entry), "="); name == key {
			return value
		}
	}
	return ""
}

// parseCount parses a decimal number that is not negative.
func parseCount(s string) (int64, bool) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n < 0 {
		return 0, false
	}
	return n, true
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// eachSetting visits the program's default settings, and then those of GODEBUG.
func eachSetting(godebug string, visit func(name, value string)) {
	for _, list := range [...]string{godebugDefault, godebug} {
		for list != "" {
			var field string
			field, list, _ = stringslite.Cut(list, ",")
			if name, value, found := stringslite.Cut(field, "="); found {
				visit(name, value)
			}
		}
	}
}

// setting returns the last number that is given to name, or else value.
func setting(godebug, name string, value int32) int32 {
	eachSetting(godebug, func(key, text string) {
		if key != name {
			return
		}
		if n, ok := parseCount(text); ok {
			value = int32(min(n, 1<<31-1))
		}
	})
	return value
}

func readSettings() {
	godebug := getenv("GODEBUG")
	readLiveSettings(godebug)
	debug.asyncpreemptoff = setting(godebug, "asyncpreemptoff", 0)
	debug.containermaxprocs = setting(godebug, "containermaxprocs", 1)
	debug.updatemaxprocs = setting(godebug, "updatemaxprocs", 1)
	debug.disablethp = setting(godebug, "disablethp", 0)
	debug.gctrace = setting(godebug, "gctrace", 0)
	debug.schedtrace = setting(godebug, "schedtrace", 0)
	debug.inittrace = setting(godebug, "inittrace", 0)
	debug.tracebackancestors = setting(godebug, "tracebackancestors", 0)
	debug.gcverify = setting(godebug, "gcverify", 0)
	debug.clobberfree = setting(godebug, "clobberfree", 0)
	debug.dataindependenttiming = setting(godebug, "dataindependenttiming", 0)
	debug.gcstress = setting(godebug, "gcstress", 0)
	debug.preemptstress = setting(godebug, "preemptstress", 0)
	debug.gcshrinkstackoff = setting(godebug, "gcshrinkstackoff", 0)
	if disableMemoryProfiling {
		MemProfileRate = 0
	}
	MemProfileRate = int(setting(godebug, "memprofilerate", int32(MemProfileRate)))

	if !privileged() {
		tracebackFloor = parseTraceback(getenv("GOTRACEBACK"))
	}
	if inLibrary() {
		tracebackFloor |= traceAbort // a C program does not expect a library to exit
	}
	tracebackMode = tracebackFloor
}

// privileged reports whether the program has rights that whoever started it lacks, as by
// set-user-id. It must then not show them its memory.
func privileged() bool { return auxValue(auxSecure) != 0 }

func readLiveSettings(godebug string) {
	debug.panicnil = setting(godebug, "panicnil", 0)
	debug.tracebacklabels = setting(godebug, "tracebacklabels", defaultTracebackLabels)
	if hasAsyncTimers {
		debug.asynctimerchan = setting(godebug, "asynctimerchan", 0)
	}
}

// parseByteCount parses GOMEMLIMIT's syntax, such as 512MiB.
func parseByteCount(s string) (int64, bool) {
	shift := 0
	if rest, ok := stringslite.CutSuffix(s, "iB"); ok && rest != "" {
		shift = 10 * (1 + bytealg.IndexByteString("KMGT", rest[len(rest)-1]))
		if shift == 0 {
			return 0, false
		}
		s = rest[:len(rest)-1]
	} else {
		s = stringslite.TrimSuffix(s, "B")
	}
	if n, ok := parseCount(s); ok && n <= maxInt64>>shift {
		return n << shift, true
	}
	return 0, false
}

var godebugHooks struct {
	update     func(defaults, env string)
	newCounter func(name string) func()
	current    atomic.Pointer[string] // GODEBUG, once the program has changed it
}

//go:linkname godebug_setUpdate internal/godebug.setUpdate
func godebug_setUpdate(update func(string, string)) {
	godebugHooks.update = update
	env := getenv("GODEBUG")
	if changed := godebugHooks.current.Load(); changed != nil {
		env = *changed
	}
	update(godebugDefault, env)
}

//go:linkname godebug_setNewIncNonDefault internal/godebug.setNewIncNonDefault
func godebug_setNewIncNonDefault(newCounter func(string) func()) {
	godebugHooks.newCounter = newCounter
}

// A countedSetting is one whose effects runtime/metrics reports.
type countedSetting string

const (
	containermaxprocs countedSetting = "containermaxprocs"
	panicnil          countedSetting = "panicnil"
	updatemaxprocs    countedSetting = "updatemaxprocs"
)

// IncNonDefault records that the setting changed the program's behaviour.
func (s countedSetting) IncNonDefault() {
	if newCounter := godebugHooks.newCounter; newCounter != nil {
		newCounter(string(s))()
	}
}

//go:linkname syscall_runtimeSetenv syscall.runtimeSetenv
func syscall_runtimeSetenv(key, value string) {
	changeCEnvironment(_cgo_setenv, key, value)
	noteVariable(key, value)
}

func noteVariable(key, value string) {
	if key != "GODEBUG" {
		return
	}
	saved := new(string)
	*saved = value
	godebugHooks.current.Store(saved)
	readLiveSettings(value)
	if update := godebugHooks.update; update != nil {
		update(godebugDefault, value)
	}
}

//go:linkname syscall_runtimeUnsetenv syscall.runtimeUnsetenv
func syscall_runtimeUnsetenv(key string) {
	changeCEnvironment(_cgo_unsetenv, key, "")
	noteVariable(key, "")
}

//go:linkname syscall_runtimeClearenv syscall.runtimeClearenv
func syscall_runtimeClearenv(map[string]int) {
	changeCEnvironment(_cgo_clearenv, "", "")
	noteVariable("GODEBUG", "")
}
