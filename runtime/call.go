// Declarations for arch_call_*.s. They give the collector a map of each function's arguments.

package runtime

import (
	"internal/abi"
	"unsafe"
)

const (
	regArgsPtrs        = unsafe.Offsetof(abi.RegArgs{}.Ptrs)
	regArgsReturnIsPtr = unsafe.Offsetof(abi.RegArgs{}.ReturnIsPtr)
)

// reflectcall calls fn with the given stack and register arguments, and copies its results back.
//
//go:linkname reflectcall
//go:noescape
func reflectcall(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)

func call64(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call256(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call1K(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call4K(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call16K(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call64K(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call256K(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call1M(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call4M(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call16M(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call64M(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call256M(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)
func call1G(t *_type, fn, stackArgs unsafe.Pointer, stackArgsSize, resultOffset, frameSize uint32, regs *abi.RegArgs)

func spillArgs()
func unspillArgs()

func frameTooLarge() { panic(plainError("arg size to reflect.call more than 1GB")) }
