#include "go_asm.h"
#include "textflag.h"

TEXT ·capture(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	to+0(FP), AX
	MOVQ	BP, context_bp(AX)
	LEAQ	8(SP), BX
	MOVQ	BX, context_sp(AX)
	MOVQ	0(SP), BX
	MOVQ	BX, context_pc(AX)
	RET
