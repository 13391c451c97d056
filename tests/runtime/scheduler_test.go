package runtime_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestDeadGoroutinesAreNotScanned(t *testing.T) {
	if !inOwnProcess(t, "GOMAXPROCS=2") {
		return
	}
	scanned := func() uint64 {
		runtime.GC()
		return readMetric("/gc/scan/total:bytes").Uint64()
	}
	before := scanned()

	const burst = 100_000
	var group sync.WaitGroup
	release := make(chan bool)
	for range burst {
		group.Go(func() { <-release })
	}
	close(release)
	group.Wait()

	// Each one that the collector visits counts as a word.
	if after := scanned(); after > before+burst {
		t.Errorf("a cycle scanned %d bytes before the burst, and %d after", before, after)
	}
}

// Progress is counted in turns of the scheduler, so that it does not depend on the machine's load.
func TestTimersOutliveTheirProcessor(t *testing.T) {
	const procs = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	var timers [procs]*time.Timer
	var made, fired atomic.Int32
	var group sync.WaitGroup
	for i := range timers {
		group.Go(func() {
			timers[i] = time.AfterFunc(time.Hour, func() { fired.Add(1) })
			for made.Add(1); made.Load() < procs; { // keeps this processor from the others
			}
		})
	}
	group.Wait()
	runtime.GOMAXPROCS(1)

	for range 10 {
		fired.Store(0)
		for _, timer := range timers {
			timer.Reset(0)
		}
		turns := 0
		for ; fired.Load() < procs; turns++ {
			runtime.Gosched()
		}
		if turns > 2*procs {
			t.Fatalf("due timers waited for %d turns", turns)
		}
	}
}

// A receive takes no lock to find that a channel is closed, and must not pass over its last value.
func TestPollingSeesValuesSentBeforeAClose(t *testing.T) {
	for range 20000 {
		c := make(chan int, 1)
		go func() {
			c <- 1
			close(c)
		}()

		values := 0
		for open := true; open; {
			select {
			case _, open = <-c:
				if open {
					values++
				}
			default:
				runtime.Gosched()
			}
		}
		if last, open := <-c; values != 1 || last != 0 || open {
			t.Fatalf("%d values came, and then %d, %t", values, last, open)
		}
	}
}
