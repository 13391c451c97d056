#include "textflag.h"

DATA ·imports+0(SB)/8, $named(SB)
DATA ·imports+8(SB)/8, $anywhere+8(SB)
GLOBL ·imports(SB), NOPTR, $16

TEXT ·address(SB), NOSPLIT, $0-8
	MOVQ	$named(SB), AX
	MOVQ	AX, ret+0(FP)
	RET
