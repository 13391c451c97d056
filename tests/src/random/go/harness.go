// Everything that a program computes is mixed into this.
var sum uint64

// With $STRESS set, the collector never rests. No output depends on it.
var stressed = func() bool { _, ok := syscall.Getenv("STRESS"); return ok }()

// How many times disturb has stopped every goroutine.
var pauses atomic.Int64

// Is full during a call of runtime.GC. In Go's runtime, two callers at once spin on each other.
var collecting = make(chan bool, 1)

func collectNow() {
	collecting <- true
	runtime.GC()
	<-collecting
}

// Go's runtime has no setting for constant collection or preemption, so a goroutine asks for both.
func disturb() {
	var stats runtime.MemStats
	for {
		collectNow()
		for range 2 {
			runtime.ReadMemStats(&stats)
			pauses.Add(1)
		}
	}
}

// Go's runtime.GC spins until the sweeper is done, even if that waits for the same core. This
// gives it the core, and so saves most of the time that a busy machine would spend here.
func giveWay() {
	for {
		time.Sleep(100 * time.Microsecond)
		syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	}
}

var disturbing sync.Once

// How many more collections the running program may wait for. They are most of what it costs.
var collections int

//go:noinline
func deepen(frames int) byte {
	var frame [512]byte
	if frames > 0 {
		frame[frames] = deepen(frames - 1)
	}
	return frame[frames/2]
}

// Frees all that is unreachable, and moves a small stack.
//
//go:noinline
func collect() {
	if stressed && collections > 0 {
		collections--
		deepen(4 << (collections % 4))
		collectNow()
	}
}

func launch(seed string, run func()) {
	if only, ok := syscall.Getenv("SEED"); ok && only != seed {
		return
	}
	if stressed {
		disturbing.Do(func() {
			go disturb()
			go giveWay()
		})
	}

	println("seed " + seed)
	sum, collections = 0, 8

	// A new goroutine has a small stack, which must grow.
	done := make(chan bool)
	go func() {
		run()
		close(done)
	}()
	<-done
}
