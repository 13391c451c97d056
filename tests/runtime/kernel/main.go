// Kernel runs a copy of itself as if on an unusual kernel. The copy checks what the runtime gives
// it, and prints its page size and whether the runtime found the vDSO's clock.
//
//	kernel quirk
//
// It must be linked with -checklinkname=0.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"
	_ "unsafe" // for go:linkname
)

//go:linkname vdsoClock runtime.vdsoClockGettime
var vdsoClock uintptr

func main() {
	if len(os.Args) == 1 {
		if os.Getenv("GOTRACEBACK") == "none" {
			debug.SetTraceback("all")
			syscall.Kill(os.Getpid(), syscall.SIGQUIT) // a privileged program must print nothing
			time.Sleep(time.Minute)
		}
		if strings.HasPrefix(os.Getenv("QUIRK"), "profile") {
			checkProfile()
		}
		checkClocks()
		checkFreshMemory()
		fmt.Printf("page=%d vdso=%t\n", os.Getpagesize(), vdsoClock != 0)
		return
	}

	os.Setenv("QUIRK", os.Args[1])
	runtime.LockOSThread() // both tracing and filtering apply to one thread
	if edit := edits[os.Args[1]]; edit != nil {
		runEdited(edit)
	} else if rules := filters[os.Args[1]]; rules != nil {
		runFiltered(rules)
	} else {
		panic("no such quirk")
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func checkClocks() {
	start := time.Now()
	time.Sleep(2 * time.Millisecond)
	if time.Since(start) < 2*time.Millisecond || start.Year() < 2020 {
		panic("the clocks are wrong")
	}
	if rand.Text() == rand.Text() {
		panic("random bytes repeat")
	}
}

// checkFreshMemory returns memory to the system from between live objects, and takes it again.
func checkFreshMemory() {
	const size = 200 << 10
	buffers := make([][]byte, 100)
	for round := range 3 {
		for i := range buffers {
			if buffers[i] != nil {
				continue
			}
			buffers[i] = make([]byte, size)
			if slices.Max(buffers[i]) != 0 {
				panic("new memory is not zero")
			}
			copy(buffers[i], bytes.Repeat([]byte{1}, size))
		}

		for i := round % 2; i < len(buffers); i += 2 {
			buffers[i] = nil
		}
		debug.FreeOSMemory()
		for _, buffer := range buffers {
			if buffer != nil && slices.Min(buffer) != 1 {
				panic("live memory was erased")
			}
		}
	}
}

// checkProfile wants samples while threads come and go.
func checkProfile() {
	var profile bytes.Buffer
	check(pprof.StartCPUProfile(&profile))
	occupied, done := make(chan bool), make(chan bool)
	for range 10 {
		go func() {
			runtime.LockOSThread()
			occupied <- true
			<-done
		}()
		<-occupied
	}
	burn()
	close(done)
	pprof.StopCPUProfile()

	reader, err := gzip.NewReader(&profile)
	check(err)
	if data, _ := io.ReadAll(reader); !bytes.Contains(data, []byte("main.burn")) {
		panic("the profile has no sample of the busy function")
	}
}

func burn() {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano())
	}
	for end := used() + 200*time.Millisecond; used() < end; {
		for range 1 << 20 {
		}
	}
}
