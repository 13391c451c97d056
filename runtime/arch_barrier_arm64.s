// The write barrier's fast path. While the collector marks, compiled code calls gcWriteBarrierN
// before it stores pointers, and fills the N slots that R25 then addresses. Every other general
// register survives, but for R16, R17 and R27. See gc_barrier.go.

#include "go_asm.h"
#include "textflag.h"
#include "arch_barrier.h"

// RESERVE takes a number of bytes in R25 and returns their address there, or else goes to full.
#define RESERVE(full) \
	MOVD	g_m(g), R16; \
	MOVD	m_p(R16), R16; \
	ADD	$p_barrier, R16; \
	MOVD.P	barrierBuffer_slots(R16), R17; \
	ADD	R25, R17, R27; \
	CMP	$const_barrierBytes, R27; \
	BHI	full; \
	MOVD	R27, (barrierBuffer_used-barrierBuffer_slots)(R16); \
	ADD	R17, R16, R25; \
	RET

TEXT reserve<>(SB), NOSPLIT|NOFRAME, $0-0
	RESERVE(full)

full:
	JMP	flushAndReserve<>(SB)

// Callers treat the vector registers as lost.
TEXT flushAndReserve<>(SB), NOSPLIT, $192-0
full:
	STP	(R0, R1), 8(RSP); STP	(R2, R3), 24(RSP); STP	(R4, R5), 40(RSP)
	STP	(R6, R7), 56(RSP); STP	(R8, R9), 72(RSP); STP	(R10, R11), 88(RSP)
	STP	(R12, R13), 104(RSP); STP	(R14, R15), 120(RSP); STP	(R19, R20), 136(RSP)
	STP	(R21, R22), 152(RSP); STP	(R23, R24), 168(RSP); STP	(R25, R26), 184(RSP)
	CALL	·flushOwnBarrier<ABIInternal>(SB)
	LDP	8(RSP), (R0, R1); LDP	24(RSP), (R2, R3); LDP	40(RSP), (R4, R5)
	LDP	56(RSP), (R6, R7); LDP	72(RSP), (R8, R9); LDP	88(RSP), (R10, R11)
	LDP	104(RSP), (R12, R13); LDP	120(RSP), (R14, R15); LDP	136(RSP), (R19, R20)
	LDP	152(RSP), (R21, R22); LDP	168(RSP), (R23, R24); LDP	184(RSP), (R25, R26)
	RESERVE(full)

#define BARRIER(name, slots) \
TEXT name<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0; \
	MOVD	$(slots*8), R25; \
	JMP	reserve<>(SB)

EACH_BARRIER(BARRIER)
