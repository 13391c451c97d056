package runtime_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// build compiles one of the programs beside this file, with the toolchain that runs the test.
func build(t *testing.T, name string, flags ...string) string {
	program := filepath.Join(t.TempDir(), name)
	arguments := slices.Concat([]string{"build", "-o", program}, flags, []string{"./" + name})
	if output, err := exec.Command("go", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return program
}

// run returns what a program prints. It must succeed, and not hang.
func run(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	limited, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(limited, program, arguments...).CombinedOutput()
	if err != nil {
		t.Errorf("%s %v: %v\n%s", filepath.Base(program), arguments, err, output)
	}
	return string(output)
}

func isEmulated() bool { return os.Getenv("TUCO_EMULATOR_HOME") != "" }

// needKernel skips a test of something that scripts/emulate does not pass to the kernel.
func needKernel(t *testing.T, lack string) {
	if isEmulated() {
		t.Skip("the emulator", lack)
	}
}

func TestUnusualKernels(t *testing.T) {
	needKernel(t, "has neither ptrace nor seccomp")
	page := "page=" + strconv.Itoa(os.Getpagesize())
	usual, withoutVDSO := page+" vdso=true\n", page+" vdso=false\n"
	t.Setenv("GOTRACEBACK", "all")
	program := build(t, "kernel", "-ldflags=-checklinkname=0")
	for quirk, want := range map[string]string{
		"no-vdso":            withoutVDSO,
		"no-random":          usual,
		"privileged":         "exit status 2\n",
		"large-pages":        "page=65536 vdso=true\n",
		"vdso-linked-high":   usual,
		"vdso-sysv-hash":     usual,
		"vdso-gnu-hash":      usual,
		"vdso-no-versions":   usual,
		"vdso-no-sections":   usual,
		"vdso-no-symbols":    withoutVDSO,
		"vdso-other-version": withoutVDSO,
		"madvise-ignored":    usual,
		"madvise-refused":    usual,
		"no-affinity":        usual,
		"no-fcntl":           usual,
		"profile-by-thread":  usual,
		"profile-by-process": usual,
		"only-gos-calls":     usual,
	} {
		if quirk == "vdso-gnu-hash" && runtime.GOARCH == "arm64" {
			continue // its vDSO may have only the other table
		}
		if got := run(t, program, quirk); got != want {
			t.Errorf("%s: got %q, want %q", quirk, got, want)
		}
	}
}

func TestEveryLoopCanBePreempted(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2")
	program := build(t, "preempt")
	t.Setenv("GODEBUG", "clobberfree=1")
	run(t, program)
}

func TestEndings(t *testing.T) {
	const (
		crashed = "exit status 2"
		frame   = `.+\(.*\)\n\t.+:\d+.*\n`
		running = `\ngoroutine 1 \[running\]:\n`
	)
	program := build(t, "endings")
	for _, c := range []struct{ ending, traceback, status, output string }{
		{"string", "", crashed, `panic: two\n\tlines\n` + running + `main\.init\.func\d+\(\)\n\t.+main\.go:\d+ \+0x\w+\nmain\.main\(\)\n`},
		{"string", "none", crashed, `panic: two\n\tlines\n$`},
		{"error", "", crashed, `panic: boom\n`},
		{"defined", "", crashed, `panic: main\.count\(3\)\n`},
		{"struct", "", crashed, `panic: \(main\.pair\) 0x\w+\n`},
		{"nil", "", crashed, `panic: runtime error: invalid memory address or nil pointer dereference\n` +
			`\[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x\w+\]\n` + running + `main\.`},
		{"index", "", crashed, `panic: runtime error: index out of range \[5\] with length 2\n`},
		{"divide", "", crashed, `panic: runtime error: integer divide by zero\n`},
		{"deep", "", crashed, `panic: deep\n` + running + `(` + frame + `){50}\.\.\.103 frames elided\.\.\.\n(` + frame + `){50}$`},
		{"nested", "", crashed, `panic: first \[recovered, repanicked\]\n\tpanic: second\n`},
		{"goroutine", "all", crashed, `(?s)panic: elsewhere\n.*created by main\.\S+ in goroutine 1\n.*goroutine 1 \[`},
		{"deadlock", "", crashed, `fatal error: all goroutines are asleep - deadlock!\n\ngoroutine 1 \[chan receive\]:\nmain\.`},
		{"goexit", "", crashed, `fatal error: no goroutines \(main called runtime\.Goexit\) - deadlock!\n`},
		{"overflow", "", crashed, `runtime: goroutine stack exceeds 1048576-byte limit\n.*\nfatal error: stack overflow\n`},
		{"unlock", "", crashed, `fatal error: sync: unlock of unlocked mutex\n`},
		{"map-writes", "", crashed, `fatal error: concurrent map writes\n`},
		{"map-read", "", crashed, `fatal error: concurrent map read and map write\n`},
		{"map-range", "", crashed, `fatal error: concurrent map iteration and map write\n`},
		{"quit", "", crashed, `(?s)SIGQUIT: quit\nPC=0x.*main\.signalSelf`},
		{"term", "", "signal: terminated", `$`},
		{"notify", "", "exit status 0", `terminated\n$`},
	} {
		command := exec.Command(program, c.ending)
		command.Env = append(os.Environ(), "GOTRACEBACK="+c.traceback)
		output, _ := command.CombinedOutput()
		if status := command.ProcessState.String(); status != c.status || !regexp.MustCompile("^"+c.output).Match(output) {
			t.Errorf("%s: got %s and\n%s\nwant %s and %#q", c.ending, status, output, c.status, c.output)
		}
	}
}

func TestDebugTraces(t *testing.T) {
	const (
		ms    = `\d+(\.\d+)?`
		place = `\n\t.+main\.go:\d+ \+0x\w+\n`
	)
	program := build(t, "endings")
	for _, c := range []struct{ setting, ending, output string }{
		{"gctrace=1", "collect", `^gc 1 @\d+\.\d{3}s \d+%: #\+#\+# ms clock, #\+#/#/#\+# ms cpu, \d+->\d+->\d+ MB, ` +
			`4 MB goal, 0 MB stacks, 0 MB globals, \d+ P \(forced\)\n$`},
		{"schedtrace=1", "collect", `^SCHED \d+ms: gomaxprocs=\d+ idleprocs=\d+ threads=\d+ spinningthreads=\d+ ` +
			`needspinning=0 idlethreads=\d+ runqueue=\d+ \[( \d+)+ \] schedticks=\[( \d+)+ \]\n`},
		{"inittrace=1", "collect", `\ninit os @# ms, # ms clock, [1-9]\d* bytes, [1-9]\d* allocs\n`},
		{"tracebackancestors=1", "grandchild", `\n\[originating from goroutine 2\]:\nmain\.\S+\(\.\.\.\)` + place +
			`created by main\.\S+` + place + `$`},
		{"tracebackancestors=5", "grandchild", `(?s)goroutine 2\]:.*\n\[originating from goroutine 1\]:\n.*main\.main\(\.\.\.\)` + place + `$`},
	} {
		t.Setenv("GODEBUG", c.setting)
		output, _ := exec.Command(program, c.ending).CombinedOutput()
		if !regexp.MustCompile(strings.ReplaceAll(c.output, "#", ms)).Match(output) {
			t.Errorf("%s: got\n%s\nwant %#q", c.setting, output, c.output)
		}
	}
}

// The stress program runs briefly here. scripts/runtime-stress runs it for long.
func TestStress(t *testing.T) {
	program := build(t, "stress")
	for _, settings := range [][]string{
		{"GOMAXPROCS=1", "GODEBUG=gcverify=1", "GOGC=1"},
		{"GOMAXPROCS=4", "GODEBUG=gcverify=1,gcstress=1,preemptstress=1"},
	} {
		command := exec.Command(program, "-time=500ms")
		command.Env = append(os.Environ(), settings...)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", settings, err, output)
		}
	}

	// The last thread goes to sleep while the monitor is waking another. That is not a deadlock.
	command := exec.Command(program, "-time=1s", "threads", "timers")
	command.Env = append(os.Environ(), "GOMAXPROCS=1", "GODEBUG=preemptstress=1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// Go's reader checks every change of state. The standard library's tests do the rest.
func TestTraceOfStressCanBeRead(t *testing.T) {
	program, file := build(t, "stress"), filepath.Join(t.TempDir(), "trace")
	reader := filepath.Join(t.TempDir(), "reader")
	run(t, "go", "build", "-o", reader, "cmd/trace")

	t.Setenv("GOMAXPROCS", "4")
	t.Setenv("GODEBUG", "traceadvanceperiod=20000000")
	run(t, program, "-time=300ms", "-trace", file)
	summary := run(t, reader, "-pprof=sched", file)
	if !strings.HasPrefix(summary, "\x1f\x8b") {
		t.Errorf("the reader made no profile of it: %.200q", summary)
	}

	// Go 1.26 prints a number as Value{Uint64(1)}.
	sweep := regexp.MustCompile(`"bytes swept"=\S*?\b(\d+)\S* "bytes reclaimed"=\S*?\b(\d+)`)
	total := 0
	for _, match := range sweep.FindAllStringSubmatch(run(t, reader, "-d=parsed", file), -1) {
		swept, _ := strconv.Atoi(match[1])
		reclaimed, _ := strconv.Atoi(match[2])
		if swept == 0 || reclaimed > swept {
			t.Fatalf("a sweep has %s", match[0])
		}
		total += reclaimed
	}
	if total == 0 {
		t.Error("no sweep in the trace reclaimed anything")
	}
}

func TestOnlyProgramsThatTraceCarryTheTracer(t *testing.T) {
	for name, want := range map[string]bool{"stress": true, "endings": false} {
		image, _ := os.ReadFile(build(t, name, "-ldflags=-s -w"))
		if got := bytes.Contains(image, []byte("runtime.recordHappening")); got != want {
			t.Errorf("%s has the tracer: %t", name, got)
		}
	}
}
