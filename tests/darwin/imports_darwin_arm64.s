#include "textflag.h"

DATA ·imports+0(SB)/8, $named(SB)
DATA ·imports+8(SB)/8, $anywhere+8(SB)
GLOBL ·imports(SB), NOPTR, $16

TEXT ·address(SB), NOSPLIT, $0-8
	MOVD	$named(SB), R0
	MOVD	R0, ret+0(FP)
	RET
