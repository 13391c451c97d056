// Moving between a goroutine's stack and its thread's system stack.

#include "go_asm.h"
#include "asm_amd64.h"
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

// From GOAMD64=v3 on, compiled code uses the whole of each vector register.
#ifdef hasAVX2
#define SAVE_VECTOR(x, y, n) VMOVUPS y, (112+32*n)(SP)
#define LOAD_VECTOR(x, y, n) VMOVUPS (112+32*n)(SP), y
#else
#define SAVE_VECTOR(x, y, n) MOVUPS x, (112+32*n)(SP)
#define LOAD_VECTOR(x, y, n) MOVUPS (112+32*n)(SP), x
#endif

#define EACH_VECTOR(move) \
	move(X0, Y0, 0); move(X1, Y1, 1); move(X2, Y2, 2); move(X3, Y3, 3); \
	move(X4, Y4, 4); move(X5, Y5, 5); move(X6, Y6, 6); move(X7, Y7, 7); \
	move(X8, Y8, 8); move(X9, Y9, 9); move(X10, Y10, 10); move(X11, Y11, 11); \
	move(X12, Y12, 12); move(X13, Y13, 13); move(X14, Y14, 14); move(X15, Y15, 15)

// The signal handler fakes a call to asyncPreempt between any two instructions, so it preserves
// every register that compiled code uses. The collector scans its frame conservatively.
TEXT ·asyncPreempt<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	PUSHQ	BP
	MOVQ	SP, BP
	PUSHFQ
	ADJSP	$624
	NOP	SP // vet cannot follow the frame from here
	MOVQ	AX, 0(SP); MOVQ	BX, 8(SP); MOVQ	CX, 16(SP); MOVQ	DX, 24(SP)
	MOVQ	SI, 32(SP); MOVQ	DI, 40(SP); MOVQ	R8, 48(SP); MOVQ	R9, 56(SP)
	MOVQ	R10, 64(SP); MOVQ	R11, 72(SP); MOVQ	R12, 80(SP); MOVQ	R13, 88(SP)
	MOVQ	R14, 96(SP); MOVQ	R15, 104(SP)
	EACH_VECTOR(SAVE_VECTOR)
	MOVQ	(TLS), R14
	XORPS	X15, X15
	CALL	·yieldToSignal<ABIInternal>(SB)
	EACH_VECTOR(LOAD_VECTOR)
	MOVQ	96(SP), R14; MOVQ	104(SP), R15
	MOVQ	64(SP), R10; MOVQ	72(SP), R11; MOVQ	80(SP), R12; MOVQ	88(SP), R13
	MOVQ	32(SP), SI; MOVQ	40(SP), DI; MOVQ	48(SP), R8; MOVQ	56(SP), R9
	MOVQ	0(SP), AX; MOVQ	8(SP), BX; MOVQ	16(SP), CX; MOVQ	24(SP), DX
	ADJSP	$-624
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
