// Copying and clearing memory. The collector may read a pointer while it is being written, so
// whole aligned words are never written in pieces.

#include "textflag.h"

// func memmove(to, from unsafe.Pointer, n uintptr)
//
// Up to 128 bytes, everything is loaded before anything is stored, so overlap does not matter.
TEXT ·memmove<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-24
	CMPQ	CX, $16
	JHI	over16
	CMPQ	CX, $8
	JCS	under8
	MOVQ	(BX), DX
	MOVQ	-8(BX)(CX*1), SI
	MOVQ	DX, (AX)
	MOVQ	SI, -8(AX)(CX*1)
	RET

under8:
	CMPQ	CX, $4
	JCS	under4
	MOVL	(BX), DX
	MOVL	-4(BX)(CX*1), SI
	MOVL	DX, (AX)
	MOVL	SI, -4(AX)(CX*1)
	RET

under4:
	TESTQ	CX, CX
	JEQ	done
	MOVQ	CX, R8
	SHRQ	$1, R8
	MOVBLZX	(BX), DX
	MOVBLZX	(BX)(R8*1), SI
	MOVBLZX	-1(BX)(CX*1), DI
	MOVB	DX, (AX)
	MOVB	SI, (AX)(R8*1)
	MOVB	DI, -1(AX)(CX*1)

done:
	RET

over16:
	MOVOU	(BX), X0
	MOVOU	-16(BX)(CX*1), X7
	CMPQ	CX, $32
	JLS	store32
	MOVOU	16(BX), X1
	MOVOU	-32(BX)(CX*1), X6
	CMPQ	CX, $64
	JLS	store64
	MOVOU	32(BX), X2
	MOVOU	48(BX), X3
	MOVOU	-64(BX)(CX*1), X4
	MOVOU	-48(BX)(CX*1), X5
	CMPQ	CX, $128
	JHI	over128

	// The loops below move the middle, and come here for the first and last 64 bytes.
store128:
	MOVOU	X2, 32(AX)
	MOVOU	X3, 48(AX)
	MOVOU	X4, -64(AX)(CX*1)
	MOVOU	X5, -48(AX)(CX*1)

store64:
	MOVOU	X1, 16(AX)
	MOVOU	X6, -32(AX)(CX*1)

store32:
	MOVOU	X0, (AX)
	MOVOU	X7, -16(AX)(CX*1)
	RET

over128:
	MOVQ	BX, SI
	SUBQ	AX, SI             // SI is the distance from a destination byte to its source
	JEQ	done
	LEAQ	64(AX), DI
	ANDQ	$~63, DI           // DI and R8 bound the middle, in whole cache lines
	LEAQ	-1(AX)(CX*1), R8
	ANDQ	$~63, R8
	MOVQ	AX, DX
	SUBQ	BX, DX
	CMPQ	DX, CX
	JCS	backward
	CMPQ	CX, $2048
	JCC	long

forward:
	CMPB	·hasAVX2(SB), $0
	JEQ	forwardSSE

forwardAVX:
	VMOVDQU	(DI)(SI*1), Y8
	VMOVDQU	32(DI)(SI*1), Y9
	VMOVDQA	Y8, (DI)
	VMOVDQA	Y9, 32(DI)
	ADDQ	$64, DI
	CMPQ	DI, R8
	JCS	forwardAVX
	VZEROUPPER
	JMP	store128

forwardSSE:
	MOVOU	(DI)(SI*1), X8
	MOVOU	16(DI)(SI*1), X9
	MOVO	X8, (DI)
	MOVO	X9, 16(DI)
	ADDQ	$32, DI
	CMPQ	DI, R8
	JCS	forwardSSE
	JMP	store128

long:
	// The string instruction is slow when the source is just ahead of the destination.
	CMPB	·hasFastStrings(SB), $0
	JEQ	forward
	CMPQ	SI, $64
	JCS	forward
	MOVQ	CX, DX
	MOVQ	R8, CX
	SUBQ	DI, CX
	SHRQ	$3, CX
	ADDQ	DI, SI
	REP; MOVSQ
	MOVQ	DX, CX
	JMP	store128

backward:
	CMPB	·hasAVX2(SB), $0
	JEQ	backwardSSE

backwardAVX:
	SUBQ	$64, R8
	VMOVDQU	32(R8)(SI*1), Y9
	VMOVDQU	(R8)(SI*1), Y8
	VMOVDQA	Y9, 32(R8)
	VMOVDQA	Y8, (R8)
	CMPQ	R8, DI
	JHI	backwardAVX
	VZEROUPPER
	JMP	store128

backwardSSE:
	SUBQ	$32, R8
	MOVOU	16(R8)(SI*1), X9
	MOVOU	(R8)(SI*1), X8
	MOVO	X9, 16(R8)
	MOVO	X8, (R8)
	CMPQ	R8, DI
	JHI	backwardSSE
	JMP	store128

// func memclrNoHeapPointers(p unsafe.Pointer, n uintptr)
TEXT ·memclrNoHeapPointers<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	CMPQ	BX, $16
	JCS	under16
	MOVOU	X15, (AX)
	MOVOU	X15, -16(AX)(BX*1)
	CMPQ	BX, $32
	JLS	done
	MOVOU	X15, 16(AX)
	MOVOU	X15, -32(AX)(BX*1)
	CMPQ	BX, $64
	JLS	done
	MOVOU	X15, 32(AX)
	MOVOU	X15, 48(AX)
	MOVOU	X15, -64(AX)(BX*1)
	MOVOU	X15, -48(AX)(BX*1)
	CMPQ	BX, $128
	JLS	done
	LEAQ	64(AX), DI
	ANDQ	$~63, DI
	LEAQ	-1(AX)(BX*1), CX
	ANDQ	$~63, CX
	CMPQ	BX, $2048
	JCS	lines
	CMPB	·hasFastStrings(SB), $0
	JEQ	lines
	SUBQ	DI, CX
	SHRQ	$3, CX
	XORL	AX, AX
	REP; STOSQ
	RET

lines:
	CMPB	·hasAVX2(SB), $0
	JEQ	linesSSE
	VPXOR	Y0, Y0, Y0

linesAVX:
	VMOVDQA	Y0, (DI)
	VMOVDQA	Y0, 32(DI)
	ADDQ	$64, DI
	CMPQ	DI, CX
	JCS	linesAVX
	VZEROUPPER
	RET

linesSSE:
	MOVO	X15, (DI)
	MOVO	X15, 16(DI)
	ADDQ	$32, DI
	CMPQ	DI, CX
	JCS	linesSSE
	RET

under16:
	CMPQ	BX, $8
	JCS	under8
	MOVQ	$0, (AX)
	MOVQ	$0, -8(AX)(BX*1)
	RET

under8:
	CMPQ	BX, $4
	JCS	under4
	MOVL	$0, (AX)
	MOVL	$0, -4(AX)(BX*1)
	RET

under4:
	TESTQ	BX, BX
	JEQ	done
	MOVB	$0, (AX)
	MOVB	$0, -1(AX)(BX*1)
	SHRQ	$1, BX
	MOVB	$0, (AX)(BX*1)

done:
	RET

// func procyield(pauses uint32)
TEXT ·procyield<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-4
again:
	PAUSE
	SUBL	$1, AX
	JHI	again
	RET

// func cputicks() int64
TEXT ·cputicks<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	LFENCE
	RDTSC
	SHLQ	$32, DX
	ORQ	DX, AX
	RET
