// Calls whose signature is known only at run time, for package reflect and for finalizers.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"
#include "arch_call.h"

// spillArgs stores the argument registers in the abi.RegArgs that R20 addresses.
TEXT ·spillArgs(SB), NOSPLIT|NOFRAME, $0-0
	STP	(R0, R1), 0(R20); STP	(R2, R3), 16(R20); STP	(R4, R5), 32(R20)
	STP	(R6, R7), 48(R20); STP	(R8, R9), 64(R20); STP	(R10, R11), 80(R20)
	STP	(R12, R13), 96(R20); STP	(R14, R15), 112(R20)
	FSTPD	(F0, F1), 128(R20); FSTPD	(F2, F3), 144(R20); FSTPD	(F4, F5), 160(R20)
	FSTPD	(F6, F7), 176(R20); FSTPD	(F8, F9), 192(R20); FSTPD	(F10, F11), 208(R20)
	FSTPD	(F12, F13), 224(R20); FSTPD	(F14, F15), 240(R20)
	RET

// unspillArgs loads them from it.
TEXT ·unspillArgs(SB), NOSPLIT|NOFRAME, $0-0
	LDP	0(R20), (R0, R1); LDP	16(R20), (R2, R3); LDP	32(R20), (R4, R5)
	LDP	48(R20), (R6, R7); LDP	64(R20), (R8, R9); LDP	80(R20), (R10, R11)
	LDP	96(R20), (R12, R13); LDP	112(R20), (R14, R15)
	FLDPD	128(R20), (F0, F1); FLDPD	144(R20), (F2, F3); FLDPD	160(R20), (F4, F5)
	FLDPD	176(R20), (F6, F7); FLDPD	192(R20), (F8, F9); FLDPD	208(R20), (F10, F11)
	FLDPD	224(R20), (F12, F13); FLDPD	240(R20), (F14, F15)
	RET

// publishResults copies the integer results that are pointers to where the collector sees them.
TEXT publishResults<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVHU	const_regArgsReturnIsPtr(R20), R0

next:
	TBZ	$0, R0, skip
	MOVD	(R20), R1
	MOVD	R1, const_regArgsPtrs(R20)

skip:
	ADD	$8, R20
	LSR	$1, R0
	CBNZ	R0, next
	RET

// copyWords copies R2 bytes, which are whole words, from R1 to R0.
TEXT copyWords<>(SB), NOSPLIT|NOFRAME, $0-0
next:
	CBZ	R2, done
	MOVD.P	8(R1), R3
	MOVD.P	R3, 8(R0)
	SUB	$8, R2
	JMP	next

done:
	RET

// The results overwrite zeroes, so copying them back needs no write barrier.
#define CALLER(name, size) \
TEXT name(SB), WRAPPER, $size-48; \
	NO_LOCAL_POINTERS; \
	ADD	$8, RSP, R0; \
	MOVD	stackArgs+16(FP), R1; \
	MOVWU	stackArgsSize+24(FP), R2; \
	CALL	copyWords<>(SB); \
	MOVD	regs+40(FP), R20; \
	CALL	·unspillArgs(SB); \
	MOVD	fn+8(FP), R26; \
	MOVD	(R26), R20; \
	PCDATA	$PCDATA_StackMapIndex, $0; \
	CALL	(R20); \
	MOVD	regs+40(FP), R20; \
	CALL	·spillArgs(SB); \
	CALL	publishResults<>(SB); \
	MOVD	stackArgs+16(FP), R0; \
	ADD	$8, RSP, R1; \
	MOVWU	stackArgsSize+24(FP), R2; \
	MOVWU	resultOffset+28(FP), R3; \
	ADD	R3, R0; \
	ADD	R3, R1; \
	SUB	R3, R2; \
	CALL	copyWords<>(SB); \
	RET

#define TRY(name, size) \
	MOVD	$size, R1; \
	CMP	R1, R0; \
	BHI	2(PC); \
	JMP	name(SB)

TEXT ·reflectcall(SB), NOSPLIT|NOFRAME, $0-48
	MOVWU	frameSize+32(FP), R0
	EACH_CALLER(TRY)
	JMP	·frameTooLarge(SB)

EACH_CALLER(CALLER)
