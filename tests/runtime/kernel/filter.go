// Quirks in system calls, which a seccomp filter makes.

package main

import (
	"os"
	"syscall"
	"unsafe"
)

// What a filter can do with a call. An error number is added to answer.
const (
	kill   = 0x80000000
	answer = 0x00050000
	allow  = 0x7fff0000
)

var filters = map[string]map[uint32]uint32{
	"madvise-ignored": {syscall.SYS_MADVISE: answer}, // as by qemu-user before 7.1
	"madvise-refused": {syscall.SYS_MADVISE: answer + uint32(syscall.EINVAL)},
	"no-affinity":     {syscall.SYS_SCHED_GETAFFINITY: answer + uint32(syscall.ENOSYS)},
	"no-fcntl":        {syscall.SYS_FCNTL: answer + uint32(syscall.EPERM)},

	"profile-by-thread":  {syscall.SYS_SETITIMER: kill},
	"profile-by-process": {syscall.SYS_TIMER_CREATE: answer + uint32(syscall.ENOSYS)},

	// A list of allowed calls that was made for Go's runtime need not have these.
	"only-gos-calls": {syscall.SYS_MPROTECT: kill, sysOldOpen: kill, syscall.SYS_MINCORE: kill},
}

func runFiltered(rules map[uint32]uint32) {
	const (
		loadNumber = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS
		skipUnless = syscall.BPF_JMP | syscall.BPF_JEQ
	)
	code := []syscall.SockFilter{{Code: loadNumber}}
	for call, action := range rules {
		code = append(code, syscall.SockFilter{Code: skipUnless, K: call, Jf: 1})
		code = append(code, syscall.SockFilter{Code: syscall.BPF_RET, K: action})
	}
	code = append(code, syscall.SockFilter{Code: syscall.BPF_RET, K: allow})
	program := syscall.SockFprog{Len: uint16(len(code)), Filter: &code[0]}

	const noNewPrivileges, filterMode = 38, 2
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, noNewPrivileges, 1, 0, 0, 0, 0); errno != 0 {
		panic(errno)
	}
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, filterMode, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		panic(errno)
	}
	check(syscall.Exec(os.Args[0], os.Args[:1], os.Environ()))
}
