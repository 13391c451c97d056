package main

import "syscall"

const sysOldOpen = syscall.SYS_OPEN

func stackPointer(registers *syscall.PtraceRegs) uint64 { return registers.Rsp }
