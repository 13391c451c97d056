// The kernel interfaces that Go code cannot express: threads, signal entry and the clock.

#include "go_asm.h"
#include "textflag.h"

// func clone(flags uintptr, mp *m) int
TEXT ·clone<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ	AX, DI
	MOVQ	m_g0(BX), R12
	MOVQ	g_systemSP(R12), SI
	LEAQ	m_procid(BX), DX
	LEAQ	m_alive(BX), R10
	LEAQ	(m_tls+8)(BX), R8
	MOVL	$const_sysClone, AX
	SYSCALL
	TESTQ	AX, AX
	JEQ	child
	RET

child:
	JMP	threadEntry<>(SB)

TEXT threadEntry<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	MOVQ	R12, R14
	XORL	BP, BP
	CALL	·mstart<ABIInternal>(SB)
	INT	$3

// The kernel calls sigtramp on the thread's signal stack, and restores every register afterwards.
TEXT ·sigtramp<ABIInternal>(SB), NOSPLIT|TOPFRAME, $48-0
	MOVQ	DI, AX
	MOVQ	SI, BX
	MOVQ	DX, CX
	MOVQ	(TLS), DI
	MOVQ	DI, 32(SP)
	MOVQ	g_m(DI), SI
	MOVQ	m_gsignal(SI), R14
	MOVQ	R14, m_tls(SI)
	XORPS	X15, X15
	CALL	·sigtrampgo<ABIInternal>(SB)
	MOVQ	32(SP), DI
	MOVQ	g_m(R14), SI
	MOVQ	DI, m_tls(SI)
	RET

// Debuggers know a signal frame by these exact instructions.
TEXT ·sigreturn__sigaction<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	$const_sysSigreturn, AX
	SYSCALL
	INT	$3

// func readClock(clock uintptr) (sec, nsec int64)
//
// The kernel's code needs an unknown amount of stack, so a goroutine borrows the system stack.
TEXT ·readClock<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ	AX, DI
	MOVQ	SP, R12
	MOVQ	g_m(R14), R13
	CMPQ	R14, m_curg(R13)
	JNE	call
	MOVQ	R12, m_clockSP(R13)
	MOVQ	m_g0(R13), AX
	MOVQ	g_systemSP(AX), SP

call:
	SUBQ	$16, SP
	ANDQ	$~15, SP
	MOVQ	SP, SI
	MOVQ	·vdsoClockGettime(SB), AX
	TESTQ	AX, AX
	JEQ	kernel
	CALL	AX
	XORPS	X15, X15 // C code may use it

done:
	MOVQ	0(SP), AX
	MOVQ	8(SP), BX
	MOVQ	R12, SP
	CMPQ	R14, m_curg(R13)
	JNE	2(PC)
	MOVQ	$0, m_clockSP(R13)
	RET

kernel:
	MOVL	$const_sysClockGettime, AX
	SYSCALL
	JMP	done

// func callVDSO(function, a, b, c, d, e uintptr) int
TEXT ·callVDSO<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-56
	MOVQ	DI, DX
	MOVQ	BX, DI
	XCHGQ	CX, SI
	MOVQ	SP, R12
	ANDQ	$~15, SP
	CALL	AX
	MOVQ	R12, SP
	XORPS	X15, X15
	RET
