// System calls, and what the kernel tells a process at start-up.

package runtime

import (
	"internal/runtime/sys"
	"internal/runtime/syscall/linux"
	"unsafe"
)

const (
	errInterrupted = 4
	errBadFile     = 9
	errAgain       = 11

	auxPageSize        = 6
	auxCapabilities    = 16
	auxSecure          = 23
	auxRandom          = 25
	auxVDSO            = 33
	auxSignalFrameSize = 51

	minOSPageSize = 4096    // nothing is mapped below this, so a fault there comes from nil
	hugePageSize  = 2 << 20 // the only size that is of use; see wantsHugePages
)

var processID, osPageSize uintptr

// syscall6 makes a system call without telling the scheduler. A failure is a negated errno.
//
//go:nosplit
func syscall6(number, a, b, c, d, e, f uintptr) int {
	result, _, errno := linux.Syscall6(number, a, b, c, d, e, f)
	if errno != 0 {
		return -int(errno)
	}
	return int(result)
}

//go:nosplit
func syscall3(number, a, b, c uintptr) int { return syscall6(number, a, b, c, 0, 0, 0) }

//go:nosplit
func exit(code int32) { syscall3(sysExitGroup, uintptr(code), 0, 0) }

//go:linkname write
//go:nosplit
func write(fd uintptr, p unsafe.Pointer, n int32) int32 {
	return int32(syscall3(sysWrite, fd, uintptr(p), uintptr(n)))
}

//go:linkname fcntl
//go:nosplit
func fcntl(fd, command, arg int32) (result, errno int32) {
	r := syscall3(sysFcntl, uintptr(fd), uintptr(command), uintptr(arg))
	if r < 0 {
		return -1, int32(-r)
	}
	return int32(r), 0
}

//go:linkname osyield
//go:nosplit
func osyield() { syscall3(sysSchedYield, 0, 0, 0) }

type timespec struct{ sec, nsec int64 }

//go:nosplit
func sleepThread(ns int64) {
	t := timespec{ns / second, ns % second}
	syscall3(sysNanosleep, addressOf(&t), 0, 0)
}

// futexWait sleeps while *word is value, for at most ns unless that is negative. It may wake early.
//
//go:nosplit
func futexWait(word *uint32, value uint32, ns int64) {
	const waitPrivate = 128
	t := timespec{ns / second, ns % second}
	timeout := uintptr(0)
	if ns >= 0 {
		timeout = addressOf(&t)
	}
	linux.Syscall6(sysFutex, addressOf(word), waitPrivate, uintptr(value), timeout, 0, 0)
}

//go:nosplit
func futexWake(word *uint32, threads uintptr) {
	const wakePrivate = 129
	linux.Syscall6(sysFutex, addressOf(word), wakePrivate, threads, 0, 0, 0)
}

const (
	mapFixed = 0x10 // replaces what is at the address

	adviseDontNeed   = 4
	adviseHugePage   = 14
	adviseNoHugePage = 15
	advisePopulate   = 23 // MADV_POPULATE_WRITE, from Linux 5.14
)

// mapMemory maps zeroed memory, at hint if that is free. It returns 0 on failure.
func mapMemory(hint, size, flags uintptr) uintptr {
	const readWrite, privateAnonymous, noFile = 3, 0x22, ^uintptr(0)
	return uintptr(max(syscall6(sysMmap, hint, size, readWrite, privateAnonymous|flags, noFile, 0), 0))
}

func auxValue(tag uintptr) uintptr {
	for i := 0; i < len(auxv); i += 2 {
		if auxv[i] == tag {
			return auxv[i+1]
		}
	}
	return 0
}

// countCPUs returns the number of CPUs that the process may run on.
func countCPUs() int32 {
	var set [128]uint64
	size := syscall3(sysSchedAffinity, 0, unsafe.Sizeof(set), addressOf(&set))
	n := 0
	for _, bits := range set[:max(size, 0)/8] {
		n += sys.OnesCount64(bits)
	}
	return int32(max(n, 1))
}

// reopenStandardFiles points closed descriptors 0 to 2 at /dev/null, so that no file that the
// program opens is mistaken for one of them.
func reopenStandardFiles() {
	const getFD, readWrite, currentDirectory = 1, 2, ^uintptr(99)
	for fd := range int32(3) {
		if _, errno := fcntl(fd, getFD, 0); errno != errBadFile {
			continue
		}
		path := addressOf(unsafe.StringData("/dev/null\x00"))
		if syscall3(sysOpenat, currentDirectory, path, readWrite) != int(fd) {
			fatal("cannot open standard fds")
		}
	}
}
