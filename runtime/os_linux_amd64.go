// What Linux does in its own way on amd64.

package runtime

const (
	sysWrite         = 1
	sysMmap          = 9
	sysMunmap        = 11
	sysSigaction     = 13
	sysSigprocmask   = 14
	sysSigreturn     = 15
	sysSchedYield    = 24
	sysMadvise       = 28
	sysNanosleep     = 35
	sysSetitimer     = 38
	sysGetpid        = 39
	sysClone         = 56
	sysExitThread    = 60
	sysFcntl         = 72
	sysSigaltstack   = 131
	sysArchPrctl     = 158
	sysGettid        = 186
	sysFutex         = 202
	sysSchedAffinity = 204
	sysTimerCreate   = 222
	sysTimerSettime  = 223
	sysTimerDelete   = 226
	sysClockGettime  = 228
	sysExitGroup     = 231
	sysTgkill        = 234
	sysOpenat        = 257
)

const (
	vdsoPrefix  = "__vdso_"
	vdsoVersion = "LINUX_2.6"
)

// A signalContext is the start of the kernel's ucontext: the interrupted thread's registers.
type signalContext struct {
	_              [5]uintptr
	general        [15]uintptr
	sp, pc         uintptr
	flags, codeSeg uintptr
}

// link returns the link register, which amd64 lacks.
func (c *signalContext) link() uintptr { return 0 }

// returnAddress and undoCall are for a function that has only just been called.
func (c *signalContext) returnAddress() uintptr { return *wordAt(c.sp) }

func (c *signalContext) undoCall() {
	c.pc = c.returnAddress()
	c.sp += wordSize
}

// fakeCall makes the thread continue as if it had called target just before resume.
func (c *signalContext) fakeCall(target, resume uintptr) {
	c.sp -= fakeCallSize
	*wordAt(c.sp), c.pc = resume, target
}

func (c *signalContext) print() {
	const names = "r8 r9 r10r11r12r13r14r15rdirsirbprbxrdxraxrcx"
	print("\n")
	for _, i := range [...]int{13, 11, 14, 12, 8, 9, 10, 0, 1, 2, 3, 4, 5, 6, 7} {
		print(names[3*i:3*i+3], "    ", hex(c.general[i]), "\n")
	}
	print("rsp    ", hex(c.sp), "\nrip    ", hex(c.pc), "\nrflags ", hex(c.flags), "\n")
}
