// Start-up, in the order it happens. rt0_go (arch_start_*.s) sets up g0 and m0, then calls check,
// args, osinit, schedinit, startMainGoroutine and mstart. The scheduler's first goroutine is main,
// which runs the package initializers and main.main.
//
// No thread is created and the collector does nothing until the program needs them.

package runtime

import (
	"internal/runtime/exithook"
	"unsafe"
)

var (
	m0 m // the first thread
	g0 g // its system stack

	argv, envp []*byte
	auxv       []uintptr

	numCPU    int32
	startTime int64
)

func rt0_go()

// check confirms the layouts that other tools rely on.
func check() {
	if unsafe.Offsetof(g0.stackguard0) != 16 || unsafe.Offsetof(g0.goid) != 152 {
		throw("g does not have Go's layout")
	}
	if firstmoduledata.pcHeader.magic != pclntabMagic {
		throw("the function table comes from another Go release")
	}
}

// args finds the three lists that the kernel left on the stack.
func args(top *uintptr) {
	argv = unsafe.Slice((**byte)(unsafe.Add(unsafe.Pointer(top), wordSize)), *top)
	env := addressOf(top) + (*top+2)*wordSize
	aux := env
	for *wordAt(aux) != 0 {
		aux += wordSize
	}
	envp = unsafe.Slice((**byte)(pointerTo(env)), (aux-env)/wordSize)
	aux += wordSize
	if iscgo {
		argv, envp = snapshot(argv), snapshot(envp)
		for *wordAt(aux) == 0 {
			aux += wordSize // C has removed a variable
		}
	}
	n := uintptr(0)
	for *wordAt(aux + n*wordSize) != 0 {
		n += 2
	}
	auxv = unsafe.Slice(wordAt(aux), n)
}

// osinit learns about the machine and the process.
func osinit() {
	m0.procid = uint64(syscall3(sysGettid, 0, 0, 0))
	processID = uintptr(m0.procid)
	if inLibrary() {
		processID = uintptr(syscall3(sysGetpid, 0, 0, 0))
	}
	osPageSize = max(auxValue(auxPageSize), minOSPageSize)
	findVDSOFunctions(auxValue(auxVDSO))
	startTime = nanotime()
	numCPU = countCPUs()
	seedRandom(auxValue(auxRandom))
	if !inLibrary() {
		reopenStandardFiles()
	}
}

// schedinit prepares the heap, signals and processors, and gives m0 a processor.
func schedinit() {
	readSettings()
	placeHeap()
	initSizeClasses()
	initPacer()
	registerFirstThread()
	installSignalHandlers()
	resizeProcessors(initialProcs())
	m0.acquire(takeIdleProcessor())
	detectFeatures()
	initHashKeys()
}

func startMainGoroutine() {
	entry := main
	runqput(m0.p, newGoroutine(*(**funcval)(unsafe.Pointer(&entry)), &g0, 0), true)
}

// mstart is where every thread, the first included, enters the scheduler.
func mstart() {
	mp := getg().m
	if inLibrary() && !mp.cgo.launched {
		setSignalMask(signals.inheritedMask)
		leaveConstructor()
	}
	enableSignals(mp)
	mp.restoreTiming() // a new thread has its maker's
	if mp == monitor.thread {
		runMonitor()
	}
	if mp != &m0 {
		mp.acquire(mp.nextp)
	}
	schedule()
}

//go:linkname main_main main.main
func main_main()

// runtime_inittasks is filled in by the linker.
var runtime_inittasks []*initTask

// main is the body of the main goroutine.
func main() {
	// Initializers run on the first thread, so that one of them can keep main.main there.
	mp := getg().m
	mp.lockedInternal++
	mp.bind(getg())

	if debug.schedtrace != 0 {
		systemstack(ensureMonitor)
	}
	exithook.Gosched, exithook.Goid, exithook.Throw = Gosched, currentGoid, throw
	runInitTasks(runtime_inittasks)
	refuseRemovedSettings()
	if iscgo {
		startCgo()
	}
	runInitTasks(firstmoduledata.inittasks)
	if iscgo {
		admitForeignThreads()
	}

	mp.lockedInternal--
	mp.unbindIfUnlocked()

	if inLibrary() {
		return
	}
	mainMain := main_main // an indirect call, as the linker places main.main
	mainMain()

	awaitOtherPanics()
	exithook.Run(0)
	exit(0)
}

func currentGoid() uint64 { return getg().goid }

// An initTask is one package's initializers. Their addresses follow it in memory.
type initTask struct {
	done  uint32
	count uint32
}

func runInitTasks(tasks []*initTask) {
	for _, task := range tasks {
		if task.done != 0 {
			continue
		}
		task.done = 1
		if debug.inittrace != 0 && task.count > 0 {
			traceInit(task)
		} else {
			task.run()
		}
	}
}

func (task *initTask) function(i uintptr) *uintptr {
	return wordAt(addressOf(task) + unsafe.Sizeof(*task) + i*wordSize)
}

func (task *initTask) run() {
	for i := range uintptr(task.count) {
		// A func value is a pointer to a code address, which is what each slot holds.
		slot := task.function(i)
		(*(*func())(unsafe.Pointer(&slot)))()
	}
}

// mapinitnoop stands in for the initializer of a map that the linker dropped.
func mapinitnoop() {}
