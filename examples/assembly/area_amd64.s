#include "go_asm.h"

// func area(r *rectangle) int
TEXT ·area(SB), $0-16
	MOVQ	r+0(FP), SI
	MOVQ	rectangle_width(SI), AX
	IMULQ	rectangle_height(SI), AX
	MOVQ	AX, ret+8(FP)
	RET
