// The runtime's side of packages os and syscall: arguments, exit, fork, exec and calls that every
// thread must make.

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/exithook"
	"internal/runtime/syscall/linux"
	"internal/stringslite"
	_ "unsafe" // for go:linkname
)

// copyStrings copies, because a program that changes its title may overwrite the originals.
func copyStrings(list []*byte) []string {
	size := 0
	for _, s := range list {
		size += len(cString(s))
	}
	text, copies := make([]byte, 0, size), make([]string, len(list))
	for i, s := range list {
		start := len(text)
		text = append(text, cString(s)...)
		copies[i] = viewAsString(text[start:])
	}
	return copies
}

// The arguments are not copied, because programs write through them to change their title.
//
//go:linkname os_args os.runtime_args
func os_args() []string {
	args := make([]string, len(argv))
	for i, arg := range argv {
		args[i] = cString(arg)
	}
	return args
}

//go:linkname syscall_envs syscall.runtime_envs
func syscall_envs() []string {
	entries := copyStrings(envp)
	if !privileged() {
		return entries
	}

	// Its children may inherit the rights without the kernel's warning.
	kept := entries[:0]
	for _, entry := range entries {
		if !stringslite.HasPrefix(entry, "GOTRACEBACK=") {
			kept = append(kept, entry)
		}
	}
	return append(kept, "GOTRACEBACK=none")
}

//go:linkname getAuxv
func getAuxv() []uintptr { return auxv }

//go:linkname unix_gostring internal/syscall/unix.gostring
func unix_gostring(p *byte) string { return gostring(p) }

//go:linkname gostring
func gostring(p *byte) string {
	if p == nil {
		return ""
	}
	return stringslite.Clone(cString(p))
}

//go:linkname syscall_Getpagesize syscall.Getpagesize
func syscall_Getpagesize() int { return int(osPageSize) }

//go:linkname os_beforeExit os.runtime_beforeExit
func os_beforeExit(code int) { exithook.Run(code) }

//go:linkname syscall_Exit syscall.Exit
//go:nosplit
func syscall_Exit(code int) { exit(int32(code)) }

// From here to AfterFork, the goroutine's stack must stay where it is: the child may share it.
// Signals are blocked so that the child runs none of our handlers.
//
//go:linkname syscall_BeforeFork syscall.runtime_BeforeFork
//go:nosplit
func syscall_BeforeFork() {
	mp := pin()
	mp.forkMask, mp.forking = setSignalMask(allSignals), true
}

//go:linkname syscall_AfterFork syscall.runtime_AfterFork
//go:nosplit
func syscall_AfterFork() {
	mp := getg().m
	mp.forking = false
	setSignalMask(mp.forkMask)
	unpin(mp)
}

//go:linkname syscall_AfterForkInChild syscall.runtime_AfterForkInChild
//go:nosplit
func syscall_AfterForkInChild() {
	for handled := signals.handled.Load(); handled != 0; handled &= handled - 1 {
		setSignalAction(uint32(lowestBit(uintptr(handled)))+1, actionDefault)
	}
	setSignalMask(getg().m.forkMask)
}

// The kernel can fail a clone that races with exec.
//
//go:linkname syscall_BeforeExec syscall.runtime_BeforeExec
func syscall_BeforeExec() { threads.lock.lock() }

//go:linkname syscall_AfterExec syscall.runtime_AfterExec
func syscall_AfterExec() { threads.lock.unlock() }

// everyThread is the call that doAllThreadsSyscall is making, and what it returned the first time.
var everyThread struct {
	args   [7]uintptr
	result uintptr
}

// doAllThreadsSyscall makes a call such as setuid, which Linux applies to one thread, on them all.
//
//go:linkname syscall_doAllThreadsSyscall syscall.runtime_doAllThreadsSyscall
//go:uintptrescapes
func syscall_doAllThreadsSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, errno uintptr) {
	withWorldStopped(func() {
		threads.lock.lock()
		if r1, r2, errno = linux.Syscall6(trap, a1, a2, a3, a4, a5, a6); errno == 0 {
			everyThread.args, everyThread.result = [...]uintptr{trap, a1, a2, a3, a4, a5, a6}, r1
			for mp := threads.all; mp != nil; mp = mp.nextAll {
				if mp == getg().m {
					continue
				}
				atomic.Store(&mp.syscallOwed, 1)
				for signalThread(mp, sigSyscall); atomic.Load(&mp.syscallOwed) != 0; {
					osyield()
				}
			}
		}
		threads.lock.unlock()
	})
	return r1, r2, errno
}

func makeOwedSyscall(mp *m) {
	if atomic.Load(&mp.syscallOwed) == 0 {
		return
	}
	a := &everyThread.args
	if r1, _, errno := linux.Syscall6(a[0], a[1], a[2], a[3], a[4], a[5], a[6]); errno != 0 || r1 != everyThread.result {
		fatal("AllThreadsSyscall6 results differ between threads; runtime corrupted")
	}
	atomic.Store(&mp.syscallOwed, 0)
}
