// The clocks, read through the code that the kernel maps into each process (the vDSO).

package runtime

import _ "unsafe"

// Package syscall calls this if it is set. Left zero, it makes the system call.
//
//go:linkname vdsoGettimeofdaySym
var vdsoGettimeofdaySym uintptr

func readClock(clock uintptr) (sec, nsec int64)

//go:linkname nanotime
//go:nosplit
func nanotime() int64 {
	const monotonic = 1
	sec, nsec := readClock(monotonic)
	return sec*second + nsec
}

//go:linkname nanotime1
//go:nosplit
func nanotime1() int64 { return nanotime() }

// threadTime is the processor time that the thread has used.
func threadTime() int64 {
	const threadCPU = 3
	sec, nsec := readClock(threadCPU)
	return sec*second + nsec
}

//go:linkname walltime
func walltime() (sec int64, nsec int32) {
	const realtime = 0
	sec, ns := readClock(realtime)
	return sec, int32(ns)
}

//go:linkname time_now time.now
func time_now() (sec int64, nsec int32, mono int64) {
	sec, nsec = walltime()
	return sec, nsec, nanotime()
}
