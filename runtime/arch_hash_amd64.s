// A hash of long memory, in eight lanes of 16 bytes. Each lane starts from its own secret key, and
// goes through two rounds of AES between blocks and three after the last, so that a change in one
// place cannot be undone by a chosen change in another.

#include "textflag.h"

#define EACH_LANE(DO) \
	DO(X0, 0); DO(X1, 16); DO(X2, 32); DO(X3, 48); \
	DO(X4, 64); DO(X5, 80); DO(X6, 96); DO(X7, 112)

#define START(lane, offset) MOVOU offset(DI), lane; PXOR X8, lane; AESENC lane, lane
#define STIR(lane, offset) AESENC X8, lane
#define ABSORB(lane, offset) MOVOU offset(AX), X9; AESENC X9, lane
#define GATHER(lane, offset) AESENC X8, lane; PXOR lane, X9

// func hashByAES(p unsafe.Pointer, seed, size uintptr, keys *[16]uint64) uintptr
TEXT ·hashByAES<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-40
	MOVQ	BX, X8
	MOVQ	CX, X9
	PUNPCKLQDQ	X9, X8
	EACH_LANE(START)
	LEAQ	-128(AX)(CX*1), DX // the last block, which may overlap the one before

block:
	EACH_LANE(STIR)
	EACH_LANE(ABSORB)
	CMPQ	AX, DX
	JEQ	finish
	ADDQ	$128, AX
	CMPQ	AX, DX
	CMOVQHI	DX, AX
	JMP	block

finish:
	EACH_LANE(STIR)
	EACH_LANE(STIR)
	PXOR	X9, X9
	EACH_LANE(GATHER)
	MOVQ	X9, AX
	RET
