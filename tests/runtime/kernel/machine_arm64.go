package main

import "syscall"

// There is only openat, so this is the number of no call.
const sysOldOpen = 1 << 16

func stackPointer(registers *syscall.PtraceRegs) uint64 { return registers.Sp }
