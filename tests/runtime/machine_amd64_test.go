package runtime_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

func TestPreemptionWithoutAVX(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2")
	program := build(t, "preempt")
	t.Setenv("GODEBUG", "clobberfree=1,cpu.avx=off,cpu.avx2=off")
	run(t, program)

	// Without AVX, preemption does not keep the vectors of AVX2.
	t.Setenv("GODEBUG", "cpu.avx=off")
	run(t, program, "vectors")
}

// At v3, compiled code uses the upper halves of the vector registers.
func TestLevelV3(t *testing.T) {
	t.Setenv("GOAMD64", "v3")
	program := build(t, "preempt")
	if features, _ := os.ReadFile("/proc/cpuinfo"); bytes.Contains(features, []byte(" avx2 ")) {
		run(t, program, "vectors")
	} else if output, _ := exec.Command(program).CombinedOutput(); !bytes.Contains(output, []byte("v3 micro")) {
		t.Errorf("a processor without AVX2 was not refused: %s", output)
	}
}
