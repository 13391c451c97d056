package runtime_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// useCgo returns the C compiler.
func useCgo(t *testing.T) string {
	compiler := "gcc"
	if runtime.GOARCH == "arm64" {
		compiler = "aarch64-linux-gnu-gcc"
	}
	if _, err := exec.LookPath(compiler); err != nil {
		t.Skip(err)
	}
	t.Setenv("CGO_ENABLED", "1")
	t.Setenv("CC", compiler)
	return compiler
}

func TestLibraryForC(t *testing.T) {
	compiler := useCgo(t)
	archive, host := build(t, "library", "-buildmode=c-archive"), filepath.Join(t.TempDir(), "host")
	run(t, compiler, "-o", host, "testdata/host.c", archive, "-lpthread")
	if got, want := run(t, host, "word"), "argument 4, recovered 1, signal 1, handled 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	output, err := exec.Command(host, "word", "crash").CombinedOutput()
	if !strings.HasPrefix(fmt.Sprint(err), "signal: bus error") || !strings.Contains(string(output), "main.sendsFault") {
		t.Errorf("a fatal signal ended in %v, after:\n%s", err, output)
	}
}

func TestCgo(t *testing.T) {
	useCgo(t)
	program := build(t, "withc")

	for check, wanted := range map[string][]string{
		"fault":         {"SIGSEGV", "signal arrived during cgo execution", "main._Cfunc_fault", "exit status 2"},
		"foreign-fault": {"signal: segmentation fault"},
		"foreign-exit":  {"runtime.Goexit called in a thread that was not created by the Go runtime"},
		"traced-fault":  {"[syscall]:\ninlined\n"},
		"relayed-term":  {"signal: terminated"},
		"relayed-fault": {"signal: segmentation fault"},
		"relayed-abort": {"panic: end", "signal: aborted"},
	} {
		output, err := exec.Command(program, check).CombinedOutput()
		for _, want := range wanted {
			if got := fmt.Sprint(string(output), err); !strings.Contains(got, want) {
				t.Errorf("%s: no %q in:\n%s", check, want, got)
			}
		}
	}

	t.Setenv("HANDLE_FAULTS", "1")
	t.Setenv("GODEBUG", "gcverify=1")
	for _, processors := range []string{"1", "4"} {
		t.Setenv("GOMAXPROCS", processors)
		for _, check := range []string{
			"calls", "nesting", "panics", "threads", "crowd", "quitters", "pointers", "signals", "traceback",
		} {
			run(t, program, check)
		}
	}
}
