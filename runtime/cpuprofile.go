// The CPU profile. The kernel sends SIGPROF as the process uses CPU time, and the handler logs the
// stack that it interrupted. Package runtime/pprof takes the log from time to time.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// A sampleLog holds records of a length, a time, a count and a stack, with a label set for each.
type sampleLog struct {
	words, records int
	data           [1 << 16]uint64
	labels         [1 << 13]unsafe.Pointer
}

var cpuProfile struct {
	busy             atomic.Uint32 // a spin lock, held with signals blocked
	running          bool
	filling, reading *sampleLog // not nil from the start of a profile until all of it has been read
	lost             uint64
	wake             event
}

func lockSamples() {
	for !cpuProfile.busy.CompareAndSwap(0, 1) {
		osyield()
	}
}

// withSamples is for goroutines, which must not be sampled while they hold the lock.
func withSamples(fn func()) {
	systemstack(func() {
		mask := setSignalMask(allSignals)
		lockSamples()
		fn()
		cpuProfile.busy.Store(0)
		setSignalMask(mask)
	})
}

// add reports whether there was room.
func (l *sampleLog) add(count uint64, pcs []uintptr, labels unsafe.Pointer) bool {
	size := 3 + len(pcs)
	if l.words+size > len(l.data) || l.records == len(l.labels) {
		return false
	}
	record := l.data[l.words:]
	record[0], record[1], record[2] = uint64(size), uint64(nanotime()), count
	for i, pc := range pcs {
		record[3+i] = uint64(pc)
	}
	*wordAt(addressOf(&l.labels[l.records])) = uintptr(labels) // it overwrites nil, so needs no barrier
	l.words, l.records = l.words+size, l.records+1
	return true
}

// SetCPUProfileRate starts profiling at hz samples a second, or stops it if hz is 0 or less.
// Package runtime/pprof calls it, and reads the result.
func SetCPUProfileRate(hz int) {
	c := &cpuProfile
	hz = min(max(hz, 0), 1e6)
	if hz > 0 && c.filling != nil {
		print("runtime: cannot set cpu profile rate until previous profile has finished.\n")
		return
	}
	interval := int64(0)
	if hz > 0 {
		interval = 1e6 / int64(hz)
		c.filling, c.reading = new(sampleLog), new(sampleLog)
		c.filling.add(uint64(hz), nil, nil)
	}
	withSamples(func() { c.running = hz > 0 })
	const processCPUTime = 2
	timer := [4]int64{interval / 1e6, interval % 1e6, interval / 1e6, interval % 1e6}
	syscall3(sysSetitimer, processCPUTime, addressOf(&timer), 0)
	c.wake.signal()
}

// sampleCPU runs in the signal handler.
func sampleCPU(gp *g, context *signalContext) {
	var pcs [64]uintptr
	var f frame
	var labels unsafe.Pointer
	mp := gp.m
	if gp == mp.curg && mp.clockSP != 0 {
		f.start(gp.stack, *wordAt(mp.clockSP), mp.clockSP+wordSize, false)
	} else {
		f.start(gp.stack, context.rip, context.rsp, true)
	}
	n := f.collect(0, pcs[:])
	if user := mp.curg; user != nil {
		// Work on the system stack is charged to the goroutine that asked for it.
		if labels = user.labels; user != gp {
			f.startAt(user)
			n += f.collect(0, pcs[n:])
		}
	}
	if n == 0 {
		pcs[0], n = context.rip+1, 1
	}

	c := &cpuProfile
	lockSamples()
	if c.running && !c.filling.add(1, pcs[:n], labels) {
		c.lost++
	}
	c.busy.Store(0)
}

// pprof_readProfile waits for records. They are valid until the next call.
//
//go:linkname pprof_readProfile runtime/pprof.readProfile
func pprof_readProfile() (data []uint64, labels []unsafe.Pointer, finished bool) {
	c := &cpuProfile
	if c.filling == nil {
		return nil, nil, true
	}
	if c.running {
		blockOn(&c.wake, 100*millisecond)
	}
	clear(c.reading.labels[:c.reading.records])
	c.reading.words, c.reading.records = 0, 0
	var log *sampleLog
	withSamples(func() {
		if c.lost > 0 && c.filling.add(0, []uintptr{uintptr(c.lost)}, nil) {
			c.lost = 0
		}
		log, c.filling, c.reading = c.filling, c.reading, c.filling
		if finished = !c.running; finished {
			c.filling, c.reading = nil, nil
		}
	})
	return log.data[:log.words], log.labels[:log.records], finished
}
