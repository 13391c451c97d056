// Copying and clearing memory. The collector may read a pointer while it is being written, so
// whole aligned words are never written in pieces. Each half of a vector counts as such a word.

#include "textflag.h"

// func memmove(to, from unsafe.Pointer, n uintptr)
//
// Up to 128 bytes, everything is loaded before anything is stored, so overlap does not matter.
TEXT ·memmove<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	ADD	R2, R0, R3 // R3 and R4 are the ends
	ADD	R2, R1, R4
	CMP	$16, R2
	BHI	over16
	CMP	$8, R2
	BLO	under8
	MOVD	(R1), R5
	MOVD	-8(R4), R6
	MOVD	R5, (R0)
	MOVD	R6, -8(R3)
	RET

under8:
	TBZ	$2, R2, under4
	MOVWU	(R1), R5
	MOVWU	-4(R4), R6
	MOVW	R5, (R0)
	MOVW	R6, -4(R3)
	RET

under4:
	CBZ	R2, done
	LSR	$1, R2
	MOVBU	(R1), R5
	MOVBU	(R1)(R2), R6
	MOVBU	-1(R4), R7
	MOVB	R5, (R0)
	MOVB	R6, (R0)(R2)
	MOVB	R7, -1(R3)

done:
	RET

over16:
	CMP	$32, R2
	BHI	over32
	FMOVQ	(R1), F0
	FMOVQ	-16(R4), F7
	FMOVQ	F0, (R0)
	FMOVQ	F7, -16(R3)
	RET

over32:
	FLDPQ	(R1), (F0, F1)
	FLDPQ	-32(R4), (F6, F7)
	CMP	$64, R2
	BLS	store64
	FLDPQ	32(R1), (F2, F3)
	FLDPQ	-64(R4), (F4, F5)
	CMP	$128, R2
	BHI	over128

	// The loops below move the middle, and come here for the first and last 64 bytes.
store128:
	FSTPQ	(F2, F3), 32(R0)
	FSTPQ	(F4, F5), -64(R3)

store64:
	FSTPQ	(F0, F1), (R0)
	FSTPQ	(F6, F7), -32(R3)
	RET

over128:
	SUBS	R1, R0, R7 // R7 is the distance from a source byte to its destination
	BEQ	done
	ADD	$64, R0, R5
	AND	$~63, R5   // R5 and R6 bound the middle, in whole cache lines
	SUB	$1, R3, R6
	AND	$~63, R6
	CMP	R2, R7
	BLO	backward
	SUB	R7, R5, R1

forward:
	FLDPQ	32(R1), (F10, F11)
	FLDPQ.P	64(R1), (F8, F9)
	FSTPQ	(F10, F11), 32(R5)
	FSTPQ.P	(F8, F9), 64(R5)
	CMP	R6, R5
	BLO	forward
	JMP	store128

backward:
	SUB	R7, R6, R4

previous:
	FLDPQ	-32(R4), (F10, F11)
	FLDPQ.W	-64(R4), (F8, F9)
	FSTPQ	(F10, F11), -32(R6)
	FSTPQ.W	(F8, F9), -64(R6)
	CMP	R5, R6
	BHI	previous
	JMP	store128

// func memclrNoHeapPointers(p unsafe.Pointer, n uintptr)
TEXT ·memclrNoHeapPointers<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	ADD	R1, R0, R2 // the end
	CMP	$16, R1
	BLO	under16
	STP	(ZR, ZR), (R0)
	STP	(ZR, ZR), -16(R2)
	CMP	$32, R1
	BLS	done
	STP	(ZR, ZR), 16(R0)
	STP	(ZR, ZR), -32(R2)
	CMP	$64, R1
	BLS	done
	VEOR	V0.B16, V0.B16, V0.B16
	FSTPQ	(F0, F0), 32(R0)
	FSTPQ	(F0, F0), -64(R2)
	CMP	$128, R1
	BLS	done

	// R0 and R2 now bound the middle, in whole cache lines.
	ADD	$64, R0
	AND	$~63, R0
	SUB	$1, R2
	AND	$~63, R2
	MOVBU	·clearsLines(SB), R1
	CBZ	R1, stores

lines:
	DC	ZVA, R0
	ADD	$64, R0
	CMP	R2, R0
	BLO	lines
	RET

stores:
	FSTPQ	(F0, F0), 32(R0)
	FSTPQ.P	(F0, F0), 64(R0)
	CMP	R2, R0
	BLO	stores
	RET

under16:
	TBZ	$3, R1, under8
	MOVD	ZR, (R0)
	MOVD	ZR, -8(R2)
	RET

under8:
	TBZ	$2, R1, under4
	MOVW	ZR, (R0)
	MOVW	ZR, -4(R2)
	RET

under4:
	CBZ	R1, done
	LSR	$1, R1
	MOVB	ZR, (R0)
	MOVB	ZR, (R0)(R1)
	MOVB	ZR, -1(R2)

done:
	RET

// func readClearingRule() uintptr
TEXT ·readClearingRule<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MRS	DCZID_EL0, R0
	RET

// func procyield(pauses uint32)
//
// YIELD does nothing on most cores. Emptying the pipeline takes about as long as amd64's PAUSE.
TEXT ·procyield<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-4
again:
	ISB	$15
	SUBSW	$1, R0
	BHI	again
	RET

TEXT ·publicationBarrier<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0xa // ISHST
	RET

TEXT ·finishLoads<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0x9 // ISHLD
	RET
