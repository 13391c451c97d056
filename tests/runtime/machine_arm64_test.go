package runtime_test

import (
	"os"
	"os/exec"
	"testing"
)

// These tests choose the machine through the emulator's variables.
func needEmulator(t *testing.T) {
	if !isEmulated() {
		t.Skip("it needs scripts/emulate")
	}
}

// A Cortex-A72 has no atomic instructions. Unlike the default processor, it clears lines of 64 bytes.
func TestOldProcessor(t *testing.T) {
	needEmulator(t)
	stress := build(t, "stress")
	t.Setenv("GOARM64", "v8.1")
	tooNew := build(t, "endings")

	t.Setenv("QEMU_CPU", "cortex-a72")
	t.Setenv("GODEBUG", "gcverify=1")
	run(t, stress, "-time=500ms")
	run(t, os.Args[0], "-test.run=^TestCopyAndClear$")

	output, _ := exec.Command(tooNew).CombinedOutput()
	if want := "This program can only run on processors with LSE support.\n"; string(output) != want {
		t.Errorf("got %q, want %q", output, want)
	}
}

func TestNarrowAddresses(t *testing.T) {
	needEmulator(t)
	stress := build(t, "stress")
	for _, size := range []string{"0x8000000000", "0x40000000000"} { // 39 and 42 bits
		t.Setenv("QEMU_RESERVED_VA", size)
		run(t, stress, "-time=100ms")
	}
}
