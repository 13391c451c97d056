// The first instructions of the process. start.go continues from here.

#include "go_asm.h"
#include "textflag.h"

// g is in a register, and also in thread-local storage, for signals and calls that find C running.
// Each file that uses the slot must declare it. Loading it gives its offset, which must go to R27:
// the C linker may rewrite the load, and then takes both of its instructions to have one register.
GLOBL ·tls_g(SB), TLSBSS|DUPOK, $8

#ifdef GOARM64_LSE
DATA tooOld<>+0(SB)/58, $"This program can only run on processors with LSE support.\n"
GLOBL tooOld<>(SB), RODATA, $58

// checkLevel comes before any compiled code, all of which may use the atomic instructions.
TEXT checkLevel<>(SB), NOSPLIT|NOFRAME, $0
	MRS	ID_AA64ISAR0_EL1, R0 // the kernel answers for the processor
	UBFX	$20, R0, $4, R0
	CBZ	R0, refuse
	RET

refuse:
	MOVD	$2, R0
	MOVD	$tooOld<>(SB), R1
	MOVD	$58, R2
	MOVD	$const_sysWrite, R8
	SVC
	MOVD	$1, R0
	MOVD	$const_sysExitGroup, R8
	SVC
	UNDEF
#endif

// The kernel starts us with argc at the top of the stack, followed by argv, envp and auxv.
TEXT _rt0_arm64_linux(SB), NOSPLIT|NOFRAME, $0
	MOVD	RSP, R19
	JMP	·rt0_go(SB)

// The C library calls main if the C linker made the program. argc is still just below argv.
TEXT main(SB), NOSPLIT|NOFRAME, $0
	SUB	$8, R1, R19
	JMP	·rt0_go(SB)

// rt0_go turns the first thread into m0, with the kernel's stack as its g0, and starts Go.
TEXT ·rt0_go(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	SUB	$32, RSP
	MOVD	ZR, R29
#ifdef GOARM64_LSE
	CALL	checkLevel<>(SB)
#endif

	MOVD	$·g0(SB), g
	MOVD	RSP, R1
	SUB	$const_systemStackSize, R1, R0
	STP	(R0, R1), g_stack(g)
	MOVD	R1, g_systemSP(g)
	ADD	$const_stackGuard, R0
	STP	(R0, R0), g_stackguard0(g)

	MOVD	$·m0(SB), R1
	MOVD	R1, g_m(g)
	MOVD	g, m_g0(R1)
	MOVD	g, m_tls(R1)
#ifndef const_iscgo
	MOVBU	·iscgo(SB), R0
	CBZ	R0, alone
	CALL	·shareFirstThread(SB)
	JMP	start
#endif

alone:
	MOVD	·tls_g(SB), R27
	ADD	$m_tls, R1
	SUB	R27, R1
	MSR	R1, TPIDR_EL0

start:
	MOVD	R19, 16(RSP)
	CALL	·check<ABIInternal>(SB)
	MOVD	16(RSP), R0
	CALL	·args<ABIInternal>(SB)
	CALL	·osinit<ABIInternal>(SB)
	CALL	·schedinit<ABIInternal>(SB)
	CALL	·startMainGoroutine<ABIInternal>(SB)
	CALL	·mstart<ABIInternal>(SB)
	UNDEF

	// Only debuggers call these, so this is what links them.
	MOVD	$·debugCallV2<ABIInternal>(SB), R0
	MOVD	$·debugPinnerV1<ABIInternal>(SB), R0
	MOVD	$·mallocgc<ABIInternal>(SB), R0
