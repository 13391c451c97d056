// The write barrier's fast path. While the collector marks, compiled code calls gcWriteBarrierN
// before it stores pointers, and fills the N slots that R11 then addresses. Every other general
// register survives. See gc_barrier.go.

#include "go_asm.h"
#include "textflag.h"
#include "arch_barrier.h"

// reserve takes a number of bytes in R11 and returns their address there.
TEXT reserve<>(SB), NOSPLIT, $112-0
	MOVQ	R12, 96(SP)
	MOVQ	R13, 104(SP)

retry:
	MOVQ	g_m(R14), R13
	MOVQ	m_p(R13), R13
	MOVQ	(p_barrier+barrierBuffer_used)(R13), R12
	ADDQ	R11, R12
	CMPQ	R12, $const_barrierBytes
	JHI	full
	MOVQ	R12, (p_barrier+barrierBuffer_used)(R13)
	SUBQ	R11, R12
	LEAQ	(p_barrier+barrierBuffer_slots)(R13)(R12*1), R11
	MOVQ	96(SP), R12
	MOVQ	104(SP), R13
	RET

full:
	// Callers treat the vector registers as lost.
	MOVQ	AX, 0(SP); MOVQ	BX, 8(SP); MOVQ	CX, 16(SP); MOVQ	DX, 24(SP)
	MOVQ	SI, 32(SP); MOVQ	DI, 40(SP); MOVQ	R8, 48(SP); MOVQ	R9, 56(SP)
	MOVQ	R10, 64(SP); MOVQ	R11, 72(SP); MOVQ	R15, 80(SP)
	CALL	·flushOwnBarrier<ABIInternal>(SB)
	MOVQ	0(SP), AX; MOVQ	8(SP), BX; MOVQ	16(SP), CX; MOVQ	24(SP), DX
	MOVQ	32(SP), SI; MOVQ	40(SP), DI; MOVQ	48(SP), R8; MOVQ	56(SP), R9
	MOVQ	64(SP), R10; MOVQ	72(SP), R11; MOVQ	80(SP), R15
	JMP	retry

#define BARRIER(name, slots) \
TEXT name<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0; \
	MOVL	$(slots*8), R11; \
	JMP	reserve<>(SB)

EACH_BARRIER(BARRIER)
