// Signals: faults become panics, SIGURG preempts, SIGPROF samples, and the rest go to os/signal or
// have their default effect.

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

const (
	sigHUP     = 1
	sigINT     = 2
	sigILL     = 4
	sigABRT    = 6
	sigBUS     = 7
	sigFPE     = 8
	sigSEGV    = 11
	sigPIPE    = 13
	sigURG     = 23
	sigPROF    = 27
	sigSYS     = 31
	sigSyscall = 33 // tells a thread to make the call of doAllThreadsSyscall
	sigCount   = 65
)

// A sigset has bit n-1 set for signal n.
type sigset uint64

func (s sigset) has(sig uint32) bool { return s>>((sig-1)&63)&1 != 0 }

func signalBit(sig uint32) sigset { return 1 << ((sig - 1) & 63) }

const (
	allSignals = ^sigset(0)

	// HUP, INT and TERM end the program quietly unless it listens for them.
	killSignals sigset = (1<<sigHUP | 1<<sigINT | 1<<15) >> 1
	// BUS, FPE and SEGV become panics when an instruction causes them.
	panicSignals sigset = (1<<sigBUS | 1<<sigFPE | 1<<sigSEGV) >> 1
	// ILL, TRAP, STKFLT and SYS also come from instructions, and are always fatal then.
	faultSignals = panicSignals | (1<<sigILL|1<<5|1<<16|1<<sigSYS)>>1
	// These, QUIT and ABRT end the program with a traceback.
	dumpSignals = faultSignals | (1<<3|1<<sigABRT)>>1
	// CONT, TSTP, TTIN and TTOU keep the kernel's action unless the program listens for them.
	jobSignals sigset = (1<<18 | 1<<20 | 1<<21 | 1<<22) >> 1
	// KILL and STOP cannot be caught, and 32 and 34 belong to C libraries.
	foreignSignals sigset = (1<<9 | 1<<19 | 1<<32 | 1<<34) >> 1
	// Whatever mask the process inherited, these must get through. 17 is CHLD.
	neededSignals = dumpSignals | killSignals | (1<<17|1<<sigURG|1<<sigPROF|1<<sigSyscall)>>1
)

var signalNames = [...]string{
	3:       "SIGQUIT: quit",
	sigILL:  "SIGILL: illegal instruction",
	5:       "SIGTRAP: trace trap",
	sigABRT: "SIGABRT: abort",
	sigBUS:  "SIGBUS: bus error",
	sigFPE:  "SIGFPE: floating-point exception",
	sigSEGV: "SIGSEGV: segmentation violation",
	16:      "SIGSTKFLT: stack fault",
	sigSYS:  "SIGSYS: bad system call",
}

func printSignalName(sig uint32) { print(signalNames[sig]) }

var signals struct {
	inheritedMask sigset
	startIgnored  sigset        // ignored when the process started, as far as we have looked
	handled       atomic.Uint64 // our handler is installed
	ignored       atomic.Uint64
	wanted        atomic.Uint64 // by os/signal
	pending       atomic.Uint64
	delivering    atomic.Int32 // handlers that are queueing a signal
	receiverIdle  atomic.Bool
	arrival       event
	ignoreSIGSYS  atomic.Bool
}

const (
	actionDefault = 0
	actionIgnore  = 1
)

func sigtramp()
func sigreturn__sigaction()

// signalEntry returns the address of our handler.
func signalEntry() uintptr {
	if iscgo {
		return abi.FuncPCABIInternal(cgoSigtramp)
	}
	return abi.FuncPCABIInternal(sigtramp)
}

type sigaction struct {
	handler, flags, restorer uintptr
	mask                     sigset
}

// setSignalAction returns the previous action.
//
//go:nosplit
func setSignalAction(sig uint32, action uintptr) uintptr {
	const flags = 0x4 | 0x4000000 | 0x8000000 | 0x10000000 // SIGINFO, RESTORER, ONSTACK, RESTART
	next := sigaction{action, flags, abi.FuncPCABIInternal(sigreturn__sigaction), allSignals}
	var previous sigaction
	syscall6(sysSigaction, uintptr(sig), addressOf(&next), addressOf(&previous), unsafe.Sizeof(next.mask), 0, 0)
	return previous.handler
}

// setSignalMask returns the thread's previous mask.
//
//go:nosplit
func setSignalMask(mask sigset) (previous sigset) {
	const setMask = 2
	syscall6(sysSigprocmask, setMask, addressOf(&mask), addressOf(&previous), unsafe.Sizeof(mask), 0, 0)
	return previous
}

func signalThread(mp *m, sig uint32) {
	syscall3(sysTgkill, processID, uintptr(mp.procid), uintptr(sig))
}

func installSignalHandlers() {
	signals.inheritedMask = setSignalMask(allSignals)
	handled := ^(jobSignals | foreignSignals)
	if iscgo {
		handled &= prepareSignalsForC()
	}
	for sig := uint32(1); sig < sigCount; sig++ {
		if !handled.has(sig) {
			continue
		}
		// nohup, and shells that start a job in the background, rely on these staying ignored.
		if setSignalAction(sig, signalEntry()) == actionIgnore && sig <= sigINT {
			setSignalAction(sig, actionIgnore)
			signals.startIgnored |= signalBit(sig)
		}
	}
	signals.handled.Store(uint64(handled &^ signals.startIgnored))
	signals.ignored.Store(uint64(signals.startIgnored))
}

// admittedSignals returns those that no thread may block while it runs Go.
func admittedSignals() sigset {
	if inLibrary() {
		return neededSignals &^ (killSignals | dumpSignals&^faultSignals) // the program's business
	}
	return neededSignals
}

// enableSignals gives the thread its signal stack, and lets signals in.
func enableSignals(mp *m) {
	s := mp.gsignal.stack
	description := [3]uintptr{s.lo, 0, s.size()}
	syscall3(sysSigaltstack, addressOf(&description), 0, 0)
	setSignalMask(signals.inheritedMask &^ admittedSignals())
}

type signalInfo struct {
	signal, errno, code int32
	addr                uintptr
}

// fromProcess reports whether kill or the like sent the signal, and not the kernel.
func (info *signalInfo) fromProcess() bool { return info.code <= 0 }

// periods returns how many of a timer's periods the signal stands for.
func (info *signalInfo) periods() uint64 {
	const fromTimer = -2
	if info.code != fromTimer {
		return 1
	}
	return 1 + uint64(info.addr>>32) // the overruns share a word with the timer's id
}

// A fault is the signal that a goroutine is panicking for.
type fault struct {
	signal         uint32
	code, addr, pc uintptr
}

// sigtrampgo keeps ctx where Delve looks for it, to go on to the frames that were interrupted.
//
//go:noinline
func sigtrampgo(sig uint32, info *signalInfo, ctx *signalContext, gp *g) {
	handleSignal(sig, info, ctx, gp)
	KeepAlive(ctx)
}

// handleSignal runs on the signal stack, with all signals blocked. gp is what was running.
func handleSignal(sig uint32, info *signalInfo, context *signalContext, gp *g) {
	mp := gp.m
	switch sig {
	case sigPROF:
		sampleCPU(gp, info, context)
		return
	case sigSyscall:
		makeOwedSyscall(mp)
		return
	case sigURG:
		if debug.asyncpreemptoff == 0 {
			preemptFromSignal(gp, context)
		}
		atomic.Store(&mp.preemptSent, 0)
	case sigSYS:
		const seccomp = 1
		if info.code == seccomp && signals.ignoreSIGSYS.Load() {
			return
		}
	}

	if faultSignals.has(sig) && !info.fromProcess() {
		if panicSignals.has(sig) && skipFailedProbe(context) {
			return
		}
		if panicSignals.has(sig) && gp == mp.curg && gp.status() == gRunning && gp.stack.contains(context.sp) {
			raiseFault(gp, sig, info, context)
			return
		}
	} else if queueSignal(sig) || sigset(signals.ignored.Load()).has(sig) {
		return
	}
	if killSignals.has(sig) {
		dieFromSignal(sig)
	}
	if dumpSignals.has(sig) {
		fatalsignal(gp, sig, info, context)
	}
}

// raiseFault makes it look as if the faulting instruction had called sigpanic.
func raiseFault(gp *g, sig uint32, info *signalInfo, context *signalContext) {
	gp.fault = fault{sig, uintptr(info.code), info.addr, context.pc}
	if findFunc(context.pc) == nil && findFunc(context.returnAddress()) != nil {
		context.undoCall() // it was to a bad address
	}
	context.fakeCall(abi.FuncPCABIInternal(enterSigpanic), context.pc)
}

func enterSigpanic()

func sigpanic() {
	gp := getg()
	const divideByZero, generalProtection = 1, 0x80
	switch f := &gp.fault; {
	case gp.m.pins != 0:
		throw("unexpected signal during runtime execution")
	case f.signal == sigFPE && f.code == divideByZero:
		panicdivide()
	case f.signal == sigFPE:
		panic(errorString("floating point error"))
	case f.addr < minOSPageSize && f.code != generalProtection:
		panicmem()
	case gp.paniconfault:
		panic(errorAddressString{f.addr})
	}
	print("unexpected fault address ", hex(gp.fault.addr), "\n")
	throw("fault")
}

// fatalsignal reports a signal that ends the program. Delve stops here.
func fatalsignal(gp *g, sig uint32, info *signalInfo, context *signalContext) {
	if privileged() {
		exit(2) // anyone who started it can send the signal
	}
	mp := gp.m
	mp.throwing, mp.crashContext, mp.crashSignal = true, addressOf(context), sig
	startpanic_m()
	printSignalName(sig)
	print("\nPC=", hex(context.pc), " m=", mp.id, " sigcode=", uint64(info.code))
	if sig == sigSEGV || sig == sigBUS {
		print(" addr=", hex(info.addr))
	}
	print("\n")
	if gp.runsC(context) {
		print("signal arrived during cgo execution\n")
	}
	if sig == sigILL && !info.fromProcess() {
		// The next page may not be mapped.
		print("instruction bytes:")
		for addr := context.pc; addr < min(context.pc+16, alignUp(context.pc+1, osPageSize)); addr++ {
			print(" ", hex(*byteAt(addr)))
		}
		print("\n")
	}
	if gp.syscallsp != 0 {
		finishCrash(gp, gp.syscallpc, gp.syscallsp, false)
	}
	finishCrash(gp, context.pc, context.sp, true)
}

// dieFromSignal ends the process so that its parent sees the signal as the cause.
func dieFromSignal(sig uint32) {
	if iscgo {
		dieAmongC(sig)
	} else {
		setSignalAction(sig, actionDefault)
		setSignalMask(allSignals &^ signalBit(sig))
		signalThread(getg().m, sig)
	}
	exit(immuneExitStatus(sig)) // the first process of a namespace is immune
}

//go:linkname os_sigpipe os.sigpipe
func os_sigpipe() {
	if !sigset(signals.ignored.Load()).has(sigPIPE) && !queueSignal(sigPIPE) {
		pin()
		dieFromSignal(sigPIPE)
	}
}

//go:linkname os_ignoreSIGSYS os.ignoreSIGSYS
func os_ignoreSIGSYS() { signals.ignoreSIGSYS.Store(true) }

//go:linkname os_restoreSIGSYS os.restoreSIGSYS
func os_restoreSIGSYS() { signals.ignoreSIGSYS.Store(false) }
