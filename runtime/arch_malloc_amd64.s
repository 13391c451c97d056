// The allocator's shortest path. See mem_malloc.go.

#include "go_asm.h"
#include "textflag.h"

// func newSmall(code uintptr) unsafe.Pointer
TEXT ·newSmall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ	g_m(R14), DX
	MOVWLZX	AX, BX
	SHRL	$16, AX
	IMUL3L	$run__size, AX, CX
	ADDQ	m_p(DX), CX
	MOVQ	(p_runs+run_next)(CX), DX
	CMPQ	DX, (p_runs+run_end)(CX)
	JCC	spent
	ADDQ	DX, BX
	MOVQ	BX, (p_runs+run_next)(CX)
	MOVQ	DX, AX
	RET

spent:
	SHLL	$16, AX
	ORL	BX, AX
	JMP	·newSmallFromNewRun<ABIInternal>(SB)
