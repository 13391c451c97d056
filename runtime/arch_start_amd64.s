// The first instructions of the process. start.go continues from here.

#include "go_asm.h"
#include "textflag.h"

// The bits that each level of GOAMD64 needs: in CX from CPUID's leaves 1 and 0x80000001, in BX from
// leaf 7, and among the registers that the kernel saves. The x86-64 psABI defines the levels.
#ifdef GOAMD64_v2
#define LEVEL "v2"
#define BASIC 0x00982201
#define EXTENDED 0x01
#endif

#ifdef GOAMD64_v3
#define LEVEL "v3"
#define BASIC 0x38d83201
#define EXTENDED 0x21
#define STRUCTURED 0x00000128
#define SAVED 0x06
#endif

#ifdef GOAMD64_v4
#define LEVEL "v4"
#define BASIC 0x38d83201
#define EXTENDED 0x21
#define STRUCTURED 0xd0030128
#define SAVED 0xe6
#endif

#ifdef LEVEL
DATA tooOld<>+0(SB)/54, $"This program can only be run on AMD64 processors with "
DATA tooOld<>+54(SB)/2, $LEVEL
DATA tooOld<>+56(SB)/28, $" microarchitecture support.\n"
GLOBL tooOld<>(SB), RODATA, $84

#define REQUIRE(register, bits) \
	NOTL	register; \
	TESTL	$bits, register; \
	JNE	refuse

#define ASK(leaf) \
	MOVL	$leaf, AX; \
	XORL	CX, CX; \
	CPUID

// checkLevel comes before any compiled code, all of which may use the level's instructions.
TEXT checkLevel<>(SB), NOSPLIT|NOFRAME, $0
	ASK(1)
	REQUIRE(CX, BASIC)
	ASK(0x80000001)
	REQUIRE(CX, EXTENDED)
#ifdef STRUCTURED
	ASK(7) // a processor with AVX has this leaf
	REQUIRE(BX, STRUCTURED)
	XORL	CX, CX
	XGETBV
	REQUIRE(AX, SAVED)
#endif
	RET

refuse:
	MOVL	$2, DI
	LEAQ	tooOld<>(SB), SI
	MOVL	$84, DX
	MOVL	$const_sysWrite, AX
	SYSCALL
	MOVL	$1, DI
	MOVL	$const_sysExitGroup, AX
	SYSCALL
	INT	$3
#endif

// The kernel starts us with argc at the top of the stack, followed by argv, envp and auxv.
TEXT _rt0_amd64_linux(SB), NOSPLIT|NOFRAME, $0
	MOVQ	SP, R12
	JMP	·rt0_go(SB)

// The C library calls main if the C linker made the program. argc is still just below argv.
TEXT main(SB), NOSPLIT|NOFRAME, $0
	LEAQ	-8(SI), R12
	JMP	·rt0_go(SB)

// rt0_go turns the first thread into m0, with the kernel's stack as its g0, and starts Go.
TEXT ·rt0_go(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	SUBQ	$32, SP
	ANDQ	$~15, SP
	MOVQ	R12, 16(SP)
	XORL	BP, BP
#ifdef LEVEL
	CALL	checkLevel<>(SB)
#endif

	LEAQ	·g0(SB), R14
	LEAQ	-const_systemStackSize(SP), AX
	MOVQ	AX, (g_stack+stack_lo)(R14)
	MOVQ	SP, (g_stack+stack_hi)(R14)
	MOVQ	SP, g_systemSP(R14)
	ADDQ	$const_stackGuard, AX
	MOVQ	AX, g_stackguard0(R14)
	MOVQ	AX, g_stackguard1(R14)

	LEAQ	·m0(SB), BX
	MOVQ	BX, g_m(R14)
	MOVQ	R14, m_g0(BX)
	MOVQ	R14, m_tls(BX)
#ifndef const_iscgo
	CMPB	·iscgo(SB), $0
	JEQ	alone
	CALL	·shareFirstThread(SB)
	MOVQ	R12, 16(SP)
	JMP	start
#endif

alone:
	// Assembly outside the runtime finds g at -8(FS).
	MOVL	$0x1002, DI // ARCH_SET_FS
	LEAQ	(m_tls+8)(BX), SI
	MOVL	$const_sysArchPrctl, AX
	SYSCALL

start:
	XORPS	X15, X15
	CALL	·check<ABIInternal>(SB)
	MOVQ	16(SP), AX
	CALL	·args<ABIInternal>(SB)
	CALL	·osinit<ABIInternal>(SB)
	CALL	·schedinit<ABIInternal>(SB)
	CALL	·startMainGoroutine<ABIInternal>(SB)
	CALL	·mstart<ABIInternal>(SB)
	INT	$3

	// Only debuggers call these, so this is what links them.
	LEAQ	·debugCallV2<ABIInternal>(SB), AX
	LEAQ	·debugPinnerV1<ABIInternal>(SB), AX
	LEAQ	·mallocgc<ABIInternal>(SB), AX
