// What Linux does in its own way on arm64.

package runtime

const (
	sysFcntl         = 25
	sysOpenat        = 56
	sysWrite         = 64
	sysExitThread    = 93
	sysExitGroup     = 94
	sysFutex         = 98
	sysNanosleep     = 101
	sysSetitimer     = 103
	sysTimerCreate   = 107
	sysTimerSettime  = 110
	sysTimerDelete   = 111
	sysClockGettime  = 113
	sysSchedAffinity = 123
	sysSchedYield    = 124
	sysTgkill        = 131
	sysSigaltstack   = 132
	sysSigaction     = 134
	sysSigprocmask   = 135
	sysSigreturn     = 139
	sysGetpid        = 172
	sysGettid        = 178
	sysMunmap        = 215
	sysClone         = 220
	sysMmap          = 222
	sysMadvise       = 233
)

const (
	vdsoPrefix  = "__kernel_"
	vdsoVersion = "LINUX_2.6.39"
)

// A signalContext is the start of the kernel's ucontext: the interrupted thread's registers.
type signalContext struct {
	_            [22]uintptr
	faultAddress uintptr
	general      [31]uintptr
	sp, pc       uintptr
	flags        uintptr
}

const linkRegister = 30

func (c *signalContext) link() uintptr { return c.general[linkRegister] }

// returnAddress and undoCall are for a function that has only just been called.
func (c *signalContext) returnAddress() uintptr { return c.link() }

func (c *signalContext) undoCall() { c.pc = c.returnAddress() }

// fakeCall makes the thread continue as if it had called target just before resume.
func (c *signalContext) fakeCall(target, resume uintptr) {
	c.sp -= fakeCallSize
	*wordAt(c.sp) = c.link()
	c.general[linkRegister], c.pc = resume, target
}

func (c *signalContext) print() {
	print("\n")
	for i, value := range c.general[:linkRegister] {
		padding := "      "
		if i >= 10 {
			padding = padding[1:]
		}
		print("r", i, padding, hex(value), "\n")
	}
	print("lr      ", hex(c.link()), "\nsp      ", hex(c.sp), "\npc      ", hex(c.pc), "\n")
	print("fault   ", hex(c.faultAddress), "\n")
}
