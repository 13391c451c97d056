package runtime_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"unsafe"
)

var sink any

func memStats() *runtime.MemStats {
	stats := new(runtime.MemStats)
	runtime.ReadMemStats(stats)
	return stats
}

// Every size that has its own path in arch_memory_*.s, at every kind of overlap.
func TestCopyAndClear(t *testing.T) {
	sizes := []int{2047, 2048, 2049, 5000}
	for size := range 300 {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		for _, to := range []int{0, 1, 37, 92, 99, 100, 101, 108, 163, 164, 200, 100 + size} {
			got := make([]byte, 2*size+300)
			for i := range got {
				got[i] = byte(i%251 + 1)
			}
			want := bytes.Clone(got)
			for i := range size {
				want[to+i] = byte((100+i)%251 + 1)
			}
			if copy(got[to:], got[100:100+size]); !bytes.Equal(got, want) {
				t.Fatalf("copying %d bytes from 100 to %d", size, to)
			}
			for i := range size {
				want[to+i] &= byte(size >> 30) // zero, in a form that is not compiled to a clear
			}
			if clear(got[to : to+size]); !bytes.Equal(got, want) {
				t.Fatalf("clearing %d bytes at %d", size, to)
			}
		}
	}
}

func TestAppendHasGosCapacities(t *testing.T) {
	for size, want := range map[int]int{33: 48, 100: 112, 1025: 1152, 32769: 40960} {
		grown := append([]byte(nil), make([]byte, size)...)
		if sink = grown; cap(grown) != want {
			t.Errorf("%d bytes have capacity %d, want %d", size, cap(grown), want)
		}
	}
	pointers := append([]*int(nil), make([]*int, 128)...)
	if sink = pointers; cap(pointers) != 143 {
		t.Errorf("128 pointers have capacity %d, want 143", cap(pointers))
	}
}

func TestSpareCapacityIsZeroInReusedMemory(t *testing.T) {
	for size := 500; size < 2<<20; size += size/3 + 1 {
		runtime.KeepAlive(bytes.Repeat([]byte{1}, 4*size))
		runtime.GC()

		grown := append(make([]byte, size), 0)
		if i := bytes.IndexByte(grown[:cap(grown)], 1); i >= 0 {
			t.Errorf("after %d bytes, byte %d is not zero", size, i)
		}
		for i := range cap(grown) {
			grown[:cap(grown)][i] = 1
		}
	}
}

// fillHoles frees a scattered part of many objects, and allocates in their places.
func fillHoles[T comparable](t *testing.T, used T) {
	var zero T
	objects := make([]*T, 20000)
	for round := range 6 {
		before, made := memStats().Mallocs, uint64(0)
		for i := range objects {
			if objects[i] != nil {
				continue
			}
			objects[i] = new(T)
			if made++; *objects[i] != zero {
				t.Fatalf("%T: a new object is not zero", zero)
			}
			*objects[i] = used
			if i%1000 == 0 {
				runtime.ReadMemStats(&scratchStats) // which gives back the holes that are left
			}
		}
		// Other goroutines may allocate a little.
		if counted := memStats().Mallocs - before; counted < made || counted > made+20 {
			t.Errorf("%T: %d objects count as %d", zero, made, counted)
		}

		seen := map[*T]bool{}
		for i, object := range objects {
			if seen[object] || *object != used {
				t.Fatalf("%T: a live object was given out again", zero)
			}
			if seen[object] = true; rand.IntN(8) <= round {
				objects[i] = nil
			}
		}
		runtime.GC()
	}
}

var scratchStats runtime.MemStats

func TestHolesBetweenLiveObjectsAreReused(t *testing.T) {
	n := new(int)
	fillHoles(t, 1)
	fillHoles(t, [3]*int{n, nil, n})
	fillHoles(t, [13]*int{0: n, 12: n})
	fillHoles(t, [512]byte{0: 1, 511: 1})
	fillHoles(t, [600]byte{0: 1, 599: 1})
}

func TestAllocationsAreCountedExactly(t *testing.T) {
	count := testing.AllocsPerRun(1, func() {
		for range 1000 {
			sink, sink, sink = new(int), new([20]*int), new([40 << 10]byte)
		}
	})
	if count != 3000 {
		t.Errorf("counted %v allocations, want 3000", count)
	}
}

func TestMemoryLimitBoundsTheHeap(t *testing.T) {
	const limit = 48 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	for range 2000 {
		sink = make([]byte, 256<<10)
	}
	if stats := memStats(); stats.Sys-stats.HeapReleased > limit+limit/8 {
		t.Errorf("holding %d bytes under a limit of %d", stats.Sys-stats.HeapReleased, limit)
	}
}

func TestFreeMemoryIsReleased(t *testing.T) {
	sink = bytes.Repeat([]byte{1}, 32<<20)
	sink = nil
	debug.FreeOSMemory()
	if stats := memStats(); stats.HeapIdle < 32<<20 || stats.HeapIdle-stats.HeapReleased > 1<<20 {
		t.Errorf("%d bytes are idle and %d released", stats.HeapIdle, stats.HeapReleased)
	}
}

func useStack(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth%len(frame)] = useStack(depth - 1)
	}
	return frame[depth/2%len(frame)]
}

func TestStacksShrinkWhileBlocked(t *testing.T) {
	grown, release := make(chan bool), make(chan bool)
	var group sync.WaitGroup
	group.Go(func() {
		useStack(8000)
		grown <- true
		<-release
	})
	<-grown
	before := memStats().StackInuse
	for range 4 {
		runtime.GC()
	}
	if after := memStats().StackInuse; after > before/4 {
		t.Errorf("stacks went from %d to %d bytes", before, after)
	}
	close(release)
	group.Wait()
}

func TestGCLetsGoroutinesEnd(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
	before := runtime.NumGoroutine()
	go func() {}()
	if runtime.GC(); runtime.NumGoroutine() > before {
		t.Error("a runnable goroutine outlived a collection")
	}
}

func TestClobberFreeOverwritesGarbage(t *testing.T) {
	if !inOwnProcess(t, "GODEBUG=clobberfree=1") {
		return
	}
	for _, words := range []int{1, 8, 64, 4096, 40000} {
		kept, dropped := make([]uint64, words), make([]uint64, words)
		sink = [2]any{kept, dropped}
		kept[words-1] = 7
		hidden := uintptr(unsafe.Pointer(&dropped[words-1]))
		sink = nil
		runtime.GC()

		garbage := **(**uint64)(unsafe.Pointer(&hidden))
		if garbage != 0xdeadbeefdeadbeef || kept[words-1] != 7 {
			t.Errorf("%d words: garbage ends in %#x, and a live object in %#x", words, garbage, kept[words-1])
		}
	}
}

func TestLowGOGCLeavesRoomToAllocate(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(0))
	const megabytes = 32
	before := memStats().NumGC
	for range megabytes << 20 / 64 {
		sink = new([8]*int)
	}
	if cycles := memStats().NumGC - before; cycles > 2*megabytes {
		t.Errorf("%d MB took %d cycles", megabytes, cycles)
	}
}
