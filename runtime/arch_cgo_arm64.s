// Crossing between Go and C. cgo_call.go describes the stacks.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

GLOBL ·tls_g(SB), TLSBSS|DUPOK, $8

#define C_SP (m_cgo+cgoThread_sp)

#define SET_G(gp) \
	MRS	TPIDR_EL0, R16; \
	MOVD	·tls_g(SB), R27; \
	MOVD	gp, (R16)(R27)

#define GET_G(gp) \
	MRS	TPIDR_EL0, R16; \
	MOVD	·tls_g(SB), R27; \
	MOVD	(R16)(R27), gp

// TAKE waits until slot holds a thread's record, and moves that to R20. It keeps R0.
#define TAKE(slot, again, empty, taken) \
again: \
	MOVD	$slot, R16; \
	LDAXR	(R16), R20; \
	CBZ	R20, empty; \
	STLXR	ZR, (R16), R17; \
	CBZW	R17, taken; \
	JMP	again; \
empty: \
	MOVD	R0, R20; \
	MOVD	$const_sysSchedYield, R8; \
	SVC; \
	MOVD	R20, R0; \
	JMP	again; \
taken:

// ENTER_G0 leaves the thread's own stack to C, and goes on as the g0 of the record in R20.
#define ENTER_G0 \
	MOVD	RSP, R16; \
	MOVD	R16, C_SP(R20); \
	MOVD	m_g0(R20), g; \
	MOVD	g_systemSP(g), R16; \
	MOVD	R16, RSP; \
	SET_G(g); \
	MOVD	ZR, R29

// The registers that C expects a function to keep take this much of a frame, with four words at its
// bottom to spare.
#define C_FRAME 192

#define PUSH_C_REGISTERS \
	SUB	$C_FRAME, RSP; \
	STP	(R19, R20), 32(RSP); STP	(R21, R22), 48(RSP); STP	(R23, R24), 64(RSP); \
	STP	(R25, R26), 80(RSP); STP	(R27, g), 96(RSP); STP	(R29, R30), 112(RSP); \
	FSTPD	(F8, F9), 128(RSP); FSTPD	(F10, F11), 144(RSP); \
	FSTPD	(F12, F13), 160(RSP); FSTPD	(F14, F15), 176(RSP)

#define POP_C_REGISTERS \
	LDP	32(RSP), (R19, R20); LDP	48(RSP), (R21, R22); LDP	64(RSP), (R23, R24); \
	LDP	80(RSP), (R25, R26); LDP	96(RSP), (R27, g); LDP	112(RSP), (R29, R30); \
	FLDPD	128(RSP), (F8, F9); FLDPD	144(RSP), (F10, F11); \
	FLDPD	160(RSP), (F12, F13); FLDPD	176(RSP), (F14, F15); \
	ADD	$C_FRAME, RSP

// shareFirstThread starts runtime/cgo, and returns to rt0_go on a new stack for g0. It keeps R19.
TEXT ·shareFirstThread(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	R30, R21
	MOVD	g, R0
	MOVD	$setG<>(SB), R1
	MOVD	ZR, R2
	MOVD	ZR, R3
	MOVD	_cgo_init(SB), R4
	CALL	(R4)

	MOVD	ZR, R0
	MOVD	$const_systemStackSize, R1
	MOVD	$3, R2    // PROT_READ|PROT_WRITE
	MOVD	$0x22, R3 // MAP_PRIVATE|MAP_ANONYMOUS
	MOVD	$-1, R4
	MOVD	ZR, R5
	MOVD	$const_sysMmap, R8
	SVC
	TBZ	$63, R0, mapped
	UNDEF

mapped:
	ADD	R0, R1
	STP	(R0, R1), g_stack(g)
	ADD	$const_stackGuard, R0
	STP	(R0, R0), g_stackguard0(g)
	SUB	$32, R1
	MOVD	R1, g_systemSP(g)
	MOVD	g_m(g), R20
	ENTER_G0
	JMP	(R21)

// The C library calls this as a constructor, with the arguments of main. The runtime starts up on
// the caller's thread, so that its signal handlers come before the program's.
TEXT _rt0_arm64_linux_lib(SB), NOSPLIT|NOFRAME, $0
	PUSH_C_REGISTERS
	SUB	$8, R1, R19
	CALL	markAndStart<>(SB)
	POP_C_REGISTERS
	RET

TEXT markAndStart<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	R30, (RSP)
	MOVD	RSP, R0
	MOVD	R0, ·constructorSP(SB)
	JMP	·rt0_go(SB)

// leaveConstructor hands m0 to a new thread, and returns from markAndStart.
TEXT ·leaveConstructor<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	·constructorSP(SB), R0
	MOVD	R0, RSP
	SET_G(ZR)
	MOVD	g, 8(RSP)
	MOVD	$·pthreadEntry<ABIInternal>(SB), R1
	MOVD	R1, 24(RSP)
	ADD	$8, R0
	MOVD	_cgo_thread_start(SB), R1
	CALL	(R1)
	MOVD	(RSP), R30
	RET

// runtime/cgo calls setG as a thread starts. pthreadEntry publishes g, once it can be used.
TEXT setG<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	R0, g
	RET

// runtime/cgo calls pthreadEntry just after setG, having saved C's general registers.
TEXT ·pthreadEntry<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	PUSH_C_REGISTERS
	CALL	runPthread<>(SB)
	POP_C_REGISTERS
	RET

TEXT runPthread<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	MOVD	R30, (RSP)
	MOVD	g_m(g), R20
	ENTER_G0
	CALL	·startPthread<ABIInternal>(SB)
	UNDEF

// func leaveThread(mp *m)
//
// It returns from runPthread, or to the destructor of a foreign thread.
TEXT ·leaveThread<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	R0, R20
	SET_G(ZR)
	MOVD	C_SP(R20), R0
	MOVD	R0, RSP
	MOVD	$2, R0 // SIG_SETMASK
	ADD	$(m_cgo+cgoThread_exitMask), R20, R1
	MOVD	ZR, R2
	MOVD	$8, R3
	MOVD	$const_sysSigprocmask, R8
	SVC
	ADD	$m_alive, R20
	STLRW	ZR, (R20)
	MOVD	(RSP), R30
	RET

// func asmcgocall(fn, arg uintptr) int32
TEXT ·asmcgocall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-20
	MOVD	RSP, R2
	STP	(R2, R30), (g_sched+gobuf_sp)(g)
	MOVD	R29, (g_sched+gobuf_bp)(g)
	MOVD	g_m(g), R2
	MOVD	C_SP(R2), R2
	AND	$~15, R2, RSP
	MOVD	R0, R16
	MOVD	R1, R0
	CALL	(R16)
	LDP	(g_sched+gobuf_sp)(g), (R2, R30) // a callback may have moved the stack
	MOVD	R2, RSP
	MOVD	(g_sched+gobuf_bp)(g), R29
	RET

// C calls this before and after a call, to follow its results if the stack moves. Finding g
// takes R27, which C expects to be kept.
TEXT _cgo_topofstack(SB), NOSPLIT|NOFRAME, $0
	MOVD	R27, R1
	GET_G(R0)
	MOVD	(g_stack+stack_hi)(R0), R0
	MOVD	R1, R27
	RET

// runtime/cgo calls this just before cgocallback.
TEXT ·load_g(SB), NOSPLIT|NOFRAME, $0-0
	GET_G(g)
	RET

// runtime/cgo calls cgocallback with a function and its frame on the stack, having saved C's
// registers. It changes stacks only through its callees, so that the unwinder can pass it.
TEXT ·cgocallback(SB), NOSPLIT, $0-0
	CALL	enterGoroutine<>(SB)
	CALL	·cgocallbackg<ABIInternal>(SB)
	CALL	leaveGoroutine<>(SB)
	RET

// A frame of systemstack_switch stands for the C between a call and its callback. Its one word is
// the context that a traceback of that C starts from.
TEXT ·systemstack_switch<ABIInternal>(SB), NOSPLIT, $8-0
	NO_LOCAL_POINTERS
	NOOP
	UNDEF

#define SWITCH_FRAME 32
#define SWITCH_RETURN 16 // past its prologue and one instruction
#define CALLBACK_FRAME 16

// On C's stack, the top word of cgocallback's frame and the word above are free. With the function
// and its frame, which follow, they make the record of the callback.
#define RECORD 8

TEXT enterGoroutine<>(SB), NOSPLIT|NOFRAME, $0-0
	CBNZ	g, known
	JMP	adopt<>(SB)

known:
	MOVD	g_m(g), R20
	MOVD	m_curg(R20), R0
	CMP	g, R0
	BNE	refuse
	MOVD	g_syscallsp(g), R0
	CBZ	R0, refuse

	MOVD	C_SP(R20), R0
	MOVD	(RSP), R1
	ADD	$RECORD, RSP, R2
	STP	(R0, R1), callback_outer(R2)
	MOVD	R2, C_SP(R20)
	MOVD	callback__size(R2), R3 // the context

	// The goroutine gets a frame of systemstack_switch, and one of cgocallback.
	LDP	(g_sched+gobuf_sp)(g), (R0, R1)
	MOVD	(g_sched+gobuf_bp)(g), R29
	SUB	$(SWITCH_FRAME+8), R0
	STP	(R29, R1), (R0)
	MOVD	R3, 16(R0)
	MOVD	$·systemstack_switch<ABIInternal>(SB), R1
	ADD	$SWITCH_RETURN, R1
	SUB	$CALLBACK_FRAME, R0, R29
	STP	(R0, R1), (R29)
	ADD	$8, R29, R0
	MOVD	R0, RSP
	RET

refuse:
	CALL	·refuseCallback<ABIInternal>(SB)
	UNDEF

TEXT leaveGoroutine<>(SB), NOSPLIT|NOFRAME, $0-0
	LDP	(CALLBACK_FRAME-8)(RSP), (R29, R1)
	ADD	$(CALLBACK_FRAME+SWITCH_FRAME), RSP, R0
	STP	(R0, R1), (g_sched+gobuf_sp)(g)
	MOVD	R29, (g_sched+gobuf_bp)(g)
	MOVD	g_m(g), R20
	MOVD	C_SP(R20), R0
	MOVD	callback_outer(R0), R1
	SUB	$RECORD, R0
	MOVD	R0, RSP
	MOVD	R1, C_SP(R20)
	RET

// adopt gives a foreign thread a record and a goroutine, and starts again by way of resumeForeign.
TEXT adopt<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	MOVD	R30, RECORD(RSP)
	TAKE(·spareThread(SB), again, empty, taken)
	ENTER_G0
	CALL	·adoptThread<ABIInternal>(SB)
	UNDEF

// asmcgocall calls resumeForeign with SP as adopt left it.
TEXT ·resumeForeign<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	RECORD(RSP), R30
	JMP	enterGoroutine<>(SB)

// cgoSigtramp is the signal handler. It keeps C's registers, since a handler of C's may call it,
// and may pass the signal on to the handler that it replaced.
TEXT ·cgoSigtramp<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	PUSH_C_REGISTERS
	STP	(R0, R1), 8(RSP)
	MOVD	R2, 24(RSP)
	CALL	onSignalStack<>(SB)
	MOVD	R0, R16
	LDP	8(RSP), (R0, R1)
	MOVD	24(RSP), R2
	POP_C_REGISTERS
	CBZ	R16, done
	JMP	(R16)

done:
	RET

// C may have given the thread another signal stack, or none. A thread that has no record borrows one.
TEXT onSignalStack<>(SB), NOSPLIT|NOFRAME, $0-0
	GET_G(R19)
	CBZ	R19, borrow
	MOVD	R19, R3
	MOVD	g_m(R19), R20
	JMP	known

	TAKE(·strayThread(SB), borrow, empty, borrowed)
	MOVD	m_g0(R20), R3

known:
	MOVD	m_gsignal(R20), g
	MOVD	RSP, R4
	LDP	g_stack(g), (R5, R6)
	MOVD	g_systemSP(g), R7
	CMP	R5, R4
	CCMP	HS, R4, R6, $2 // below the stack counts as above it
	CSEL	LO, R4, R7, R7
	SUB	$64, R7
	MOVD	R7, RSP
	STP	(R4, R19), 40(RSP)
	MOVD	R30, (RSP)
	SET_G(g)
	CALL	·routeSignal<ABIInternal>(SB)
	MOVD	(RSP), R30
	LDP	40(RSP), (R4, R19)
	MOVD	R4, RSP
	SET_G(R19)
	CBNZ	R19, done
	MOVD	g_m(g), R20
	MOVD	$·strayThread(SB), R16
	STLR	R20, (R16)

done:
	RET
