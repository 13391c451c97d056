// The CPU profile. The kernel sends SIGPROF as each thread uses CPU time, and the handler logs the
// stack that it interrupted. Package runtime/pprof takes the log from time to time.

package runtime

import (
	"internal/abi"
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
		interval = second / int64(hz)
		c.filling, c.reading = new(sampleLog), new(sampleLog)
		c.filling.add(uint64(hz), nil, nil)
	}
	withSamples(func() { c.running = hz > 0 })
	setSampleInterval(interval)
	c.wake.signal()
}

// sampleTimers says what sends the signals. It is guarded by threads.lock.
//
// Each thread has a timer on its own CPU clock. One timer for the process may signal a thread that
// is asleep, and fires at most once a tick however many cores are busy. It is only the fallback.
var sampleTimers struct {
	interval   int64 // 0 if no profile is running
	perProcess bool
}

func setSampleInterval(interval int64) {
	threads.lock.lock()
	stopThreadTimers()
	if sampleTimers.perProcess {
		setProcessTimer(0)
	}
	if iscgo {
		sampleStrayThreads(interval)
	}
	sampleTimers.interval = interval
	for mp := threads.all; mp != nil; mp = mp.nextAll {
		mp.startSampleTimer()
	}
	threads.lock.unlock()
}

func setProcessTimer(interval int64) {
	armProcessTimer(interval)
	sampleTimers.perProcess = interval != 0
}

func armProcessTimer(interval int64) {
	const processCPUTime = 2
	seconds, microseconds := interval/second, interval%second/microsecond
	setting := [4]int64{seconds, microseconds, seconds, microseconds}
	syscall3(sysSetitimer, processCPUTime, addressOf(&setting), 0)
}

func (mp *m) startSampleTimer() {
	interval := sampleTimers.interval
	if interval == 0 || sampleTimers.perProcess {
		return
	}

	const threadCPUClock, notifyThread = 6, 4
	clock := ^uintptr(mp.procid)<<3 | threadCPUClock
	event := [16]uint32{2: sigPROF, 3: notifyThread, 4: uint32(mp.procid)} // a struct sigevent
	var id uint32
	if syscall3(sysTimerCreate, clock, addressOf(&event), addressOf(&id)) != 0 {
		stopThreadTimers()
		setProcessTimer(interval)
		return
	}
	mp.sampleTimer = id + 1

	// A random first period gives a thread that lives briefly its share of the samples.
	first := 1 + int64(cheaprand64()%uint64(interval))
	setting := [2]timespec{{interval / second, interval % second}, {first / second, first % second}}
	syscall3(sysTimerSettime, uintptr(id), 0, addressOf(&setting))
}

func (mp *m) stopSampleTimer() {
	if mp.sampleTimer != 0 {
		syscall3(sysTimerDelete, uintptr(mp.sampleTimer-1), 0, 0)
		mp.sampleTimer = 0
	}
}

func stopThreadTimers() {
	for mp := threads.all; mp != nil; mp = mp.nextAll {
		mp.stopSampleTimer()
	}
}

// sampleCPU runs in the signal handler.
func sampleCPU(gp *g, info *signalInfo, context *signalContext) {
	var pcs [64]uintptr
	var f frame
	var labels unsafe.Pointer
	mp, n := gp.m, 0
	switch {
	case iscgo && (gp.runsC(context) || mp.isStray()):
		if n = collectC(0, addressOf(context), pcs[:]); n == 0 {
			pcs[0], n = context.pc+1, 1
		}
		if !mp.isStray() {
			f.startAt(gp)
		}
	case gp == mp.curg && mp.clockSP != 0:
		f.start(gp.stack, *wordAt(mp.clockSP), mp.clockSP+fakeCallSize, false)
	case context.pc == abi.FuncPCABIInternal(saveVectors):
		// A thread that waited for a core often gets both signals at once.
		f.start(gp.stack, abi.FuncPCABIInternal(asyncPreempt), context.sp, false)
		if f.lr = context.link(); f.fn != nil {
			f.next()
		}
	default:
		f.startAtSignal(gp.stack, context)
	}
	n += f.collect(0, pcs[n:])
	if user := mp.curg; user != nil {
		// Work on the system stack is charged to the goroutine that asked for it.
		if labels = user.labels; user != gp {
			f.startAt(user)
			n += f.collect(0, pcs[n:])
		}
	}
	if n == 0 {
		pcs[0], n = context.pc+1, 1
	}

	c := &cpuProfile
	lockSamples()
	if c.running && !c.filling.add(info.periods(), pcs[:n], labels) {
		c.lost += info.periods()
	}
	for i := uint64(0); c.running && sampleHook != nil && i < info.periods(); i++ {
		sampleHook(mp, unsafe.Slice((*uintptr)(noescape(unsafe.Pointer(&pcs))), n))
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
