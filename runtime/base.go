// Small helpers that every other file uses, and the functions written in assembly.

package runtime

import (
	"internal/abi"
	"unsafe"
)

const (
	wordSize = 8
	maxInt64 = 1<<63 - 1

	microsecond = 1000
	millisecond = 1000 * microsecond
	second      = 1000 * millisecond
)

type _type = abi.Type

// The layouts of built-in values. The linker describes them to debuggers by these names.
type (
	eface struct {
		_type *_type
		data  unsafe.Pointer
	}
	iface struct {
		tab  *abi.ITab
		data unsafe.Pointer
	}
	slice struct {
		array    unsafe.Pointer
		len, cap int
	}
	stringStructDWARF struct {
		str *byte
		len int
	}
	funcval struct{ fn uintptr }
)

func efaceOf(v *any) *eface { return (*eface)(unsafe.Pointer(v)) }

// pointerTo turns an address back into a pointer. What it names must be kept alive some other way.
//
//go:nosplit
func pointerTo(addr uintptr) unsafe.Pointer { return unsafe.Pointer(addr) }

//go:nosplit
func wordAt(addr uintptr) *uintptr { return (*uintptr)(pointerTo(addr)) }

//go:nosplit
func byteAt(addr uintptr) *uint8 { return (*uint8)(pointerTo(addr)) }

//go:nosplit
func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// noescape hides p from escape analysis.
//
//go:linkname noescape
//go:nosplit
func noescape(p unsafe.Pointer) unsafe.Pointer { return pointerTo(uintptr(p)) }

//go:nosplit
func alignUp(n, to uintptr) uintptr { return (n + to - 1) &^ (to - 1) }

var neverTrue bool

// KeepAlive keeps its argument reachable until the call.
func KeepAlive(x any) {
	if neverTrue {
		println(x)
	}
}

// getg returns the running goroutine. The compiler implements it.
func getg() *g

// arch_switch_*.s

// mcall saves the goroutine's place and calls fn on the system stack. fn must not return; mcall
// returns when the goroutine is resumed.
func mcall(fn func(*g))

// systemstack calls fn on the thread's own stack, which neither moves nor is preempted.
//
//go:noescape
func systemstack(fn func())

// gogo resumes gp at gp.sched.
func gogo(gp *g)

func goexit()
func morestack()
func morestack_noctxt()
func abort()

// Breakpoint executes a breakpoint trap.
func Breakpoint() { breakpoint() }

func breakpoint()

// arch_memory_*.s

//go:linkname memmove
//go:noescape
func memmove(to, from unsafe.Pointer, n uintptr)

//go:linkname memclrNoHeapPointers
//go:noescape
func memclrNoHeapPointers(p unsafe.Pointer, n uintptr)

//go:linkname procyield
func procyield(pauses uint32)

// memequal is defined by internal/bytealg.
//
//go:linkname memequal
//go:noescape
func memequal(a, b unsafe.Pointer, size uintptr) bool
