// Moving between a goroutine's stack and its thread's system stack.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// SET_G makes gp the thread's g. The slot is m.tls, or is in C's thread-local storage.
#define SET_G(gp, tmp) \
	MOVQ	TLS, tmp; \
	MOVQ	gp, 0(tmp)(TLS*1)

// SAVE_PLACE records in g.sched how to return to the caller of the current frameless function.
#define SAVE_PLACE(tmp) \
	MOVQ	0(SP), tmp; \
	MOVQ	tmp, (g_sched+gobuf_pc)(R14); \
	LEAQ	8(SP), tmp; \
	MOVQ	tmp, (g_sched+gobuf_sp)(R14); \
	MOVQ	BP, (g_sched+gobuf_bp)(R14)

// ENTER_G0 makes the g0 of thread mp current, on an empty stack. It overwrites mp.
#define ENTER_G0(mp) \
	MOVQ	m_g0(mp), R14; \
	SET_G(R14, mp); \
	MOVQ	g_systemSP(R14), SP

// func gogo(gp *g)
TEXT ·gogo<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	SET_G(AX, BX)
	MOVQ	AX, R14
	MOVQ	(g_sched+gobuf_sp)(AX), SP
	MOVQ	(g_sched+gobuf_bp)(AX), BP
	MOVQ	(g_sched+gobuf_ctxt)(AX), DX
	MOVQ	$0, (g_sched+gobuf_ctxt)(AX)
	MOVQ	(g_sched+gobuf_pc)(AX), BX
	JMP	BX

// func mcall(fn func(*g))
TEXT ·mcall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	AX, DX
	SAVE_PLACE(BX)
	MOVQ	R14, AX
	MOVQ	g_m(R14), BX
	ENTER_G0(BX)
	XORL	BP, BP
	MOVQ	0(DX), BX
	CALL	BX
	INT	$3

// func systemstack(fn func())
TEXT ·systemstack<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	AX, DX
	MOVQ	0(DX), AX
	MOVQ	g_m(R14), BX
	CMPQ	R14, m_curg(BX)
	JEQ	switch
	JMP	AX

switch:
	SAVE_PLACE(CX)
	ENTER_G0(BX)
	CALL	AX
	MOVQ	g_m(R14), BX
	MOVQ	m_curg(BX), R14
	SET_G(R14, BX)
	MOVQ	(g_sched+gobuf_sp)(R14), CX
	LEAQ	-8(CX), SP
	RET

// A function's prologue calls morestack when its stack is short or it was asked to stop.
// DX holds its closure. Resuming the goroutine repeats the check.
TEXT ·morestack(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(TLS), R14
	XORPS	X15, X15
	MOVQ	g_m(R14), BX
	CMPQ	R14, m_curg(BX)
	JEQ	goroutine
	CALL	·systemStackOverflow<ABIInternal>(SB)
	INT	$3

goroutine:
	SAVE_PLACE(AX)
	MOVQ	DX, (g_sched+gobuf_ctxt)(R14)
	MOVQ	R14, AX
	ENTER_G0(BX)
	XORL	BP, BP
	CALL	·newstack<ABIInternal>(SB)
	INT	$3

TEXT ·morestack_noctxt(SB), NOSPLIT|NOFRAME, $0-0
	XORL	DX, DX
	JMP	·morestack(SB)

// Every goroutine's first function seems to have been called from goexit's first byte.
TEXT ·goexit<ABIInternal>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0-0
	BYTE	$0x90
	CALL	·exitGoroutine<ABIInternal>(SB)
	BYTE	$0x90

// The state that XSAVE and XRSTOR are to move: that of SSE, AVX and AVX-512, as far as it exists.
#define SELECT_VECTORS \
	MOVL	$0xe6, AX; \
	XORL	DX, DX

// The signal handler fakes a call to saveVectors, having saved the general registers itself.
TEXT ·saveVectors<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(TLS), R14
	MOVQ	g_m(R14), BX
	MOVQ	m_registers(BX), CX
	CMPB	·x86HasAVX(SB), $0
	JEQ	onlySSE
	SELECT_VECTORS
	XSAVE64	registers_vectors(CX)
	VZEROUPPER
	JMP	saved

onlySSE:
	FXSAVE64	registers_vectors(CX)

saved:
	XORPS	X15, X15
	LEAQ	·asyncPreempt<ABIInternal>(SB), AX
	MOVQ	AX, (g_sched+gobuf_pc)(R14)
	MOVQ	SP, (g_sched+gobuf_sp)(R14)
	MOVQ	BP, (g_sched+gobuf_bp)(R14)
	MOVQ	R14, AX
	ENTER_G0(BX)
	XORL	BP, BP
	CALL	·yieldToSignal<ABIInternal>(SB)
	INT	$3

TEXT ·asyncPreempt<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	g_m(R14), CX
	MOVQ	m_registers(CX), CX
	CMPB	·x86HasAVX(SB), $0
	JEQ	onlySSE
	SELECT_VECTORS
	XRSTOR64	registers_vectors(CX)
	JMP	general

onlySSE:
	FXRSTOR64	registers_vectors(CX)

general:
	PUSHQ	registers_flags(CX)
	POPFQ
	MOVQ	0(CX), R8; MOVQ	8(CX), R9; MOVQ	16(CX), R10; MOVQ	24(CX), R11
	MOVQ	32(CX), R12; MOVQ	40(CX), R13; MOVQ	48(CX), R14; MOVQ	56(CX), R15
	MOVQ	64(CX), DI; MOVQ	72(CX), SI; MOVQ	80(CX), BP; MOVQ	88(CX), BX
	MOVQ	96(CX), DX; MOVQ	104(CX), AX; MOVQ	112(CX), CX
	RET

// A fault may come from assembly that has borrowed R14 or X15.
TEXT ·enterSigpanic<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	(TLS), R14
	XORPS	X15, X15
	JMP	·sigpanic<ABIInternal>(SB)

// A failed bounds check calls panicBounds. The function's tables say which registers hold the
// index and the length, so all are saved, in the order of their encodings.
TEXT ·panicBounds<ABIInternal>(SB), NOSPLIT, $144-0
	NO_LOCAL_POINTERS
	MOVQ	AX, 16(SP); MOVQ	CX, 24(SP); MOVQ	DX, 32(SP); MOVQ	BX, 40(SP)
	MOVQ	SI, 64(SP); MOVQ	DI, 72(SP)
	MOVQ	R8, 80(SP); MOVQ	R9, 88(SP); MOVQ	R10, 96(SP); MOVQ	R11, 104(SP)
	MOVQ	R12, 112(SP); MOVQ	R13, 120(SP); MOVQ	R15, 136(SP)
	MOVQ	8(BP), AX
	LEAQ	16(SP), BX
	CALL	·panicBounds64<ABIInternal>(SB)
	RET

TEXT ·abort<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	INT	$3
	UD2

TEXT ·breakpoint<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	BYTE	$0xcc
	RET
