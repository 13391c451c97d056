// Moving between a goroutine's stack and its thread's system stack.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// SAVE_PLACE records in g.sched how to return to the caller of the current frameless function.
#define SAVE_PLACE(tmp) \
	MOVQ	0(SP), tmp; \
	MOVQ	tmp, (g_sched+gobuf_pc)(R14); \
	LEAQ	8(SP), tmp; \
	MOVQ	tmp, (g_sched+gobuf_sp)(R14); \
	MOVQ	BP, (g_sched+gobuf_bp)(R14)

// ENTER_G0 makes the g0 of thread mp current, on an empty stack.
#define ENTER_G0(mp) \
	MOVQ	m_g0(mp), R14; \
	MOVQ	R14, m_tls(mp); \
	MOVQ	(g_sched+gobuf_sp)(R14), SP

// func gogo(gp *g)
TEXT ·gogo<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	g_m(AX), BX
	MOVQ	AX, m_tls(BX)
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
	MOVQ	R14, m_tls(BX)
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

// The signal handler fakes a call to asyncPreempt between any two instructions, so it preserves
// every register that compiled code uses. The collector scans its frame conservatively.
TEXT ·asyncPreempt<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	PUSHQ	BP
	MOVQ	SP, BP
	PUSHFQ
	ADJSP	$368
	NOP	SP // vet cannot follow the frame from here
	MOVQ	AX, 0(SP); MOVQ	BX, 8(SP); MOVQ	CX, 16(SP); MOVQ	DX, 24(SP)
	MOVQ	SI, 32(SP); MOVQ	DI, 40(SP); MOVQ	R8, 48(SP); MOVQ	R9, 56(SP)
	MOVQ	R10, 64(SP); MOVQ	R11, 72(SP); MOVQ	R12, 80(SP); MOVQ	R13, 88(SP)
	MOVQ	R14, 96(SP); MOVQ	R15, 104(SP)
	MOVUPS	X0, 112(SP); MOVUPS	X1, 128(SP); MOVUPS	X2, 144(SP); MOVUPS	X3, 160(SP)
	MOVUPS	X4, 176(SP); MOVUPS	X5, 192(SP); MOVUPS	X6, 208(SP); MOVUPS	X7, 224(SP)
	MOVUPS	X8, 240(SP); MOVUPS	X9, 256(SP); MOVUPS	X10, 272(SP); MOVUPS	X11, 288(SP)
	MOVUPS	X12, 304(SP); MOVUPS	X13, 320(SP); MOVUPS	X14, 336(SP); MOVUPS	X15, 352(SP)
	MOVQ	(TLS), R14
	XORPS	X15, X15
	CALL	·yieldToSignal<ABIInternal>(SB)
	MOVUPS	304(SP), X12; MOVUPS	320(SP), X13; MOVUPS	336(SP), X14; MOVUPS	352(SP), X15
	MOVUPS	240(SP), X8; MOVUPS	256(SP), X9; MOVUPS	272(SP), X10; MOVUPS	288(SP), X11
	MOVUPS	176(SP), X4; MOVUPS	192(SP), X5; MOVUPS	208(SP), X6; MOVUPS	224(SP), X7
	MOVUPS	112(SP), X0; MOVUPS	128(SP), X1; MOVUPS	144(SP), X2; MOVUPS	160(SP), X3
	MOVQ	96(SP), R14; MOVQ	104(SP), R15
	MOVQ	64(SP), R10; MOVQ	72(SP), R11; MOVQ	80(SP), R12; MOVQ	88(SP), R13
	MOVQ	32(SP), SI; MOVQ	40(SP), DI; MOVQ	48(SP), R8; MOVQ	56(SP), R9
	MOVQ	0(SP), AX; MOVQ	8(SP), BX; MOVQ	16(SP), CX; MOVQ	24(SP), DX
	ADJSP	$-368
	POPFQ
	POPQ	BP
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
