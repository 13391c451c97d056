package runtime_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// build compiles one of the programs beside this file, with the toolchain that runs the test.
func build(t *testing.T, name string) string {
	program := filepath.Join(t.TempDir(), name)
	if output, err := exec.Command("go", "build", "-o", program, "./"+name).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return program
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
		{"quit", "", crashed, `(?s)SIGQUIT: quit\nPC=0x.*main\.signalSelf`},
		{"term", "", "signal: terminated", `$`},
		{"notify", "", "exit status 0", `terminated\n$`},
		{"trace", "", crashed, `panic: the execution tracer needs Go's runtime: build with -runtime=go\n`},
	} {
		command := exec.Command(program, c.ending)
		command.Env = append(os.Environ(), "GOTRACEBACK="+c.traceback)
		output, _ := command.CombinedOutput()
		if status := command.ProcessState.String(); status != c.status || !regexp.MustCompile("^"+c.output).Match(output) {
			t.Errorf("%s: got %s and\n%s\nwant %s and %#q", c.ending, status, output, c.status, c.output)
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
