// What the heap costs in address space and in resident memory.

package runtime_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

func footprint(t *testing.T) (mapped, resident int) {
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &mapped, &resident); err != nil {
		t.Fatal(err)
	}
	return mapped * os.Getpagesize(), resident * os.Getpagesize()
}

func addressOf(buffer []byte) uintptr { return uintptr(unsafe.Pointer(&buffer[0])) }

func hugePageMode() string {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return string(mode)
}

func needHugePages(t *testing.T) {
	needKernel(t, "drops advice about huge pages")
	if hugePageMode() == "" || os.Getpagesize() != 4096 {
		t.Skip("the kernel has no huge pages of 2 MB")
	}
}

func TestAddressSpaceGrowsWithTheHeap(t *testing.T) {
	needKernel(t, "shares the address space")
	if !inOwnProcess(t, "GOMAXPROCS=2") {
		return
	}
	if mapped, _ := footprint(t); mapped > 100<<20 {
		t.Errorf("a small program maps %d MB", mapped>>20)
	}

	const limit = 1 << 30
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	var buffers [12][]byte
	for i := range buffers {
		buffers[i] = make([]byte, limit/16)
	}
	sink = buffers
}

func TestHeapGrowsAroundAnotherMapping(t *testing.T) {
	// With huge pages the monitor may grow the heap ahead of need, which counts as released too.
	if !inOwnProcess(t, "GODEBUG=gcverify=1,disablethp=1") {
		return
	}
	const size = 5 << 20
	sink = make([]byte, 1)
	wanted := addressOf(sink.([]byte))&^(1<<20-1) + 33<<20
	start, _, errno := syscall.Syscall6(syscall.SYS_MMAP, wanted, size, syscall.PROT_NONE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON, ^uintptr(0), 0)
	if errno != 0 || start != wanted {
		t.Fatalf("mapping at %#x gave %#x, %v", wanted, start, errno)
	}

	buffers := make([][]byte, 200)
	for i := range buffers {
		buffers[i] = bytes.Repeat([]byte{1}, 300<<10) // would fault in the mapping
	}
	if addressOf(buffers[len(buffers)-1]) < start {
		t.Error("the heap did not reach the mapping")
	}
	debug.FreeOSMemory()
	if stats := memStats(); stats.HeapReleased >= size+4<<20 {
		t.Errorf("%d MB count as released", stats.HeapReleased>>20)
	}
	runtime.KeepAlive(buffers)
}

func TestUntouchedPartsOfBuffersTakeNoMemory(t *testing.T) {
	if strings.Contains(hugePageMode(), "[always]") {
		t.Skip("the kernel gives huge pages without being asked")
	}
	if !inOwnProcess(t) {
		return
	}
	const total = 128 << 20
	var kept [][]byte
	for _, size := range []int{16 << 10, 32 << 10, 64 << 10, 128 << 10, 1 << 20, 8 << 20} {
		kept = append(kept, fillHeap(8<<20)...) // so that huge pages are in use
		_, before := footprint(t)
		for range total / size {
			buffer := make([]byte, size)
			buffer[0] = 1
			kept = append(kept, buffer)
		}

		touched := total / size * os.Getpagesize()
		if _, after := footprint(t); after-before > touched+16<<20 {
			t.Errorf("buffers of %d KB: touching %d MB took %d", size>>10, touched>>20, (after-before)>>20)
		}
	}
	runtime.KeepAlive(kept)
}

func TestFilledLargeObjectsGetHugePages(t *testing.T) {
	needHugePages(t)
	if !inOwnProcess(t, "GOGC=off") {
		return
	}
	// Where they are slow to come by, they are asked for only once the object is full.
	for range 3 {
		buffer := bytes.Repeat([]byte{1}, 10<<20)
		for tries := 0; len(keptBuffers) == 2 && !wantsHugePages(addressOf(buffer[5<<20:])); tries++ {
			if tries == 3000 {
				t.Fatal("a full object has small pages")
			}
			time.Sleep(10 * time.Millisecond)
		}
		keptBuffers = append(keptBuffers, buffer)
	}

	// That says nothing of a far larger one.
	if sparse := make([]byte, 256<<20); wantsHugePages(addressOf(sparse[128<<20:])) {
		t.Error("a sparse table would take all of its size")
	}
}

var keptBuffers [][]byte

func fillHeap(size int) [][]byte {
	buffers := make([][]byte, size>>10)
	for i := range buffers {
		buffers[i] = bytes.Repeat([]byte{1}, 1<<10)
	}
	return buffers
}

// wantsHugePages reports whether the mapping that holds addr has asked for them.
func wantsHugePages(addr uintptr) bool {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	inside := false
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if n, _ := fmt.Sscanf(line, "%x-%x", &start, &end); n == 2 {
			inside = start <= addr && addr < end
		} else if inside && strings.HasPrefix(line, "VmFlags:") {
			return strings.Contains(line, " hg")
		}
	}
	return false
}

func TestMemoryPreparedAheadIsReleased(t *testing.T) {
	if !inOwnProcess(t, "GOGC=off") {
		return
	}
	debug.FreeOSMemory()
	_, before := footprint(t)
	for size := 80 << 20; size < 96<<20; size += 4 << 20 { // so that some stop far short of it
		fillHeap(size)
		time.Sleep(20 * time.Millisecond)
		debug.FreeOSMemory()
		if _, after := footprint(t); after > before+8<<20 {
			t.Errorf("%d MB more are resident after a heap of %d", (after-before)>>20, size>>20)
		}
	}
}

func TestHugePagesReturnAfterARelease(t *testing.T) {
	needHugePages(t)
	if !inOwnProcess(t) {
		return
	}
	for round := range 2 {
		buffers := fillHeap(64 << 20)
		middle := addressOf(buffers[len(buffers)/2])
		// Where they are slow to come by, they are asked for only once the heap is full.
		for tries := 0; !wantsHugePages(middle); tries++ {
			if tries == 3000 {
				t.Fatalf("round %d: a full heap has small pages", round)
			}
			time.Sleep(10 * time.Millisecond)
		}
		runtime.KeepAlive(buffers)

		if debug.FreeOSMemory(); wantsHugePages(middle) {
			t.Errorf("round %d: the kernel may fill released memory in again", round)
		}
	}
}

func TestSpareCapacityTakesNoMemory(t *testing.T) {
	if strings.Contains(hugePageMode(), "[always]") {
		t.Skip("the kernel gives huge pages without being asked")
	}
	if !inOwnProcess(t, "GOGC=off") {
		return
	}
	const size = 128 << 20
	full := bytes.Repeat([]byte{1}, size)
	_, before := footprint(t)
	grown := append(full, 1)
	if _, after := footprint(t); after-before > size+(cap(grown)-size)/2 {
		t.Errorf("%d MB of %d are in use, and %d resident", size>>20, cap(grown)>>20, (after-before)>>20)
	}
	runtime.KeepAlive(grown)
}
