// The first instructions of the process. start.go continues from here.

#include "go_asm.h"
#include "textflag.h"

// The kernel starts us with argc at the top of the stack, followed by argv, envp and auxv.
TEXT _rt0_amd64_linux(SB), NOSPLIT|NOFRAME, $0
	MOVQ	SP, R12
	JMP	·rt0_go(SB)

// rt0_go turns the first thread into m0, with the kernel's stack as its g0, and starts Go.
TEXT ·rt0_go(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	SUBQ	$32, SP
	ANDQ	$~15, SP
	MOVQ	R12, 16(SP)
	XORL	BP, BP

	LEAQ	·g0(SB), R14
	LEAQ	-const_systemStackSize(SP), AX
	MOVQ	AX, (g_stack+stack_lo)(R14)
	MOVQ	SP, (g_stack+stack_hi)(R14)
	MOVQ	SP, (g_sched+gobuf_sp)(R14)
	ADDQ	$const_stackGuard, AX
	MOVQ	AX, g_stackguard0(R14)
	MOVQ	AX, g_stackguard1(R14)

	LEAQ	·m0(SB), BX
	MOVQ	BX, g_m(R14)
	MOVQ	R14, m_g0(BX)
	MOVQ	R14, m_tls(BX)
	XORPS	X15, X15

	// Assembly outside the runtime finds g at -8(FS).
	MOVL	$0x1002, DI // ARCH_SET_FS
	LEAQ	(m_tls+8)(BX), SI
	MOVL	$const_sysArchPrctl, AX
	SYSCALL

	CALL	·check<ABIInternal>(SB)
	MOVQ	16(SP), AX
	CALL	·args<ABIInternal>(SB)
	CALL	·osinit<ABIInternal>(SB)
	CALL	·schedinit<ABIInternal>(SB)
	CALL	·startMainGoroutine<ABIInternal>(SB)
	CALL	·mstart<ABIInternal>(SB)
	INT	$3
