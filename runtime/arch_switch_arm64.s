// Moving between a goroutine's stack and its thread's system stack.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

GLOBL ·tls_g(SB), TLSBSS|DUPOK, $8

// SAVE_G makes g the thread's g. The slot is m.tls, or is in C's thread-local storage.
#define SAVE_G \
	MRS	TPIDR_EL0, R16; \
	MOVD	·tls_g(SB), R27; \
	MOVD	g, (R16)(R27)

#define LOAD_G \
	MRS	TPIDR_EL0, R16; \
	MOVD	·tls_g(SB), R27; \
	MOVD	(R16)(R27), g

// SAVE_PLACE records in g.sched that it goes on at pc, with SP as it is.
#define SAVE_PLACE(pc) \
	MOVD	RSP, R16; \
	STP	(R16, pc), (g_sched+gobuf_sp)(g); \
	MOVD	R29, (g_sched+gobuf_bp)(g)

// ENTER_G0 makes the g0 of thread mp current, on an empty stack.
#define ENTER_G0(mp) \
	MOVD	m_g0(mp), g; \
	SAVE_G; \
	MOVD	g_systemSP(g), R16; \
	MOVD	R16, RSP

// func gogo(gp *g)
TEXT ·gogo<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	R0, g
	SAVE_G
	LDP	(g_sched+gobuf_sp)(g), (R0, R1)
	MOVD	R0, RSP
	LDP	(g_sched+gobuf_bp)(g), (R29, R30)
	MOVD	(g_sched+gobuf_ctxt)(g), R26
	MOVD	ZR, (g_sched+gobuf_ctxt)(g)
	JMP	(R1)

// func mcall(fn func(*g))
TEXT ·mcall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	R0, R26
	SAVE_PLACE(R30)
	MOVD	g, R0
	MOVD	g_m(g), R1
	ENTER_G0(R1)
	MOVD	ZR, R29
	MOVD	(R26), R1
	CALL	(R1)
	UNDEF

// func systemstack(fn func())
TEXT ·systemstack<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	R0, R26
	MOVD	(R26), R0
	MOVD	g_m(g), R1
	MOVD	m_curg(R1), R2
	CMP	g, R2
	BEQ	switch
	JMP	(R0)

switch:
	SAVE_PLACE(R30)
	ENTER_G0(R1)
	CALL	(R0)
	MOVD	g_m(g), R1
	MOVD	m_curg(R1), g
	SAVE_G
	LDP	(g_sched+gobuf_sp)(g), (R0, R30)
	MOVD	R0, RSP
	RET

// A function's prologue calls morestack when its stack is short or it was asked to stop.
// R26 holds its closure, and R3 its return address. Resuming the goroutine repeats the check.
TEXT ·morestack(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	g_m(g), R1
	MOVD	m_curg(R1), R2
	CMP	g, R2
	BEQ	goroutine
	CALL	·systemStackOverflow<ABIInternal>(SB)
	UNDEF

goroutine:
	SAVE_PLACE(R30)
	MOVD	R3, (g_sched+gobuf_lr)(g)
	MOVD	R26, (g_sched+gobuf_ctxt)(g)
	MOVD	g, R0
	ENTER_G0(R1)
	MOVD	ZR, R29
	CALL	·newstack<ABIInternal>(SB)
	UNDEF

TEXT ·morestack_noctxt(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	ZR, R26
	JMP	·morestack(SB)

// Every goroutine's first function seems to have been called from goexit's first instruction.
TEXT ·goexit<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	NOOP
	CALL	·exitGoroutine<ABIInternal>(SB)
	NOOP

// EACH_VECTOR_PAIR does MOVE for the vectors of the record that R27 addresses.
#define EACH_VECTOR_PAIR(MOVE) \
	MOVE(0, F0, F1); MOVE(2, F2, F3); MOVE(4, F4, F5); MOVE(6, F6, F7); \
	MOVE(8, F8, F9); MOVE(10, F10, F11); MOVE(12, F12, F13); MOVE(14, F14, F15); \
	MOVE(16, F16, F17); MOVE(18, F18, F19); MOVE(20, F20, F21); MOVE(22, F22, F23); \
	MOVE(24, F24, F25); MOVE(26, F26, F27); MOVE(28, F28, F29); MOVE(30, F30, F31)

#define STORE_VECTORS(n, a, b) FSTPQ (a, b), (registers_vectors+16*n)(R27)
#define LOAD_VECTORS(n, a, b) FLDPQ (registers_vectors+16*n)(R27), (a, b)

// The signal handler fakes a call to saveVectors, having saved the general registers itself.
TEXT ·saveVectors<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	g_m(g), R1
	MOVD	m_registers(R1), R27
	EACH_VECTOR_PAIR(STORE_VECTORS)
	MOVD	$·asyncPreempt<ABIInternal>(SB), R0
	SAVE_PLACE(R0)
	MOVD	R30, (g_sched+gobuf_lr)(g)
	MOVD	g, R0
	ENTER_G0(R1)
	MOVD	ZR, R29
	CALL	·yieldToSignal<ABIInternal>(SB)
	UNDEF

// Jumping back takes a register. Code is never resumed where R27 holds anything.
TEXT ·asyncPreempt<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD	g_m(g), R27
	MOVD	m_registers(R27), R27
	EACH_VECTOR_PAIR(LOAD_VECTORS)
	MOVD	registers_flags(R27), R0
	AND	$0xf0000000, R0
	MSR	R0, NZCV
	LDP	0(R27), (R0, R1); LDP	16(R27), (R2, R3); LDP	32(R27), (R4, R5)
	LDP	48(R27), (R6, R7); LDP	64(R27), (R8, R9); LDP	80(R27), (R10, R11)
	LDP	96(R27), (R12, R13); LDP	112(R27), (R14, R15); LDP	128(R27), (R16, R17)
	LDP	152(R27), (R19, R20); LDP	168(R27), (R21, R22); LDP	184(R27), (R23, R24)
	LDP	200(R27), (R25, R26)
	MOVD	R30, R27
	MOVD.P	const_fakeCallSize(RSP), R30
	JMP	(R27)

// A fault may come from assembly that has borrowed g's register.
TEXT ·enterSigpanic<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	LOAD_G
	JMP	·sigpanic<ABIInternal>(SB)

// A failed bounds check calls panicBounds. The function's tables say which of the first sixteen
// registers hold the index and the length, so all are saved.
TEXT ·panicBounds<ABIInternal>(SB), NOSPLIT, $144-0
	NO_LOCAL_POINTERS
	STP	(R0, R1), 24(RSP); STP	(R2, R3), 40(RSP); STP	(R4, R5), 56(RSP)
	STP	(R6, R7), 72(RSP); STP	(R8, R9), 88(RSP); STP	(R10, R11), 104(RSP)
	STP	(R12, R13), 120(RSP); STP	(R14, R15), 136(RSP)
	MOVD	R30, R0
	ADD	$24, RSP, R1
	CALL	·panicBounds64<ABIInternal>(SB)
	RET

TEXT ·abort<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	BRK
	UNDEF

TEXT ·breakpoint<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	BRK
	RET
