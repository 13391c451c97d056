// Calls whose signature is known only at run time, for package reflect and for finalizers.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"
#include "arch_call.h"

// spillArgs stores the argument registers in the abi.RegArgs that R12 addresses.
TEXT ·spillArgs(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	AX, 0(R12); MOVQ	BX, 8(R12); MOVQ	CX, 16(R12)
	MOVQ	DI, 24(R12); MOVQ	SI, 32(R12); MOVQ	R8, 40(R12)
	MOVQ	R9, 48(R12); MOVQ	R10, 56(R12); MOVQ	R11, 64(R12)
	MOVQ	X0, 72(R12); MOVQ	X1, 80(R12); MOVQ	X2, 88(R12)
	MOVQ	X3, 96(R12); MOVQ	X4, 104(R12); MOVQ	X5, 112(R12)
	MOVQ	X6, 120(R12); MOVQ	X7, 128(R12); MOVQ	X8, 136(R12)
	MOVQ	X9, 144(R12); MOVQ	X10, 152(R12); MOVQ	X11, 160(R12)
	MOVQ	X12, 168(R12); MOVQ	X13, 176(R12); MOVQ	X14, 184(R12)
	RET

// unspillArgs loads them from it.
TEXT ·unspillArgs(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	0(R12), AX; MOVQ	8(R12), BX; MOVQ	16(R12), CX
	MOVQ	24(R12), DI; MOVQ	32(R12), SI; MOVQ	40(R12), R8
	MOVQ	48(R12), R9; MOVQ	56(R12), R10; MOVQ	64(R12), R11
	MOVQ	72(R12), X0; MOVQ	80(R12), X1; MOVQ	88(R12), X2
	MOVQ	96(R12), X3; MOVQ	104(R12), X4; MOVQ	112(R12), X5
	MOVQ	120(R12), X6; MOVQ	128(R12), X7; MOVQ	136(R12), X8
	MOVQ	144(R12), X9; MOVQ	152(R12), X10; MOVQ	160(R12), X11
	MOVQ	168(R12), X12; MOVQ	176(R12), X13; MOVQ	184(R12), X14
	RET

// publishResults copies the integer results that are pointers to where the collector sees them.
TEXT publishResults<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVWLZX	const_regArgsReturnIsPtr(R12), AX

next:
	BSFL	AX, CX
	JEQ	done
	BTRL	CX, AX
	MOVQ	(R12)(CX*8), BX
	MOVQ	BX, const_regArgsPtrs(R12)(CX*8)
	JMP	next

done:
	RET

// The results overwrite zeroes, so copying them back needs no write barrier.
#define CALLER(name, size) \
TEXT name(SB), WRAPPER, $size-48; \
	NO_LOCAL_POINTERS; \
	MOVL	stackArgsSize+24(FP), CX; \
	TESTL	CX, CX; \
	JEQ	5(PC); \
	MOVQ	stackArgs+16(FP), SI; \
	MOVQ	SP, DI; \
	REP; MOVSB; \
	MOVQ	regs+40(FP), R12; \
	CALL	·unspillArgs(SB); \
	MOVQ	fn+8(FP), DX; \
	MOVQ	(DX), R12; \
	PCDATA	$PCDATA_StackMapIndex, $0; \
	CALL	R12; \
	MOVQ	regs+40(FP), R12; \
	CALL	·spillArgs(SB); \
	CALL	publishResults<>(SB); \
	MOVL	stackArgsSize+24(FP), CX; \
	MOVL	resultOffset+28(FP), BX; \
	SUBL	BX, CX; \
	JEQ	6(PC); \
	MOVQ	stackArgs+16(FP), DI; \
	ADDQ	BX, DI; \
	LEAQ	(SP)(BX*1), SI; \
	REP; MOVSB; \
	RET

#define TRY(name, size) \
	CMPL	CX, $size; \
	JHI	3(PC); \
	MOVQ	$name(SB), AX; \
	JMP	AX

TEXT ·reflectcall(SB), NOSPLIT|NOFRAME, $0-48
	MOVL	frameSize+32(FP), CX
	EACH_CALLER(TRY)
	JMP	·frameTooLarge(SB)

EACH_CALLER(CALLER)
