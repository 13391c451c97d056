// The kernel interfaces that Go code cannot express: threads, signal entry and the clock.

#include "go_asm.h"
#include "textflag.h"

GLOBL ·tls_g(SB), TLSBSS|DUPOK, $8

// func clone(flags uintptr, mp *m) int
TEXT ·clone<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	MOVD	m_g0(R1), R19
	ADD	$m_procid, R1, R2
	ADD	$m_tls, R1, R3
	MOVD	·tls_g(SB), R27
	SUB	R27, R3
	ADD	$m_alive, R1, R4
	MOVD	g_systemSP(R19), R1
	MOVD	$const_sysClone, R8
	SVC
	CBZ	R0, child
	RET

child:
	JMP	threadEntry<>(SB)

TEXT threadEntry<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	MOVD	R19, g
	MOVD	ZR, R29
	CALL	·mstart<ABIInternal>(SB)
	UNDEF

// The kernel calls sigtramp on the thread's signal stack, and restores every register afterwards.
TEXT ·sigtramp<ABIInternal>(SB), NOSPLIT|TOPFRAME, $48-0
	MRS	TPIDR_EL0, R16
	MOVD	·tls_g(SB), R27
	MOVD	(R16)(R27), R3
	MOVD	R3, 40(RSP)
	MOVD	g_m(R3), R4
	MOVD	m_gsignal(R4), g
	MOVD	g, m_tls(R4)
	CALL	·sigtrampgo<ABIInternal>(SB)
	MOVD	40(RSP), R3
	MOVD	g_m(g), R4
	MOVD	R3, m_tls(R4)
	RET

// Debuggers know a signal frame by these exact instructions.
TEXT ·sigreturn__sigaction<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	$const_sysSigreturn, R8
	SVC
	UNDEF

// func readClock(clock uintptr) (sec, nsec int64)
//
// The kernel's code needs an unknown amount of stack, so a goroutine borrows the system stack.
TEXT ·readClock<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	MOVD.W	R30, -const_fakeCallSize(RSP)
	MOVD	RSP, R20
	MOVD	R20, R1
	MOVD	g_m(g), R21
	MOVD	m_curg(R21), R22
	CMP	g, R22
	BNE	call
	MOVD	R20, m_clockSP(R21)
	MOVD	m_g0(R21), R1
	MOVD	g_systemSP(R1), R1

call:
	SUB	$16, R1
	MOVD	R1, RSP
	MOVD	·vdsoClockGettime(SB), R2
	CBZ	R2, kernel
	CALL	(R2)

done:
	LDP	(RSP), (R0, R1)
	MOVD	R20, RSP
	CMP	g, R22
	BNE	2(PC)
	MOVD	ZR, m_clockSP(R21)
	MOVD.P	const_fakeCallSize(RSP), R30
	RET

kernel:
	MOVD	$const_sysClockGettime, R8
	SVC
	JMP	done

// func callVDSO(function, a, b, c, d, e uintptr) int
//
// C overwrites the word below SP, so this frame keeps no frame pointer there.
TEXT ·callVDSO<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-56
	MOVD.W	R30, -16(RSP)
	MOVD	R0, R16
	MOVD	R1, R0; MOVD	R2, R1; MOVD	R3, R2; MOVD	R4, R3; MOVD	R5, R4
	CALL	(R16)
	MOVD.P	16(RSP), R30
	RET
