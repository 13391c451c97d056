#include "textflag.h"
#include "funcdata.h"

TEXT ·triangle(SB), NOSPLIT, $0-16
	MOVD n+0(FP), R0
	MOVD $0, R7
done:
	Block
	more:
		Loop
			Get R0
			I64Eqz
			BrIf done
			Get R7
			Get R0
			I64Add
			Set R7
			MOVD $-1(R0), R0
			Br more
		End
	End
	MOVD R7, ·total(SB)
	MOVD R7, ret+8(FP)
	RET

TEXT ·scaled(SB), NOSPLIT, $0-16
	F64Load x+0(FP)
	Set F16
	Get SP
	Get F16
	F64Const $2.5
	F64Mul
	F64Store ret+8(FP)
	RET

// Its frame is too large for a new goroutine's stack.
TEXT ·twice(SB), 0, $20000-16
	NO_LOCAL_POINTERS
	MOVD x+0(FP), 0(SP)
	CALL ·next(SB)
	MOVD 8(SP), kept-8(SP)
	MOVD kept-8(SP), 0(SP)
	CALL ·next(SB)
	MOVD 8(SP), ret+8(FP)
	RET

TEXT ·forwarded(SB), NOSPLIT, $0-16
	JMP ·next(SB)
