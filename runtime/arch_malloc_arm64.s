// The allocator's shortest path. See mem_malloc.go.

#include "go_asm.h"
#include "textflag.h"

// func newSmall(code uintptr) unsafe.Pointer
TEXT ·newSmall<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	MOVD	g_m(g), R1
	LSR	$16, R0, R2
	MOVD	m_p(R1), R1
	ADD	R2<<const_runShift, R1
	MOVD	(p_runs+run_next)(R1), R2
	MOVD	(p_runs+run_end)(R1), R3
	CMP	R3, R2
	BHS	spent
	ADD	R0.UXTH, R2, R3
	MOVD	R3, (p_runs+run_next)(R1)
	MOVD	R2, R0
	RET

spent:
	JMP	·newSmallFromNewRun<ABIInternal>(SB)
