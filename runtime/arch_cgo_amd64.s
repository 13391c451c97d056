// Crossing between Go and C. cgo_call.go describes the stacks.

#include "go_asm.h"
#include "textflag.h"

#define C_SP (m_cgo+cgoThread_sp)

#define SET_G(gp, tmp) \
	MOVQ	TLS, tmp; \
	MOVQ	gp, 0(tmp)(TLS*1)

// TAKE waits until slot holds a thread's record, and moves that to BX.
#define TAKE(slot, again, taken) \
again: \
	XORL	BX, BX; \
	XCHGQ	BX, slot; \
	TESTQ	BX, BX; \
	JNE	taken; \
	MOVL	$const_sysSchedYield, AX; \
	SYSCALL; \
	JMP	again; \
taken:

// ENTER_G0 leaves the thread's own stack to C, and goes on as the g0 of the record in BX.
#define ENTER_G0 \
	MOVQ	SP, C_SP(BX); \
	MOVQ	m_g0(BX), R14; \
	MOVQ	g_systemSP(R14), SP; \
	SET_G(R14, AX); \
	XORL	BP, BP; \
	XORPS	X15, X15

// shareFirstThread starts runtime/cgo, and returns to rt0_go on a new stack for g0.
TEXT ·shareFirstThread(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	0(SP), R13
	ANDQ	$~15, SP
	MOVQ	R14, DI
	LEAQ	setG<>(SB), SI
	XORL	DX, DX
	XORL	CX, CX
	MOVQ	_cgo_init(SB), AX
	CALL	AX

	XORL	DI, DI
	MOVL	$const_systemStackSize, SI
	MOVL	$3, DX      // PROT_READ|PROT_WRITE
	MOVL	$0x22, R10  // MAP_PRIVATE|MAP_ANONYMOUS
	MOVQ	$-1, R8
	XORL	R9, R9
	MOVL	$const_sysMmap, AX
	SYSCALL
	TESTQ	AX, AX
	JGT	mapped
	INT	$3

mapped:
	MOVQ	AX, (g_stack+stack_lo)(R14)
	LEAQ	const_stackGuard(AX), CX
	MOVQ	CX, g_stackguard0(R14)
	MOVQ	CX, g_stackguard1(R14)
	ADDQ	$const_systemStackSize, AX
	MOVQ	AX, (g_stack+stack_hi)(R14)
	SUBQ	$32, AX
	MOVQ	AX, g_systemSP(R14)
	ENTER_G0
	JMP	R13

// The C library calls this as a constructor, with the arguments of main. The runtime starts up on
// the caller's thread, so that its signal handlers come before the program's.
TEXT _rt0_amd64_linux_lib(SB), NOSPLIT|NOFRAME, $0
	PUSHQ	BP; PUSHQ	BX; PUSHQ	R12; PUSHQ	R13; PUSHQ	R14; PUSHQ	R15
	PUSHQ	AX
	LEAQ	-8(SI), R12
	CALL	markAndStart<>(SB)
	POPQ	AX
	POPQ	R15; POPQ	R14; POPQ	R13; POPQ	R12; POPQ	BX; POPQ	BP
	RET

TEXT markAndStart<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	SP, ·constructorSP(SB)
	JMP	·rt0_go(SB)

// leaveConstructor hands m0 to a new thread, and returns from markAndStart.
TEXT ·leaveConstructor<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	·constructorSP(SB), BX
	LEAQ	-24(BX), SP
	XORL	DX, DX
	SET_G(DX, AX)
	MOVQ	R14, 0(SP)
	LEAQ	·pthreadEntry<ABIInternal>(SB), AX
	MOVQ	AX, 16(SP)
	MOVQ	SP, DI
	MOVQ	_cgo_thread_start(SB), AX
	CALL	AX
	MOVQ	BX, SP
	RET

// runtime/cgo calls setG as a thread starts. pthreadEntry publishes g, once it can be used.
TEXT setG<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	DI, R14
	RET

// runtime/cgo calls pthreadEntry just after setG, having saved C's registers.
TEXT ·pthreadEntry<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	MOVQ	g_m(R14), BX
	ENTER_G0
	CALL	·startPthread<ABIInternal>(SB)
	INT	$3

// func leaveThread(mp *m)
//
// It returns to the C that called pthreadEntry, or to the destructor of a foreign thread.
TEXT ·leaveThread<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	AX, BX
	XORL	DX, DX
	SET_G(DX, AX)
	MOVQ	C_SP(BX), SP
	MOVL	$2, DI // SIG_SETMASK
	LEAQ	(m_cgo+cgoThread_exitMask)(BX), SI
	MOVL	$8, R10
	MOVL	$const_sysSigprocmask, AX
	SYSCALL
	MOVL	$0, m_alive(BX)
	RET

// func asmcgocall(fn, arg uintptr) int32
TEXT ·asmcgocall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-20
	MOVQ	SP, (g_sched+gobuf_sp)(R14)
	MOVQ	BP, (g_sched+gobuf_bp)(R14)
	MOVQ	BX, DI
	MOVQ	g_m(R14), BX
	MOVQ	C_SP(BX), CX
	ANDQ	$~15, CX
	MOVQ	CX, SP
	CALL	AX
	MOVQ	(g_sched+gobuf_sp)(R14), SP // a callback may have moved the stack
	MOVQ	(g_sched+gobuf_bp)(R14), BP
	XORPS	X15, X15
	RET

// C calls this before and after a call, to follow its results if the stack moves.
TEXT _cgo_topofstack(SB), NOSPLIT|NOFRAME, $0
	MOVQ	(TLS), AX
	MOVQ	(g_stack+stack_hi)(AX), AX
	RET

// runtime/cgo calls cgocallback with a function and its frame on the stack, having saved C's
// registers. It changes stacks only through its callees, so that the unwinder can pass it.
TEXT ·cgocallback(SB), NOSPLIT|NOFRAME, $0-0
	CALL	enterGoroutine<>(SB)
	CALL	·cgocallbackg<ABIInternal>(SB)
	CALL	leaveGoroutine<>(SB)
	RET

// A frame of systemstack_switch stands for the C between a call and its callback. Its one word is
// the context that a traceback of that C starts from.
TEXT ·systemstack_switch<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	PUSHQ	AX
	BYTE	$0x90
	POPQ	AX
	UD2

TEXT enterGoroutine<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(TLS), R14
	TESTQ	R14, R14
	JNE	known
	CALL	adopt<>(SB)

known:
	MOVQ	g_m(R14), SI
	XORPS	X15, X15
	CMPQ	R14, m_curg(SI)
	JNE	refuse
	CMPQ	g_syscallsp(R14), $0
	JEQ	refuse
	MOVQ	(g_sched+gobuf_sp)(R14), DI
	MOVQ	(g_sched+gobuf_bp)(R14), BP

	// The slot of our return address links this callback to the one outside it.
	MOVQ	0(SP), CX
	MOVQ	C_SP(SI), DX
	MOVQ	DX, 0(SP)
	MOVQ	SP, C_SP(SI)
	MOVQ	32(SP), AX
	LEAQ	-24(DI), SP
	MOVQ	AX, 16(SP)
	LEAQ	·systemstack_switch<ABIInternal>(SB), DX
	ADDQ	$2, DX
	MOVQ	DX, 8(SP)
	MOVQ	CX, 0(SP)
	RET

refuse:
	CALL	·refuseCallback<ABIInternal>(SB)
	INT	$3

TEXT leaveGoroutine<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	0(SP), CX
	LEAQ	24(SP), DI
	MOVQ	DI, (g_sched+gobuf_sp)(R14)
	MOVQ	BP, (g_sched+gobuf_bp)(R14)
	MOVQ	g_m(R14), SI
	MOVQ	C_SP(SI), SP
	MOVQ	0(SP), DX
	MOVQ	DX, C_SP(SI)
	MOVQ	CX, 0(SP)
	RET

// adopt gives a foreign thread a record and a goroutine, and returns by way of resumeForeign.
TEXT adopt<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	TAKE(·spareThread(SB), again, taken)
	ENTER_G0
	CALL	·adoptThread<ABIInternal>(SB)
	INT	$3

TEXT ·resumeForeign<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	g_m(R14), BX
	MOVQ	C_SP(BX), SP
	RET

// cgoSigtramp is the signal handler. It keeps C's registers, since a handler of C's may call it,
// and may pass the signal on to the handler that it replaced.
TEXT ·cgoSigtramp<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	PUSHQ	BP; PUSHQ	BX; PUSHQ	R12; PUSHQ	R13; PUSHQ	R14; PUSHQ	R15
	PUSHQ	DI; PUSHQ	SI; PUSHQ	DX
	CALL	onSignalStack<>(SB)
	POPQ	DX; POPQ	SI; POPQ	DI
	POPQ	R15; POPQ	R14; POPQ	R13; POPQ	R12; POPQ	BX; POPQ	BP
	TESTQ	AX, AX
	JEQ	done
	JMP	AX

done:
	RET

// C may have given the thread another signal stack, or none. A thread that has no record borrows one.
TEXT onSignalStack<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(TLS), R12
	TESTQ	R12, R12
	JEQ	borrow
	MOVQ	R12, R13
	MOVQ	g_m(R12), BX
	JMP	known

	TAKE(·strayThread(SB), borrow, borrowed)
	MOVQ	m_g0(BX), R13

known:
	MOVQ	m_gsignal(BX), R14
	MOVQ	SP, CX
	CMPQ	CX, (g_stack+stack_lo)(R14)
	JCS	switch
	CMPQ	CX, (g_stack+stack_hi)(R14)
	JCS	call

switch:
	MOVQ	g_systemSP(R14), SP

call:
	SUBQ	$48, SP
	MOVQ	CX, 32(SP)
	MOVQ	R12, 40(SP)
	SET_G(R14, AX)
	XORPS	X15, X15
	MOVQ	DI, AX
	MOVQ	SI, BX
	MOVQ	DX, CX
	MOVQ	R13, DI
	CALL	·routeSignal<ABIInternal>(SB)
	MOVQ	40(SP), R12
	MOVQ	32(SP), SP
	SET_G(R12, CX)
	TESTQ	R12, R12
	JNE	done
	MOVQ	g_m(R14), BX
	MOVQ	BX, ·strayThread(SB)

done:
	RET
