// Calls from Go to C, and back.
//
// C has the stack that the thread was born with to itself, and g0 has another. So the scheduler
// works during a callback as at any other time, and C may call from any stack, however small.
//
// To the scheduler, a call of C is a system call. A callback continues the calling goroutine's
// stack, so that the collector and panics see one chain of frames.

package runtime

import (
	"internal/runtime/sys"
	"internal/stringslite"
	"unsafe"
)

// Package runtime/cgo sets these if it is linked. Most are the addresses of C functions.
//
//go:linkname set_crosscall2
//go:linkname _cgo_init _cgo_init
//go:linkname _cgo_thread_start _cgo_thread_start
//go:linkname _cgo_notify_runtime_init_done _cgo_notify_runtime_init_done
//go:linkname _cgo_pthread_key_created _cgo_pthread_key_created
//go:linkname _cgo_bindm _cgo_bindm
//go:linkname _cgo_set_traceback_functions _cgo_set_traceback_functions
//go:linkname _cgo_yield _cgo_yield
//go:linkname _cgo_setenv
//go:linkname _cgo_unsetenv
//go:linkname _cgo_clearenv
var (
	set_crosscall2 func()

	_cgo_init, _cgo_thread_start, _cgo_notify_runtime_init_done unsafe.Pointer
	_cgo_pthread_key_created, _cgo_bindm                        unsafe.Pointer
	_cgo_set_traceback_functions, _cgo_yield                    unsafe.Pointer
	_cgo_setenv, _cgo_unsetenv, _cgo_clearenv                   unsafe.Pointer
)

// startCgo runs before the packages' initializers.
func startCgo() {
	cgocheck = setting(getenv("GODEBUG"), "cgocheck", 1)
	if cgocheck > 1 {
		fatal("GODEBUG: cgocheck must be 0 or 1")
	}
	if checksWrites {
		cgocheck = 1
	}
	if _cgo_yield != nil {
		fatal("C built with -fsanitize=thread needs Go's runtime: build with -runtime=go")
	}

	// C may call at any time, so there is no telling a deadlock.
	sched.lock.lock()
	sched.awake++
	sched.lock.unlock()

	systemstack(ensureMonitor) // a callback may need the processor of a thread that is in C
	set_crosscall2()
	callBriefly(_cgo_notify_runtime_init_done, 0)
}

// callBriefly calls a C function that neither blocks for long nor calls Go, on the system stack.
// arg may point into the goroutine's stack.
//
//go:nosplit
func callBriefly(fn unsafe.Pointer, arg uintptr) {
	systemstack(func() { callVDSO(uintptr(fn), arg, 0, 0, 0, 0) })
}

func asmcgocall(fn, arg uintptr) int32
func cgocallback()
func systemstack_switch()

// cgocall calls fn with the address of its arguments, which the caller keeps alive.
//
//go:nosplit
func cgocall(fn, arg uintptr) (errno int32) {
	gp := getg()
	gp.m.p.cgoCalls++
	gp.syscallsp, gp.syscallpc = sys.GetCallerSP(), sys.GetCallerPC()
	trace(syscallBegins, gp, 0)
	gp.offerProcessor()
	errno = asmcgocall(fn, arg)
	gp.m.restoreTiming()
	exitsyscall()
	return errno
}

// A callback is what lies at the end of C's stack while that calls Go.
type callback struct {
	outer     uintptr // the previous end
	resume    uintptr // where cgocallback returns to
	fn, frame uintptr // fn is 0 if the thread is ending
}

//go:nosplit
func (mp *m) callback() *callback { return (*callback)(pointerTo(mp.cgo.sp)) }

// cgocallbackg interrupts the goroutine's call of C to run Go. It must end on the same thread.
//
//go:nosplit
func cgocallbackg() {
	gp := getg()
	mp, pc, depth := gp.m, gp.syscallpc, gp.depthOf(gp.syscallsp)
	mp.lockedInternal++
	mp.bind(gp)
	exitsyscall()

	cgocallbackg1(mp.callback().fn, mp.callback().frame)

	mp.lockedInternal--
	mp.unbindIfUnlocked()
	gp.syscallsp, gp.syscallpc = gp.stack.hi-depth, pc
	trace(syscallBegins, gp, 0)
	gp.offerProcessor()
}

func cgocallbackg1(fn, frame uintptr) {
	if fn == 0 {
		endForeignThread()
	}

	returned := false
	defer func() {
		if !returned {
			abandonCallback()
		}
	}()
	if gp := getg(); gp.noCallback {
		gp.noCallback = false
		panic("runtime: function marked with #cgo nocallback called back into Go")
	}
	closure := noescape(unsafe.Pointer(&funcval{fn}))
	(*(*func(uintptr))(unsafe.Pointer(&closure)))(frame)
	returned = true
}

// abandonCallback drops the C frames that a panic or Goexit is passing.
func abandonCallback() {
	gp := getg()
	mp := gp.m
	if mp.cgo.foreign && gp._panic.goexit {
		gp._panic = nil
		fatal("runtime.Goexit called in a thread that was not created by the Go runtime")
	}
	mp.cgo.sp = mp.callback().outer
	mp.restoreTiming()
	mp.lockedInternal--
	mp.unbindIfUnlocked()
}

// refuseCallback runs on an unknown stack.
//
//go:nosplit
func refuseCallback() {
	const message = "fatal error: C called Go from a signal handler, or from a call that cgo did not make\n"
	write(2, unsafe.Pointer(unsafe.StringData(message)), int32(len(message)))
	exit(2)
}

// NumCgoCall returns the number of calls to C that the process has made.
func NumCgoCall() (n int64) {
	for _, pp := range everyP() {
		n += pp.cgoCalls
	}
	return n
}

// Package syscall calls this for setuid and its like, which the C library applies to every thread.
//
//go:linkname syscall_cgocaller syscall.cgocaller
//go:nosplit
//go:uintptrescapes
func syscall_cgocaller(fn unsafe.Pointer, args ...uintptr) uintptr {
	call := struct{ args, errno uintptr }{args: addressOf(&args[0])}
	cgocall(uintptr(fn), addressOf(&call))
	KeepAlive(&args[0])
	return call.errno
}

// changeCEnvironment keeps C's copy of the environment in step, if there is one.
func changeCEnvironment(change unsafe.Pointer, key, value string) {
	if !iscgo {
		return
	}
	text := key + "\x00" + value + "\x00"
	pair := [2]*byte{unsafe.StringData(text), unsafe.StringData(text[len(key)+1:])}
	systemstack(func() { callBriefly(change, addressOf(&pair)) })
}

// What follows is named by the code that cmd/cgo writes.

//go:linkname cgoAlwaysFalse
var cgoAlwaysFalse bool

//go:linkname cgoUse
func cgoUse(any) { throw("cgoUse is only for the compiler to see") }

//go:linkname cgoKeepAlive
func cgoKeepAlive(any) { throw("cgoKeepAlive is only for the compiler to see") }

//go:linkname cgoNoCallback
func cgoNoCallback(promised bool) { getg().noCallback = promised }

//go:linkname _cgo_panic_internal
func _cgo_panic_internal(message *byte) { panic(gostring(message)) }

//go:linkname gostringn
func gostringn(p *byte, n int) string { return stringslite.Clone(unsafe.String(p, n)) }

//go:linkname gobytes
func gobytes(p *byte, n int) []byte {
	if n < 0 {
		panic(errorString("gobytes: length out of range"))
	}
	copied := make([]byte, n)
	copy(copied, unsafe.Slice(p, n))
	return copied
}

//go:linkname lockedOSThread
func lockedOSThread() bool { return getg().lockedm != nil }
