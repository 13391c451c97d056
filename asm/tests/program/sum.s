#include "textflag.h"
#include "funcdata.h"
TEXT ·sum(SB),0,$16-16
	NO_LOCAL_POINTERS
	MOVQ n+0(FP), AX
	TESTQ AX, AX
	JZ done
	DECQ AX
	MOVQ AX, (SP)
	CALL ·sum(SB)
	MOVQ 8(SP), AX
	ADDQ n+0(FP), AX
done:
	MOVQ AX, ret+8(FP)
	RET
TEXT ·constant(SB),NOSPLIT,$0-8
	MOVSD $0.5, X0
	ADDSD k<>(SB), X0
	MOVSD X0, ret+0(FP)
	RET
DATA k<>(SB)/8, $2.0
GLOBL k<>(SB), RODATA, $8
