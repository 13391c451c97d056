// The protocol by which a debugger calls a function.
//
// The debugger saves the registers, fakes a call of debugCallV2, and writes the size of the
// arguments two words below the return address. Each trap then asks it for the step that R12 names.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

#define MAKE_CALL 0          // set the arguments, and fake a call of the function
#define READ_RESULTS 1
#define READ_PANIC 2         // its value is at SP
#define READ_REFUSAL 8       // a string is at SP
#define RESTORE_REGISTERS 16 // all but SP and PC

#define ASK(step) \
	MOVL	$step, R12; \
	BYTE	$0xcc

// The registers are saved only for the collector to see. The stack does not move meanwhile, so the
// debugger's copies stay right.
TEXT ·debugCallV2<ABIInternal>(SB), NOSPLIT, $128-0
	NO_LOCAL_POINTERS
	XCHGQ	BX, 120(SP) // for the size of the arguments
	MOVQ	AX, 16(SP); MOVQ	CX, 24(SP); MOVQ	DX, 32(SP); MOVQ	SI, 40(SP)
	MOVQ	DI, 48(SP); MOVQ	R8, 56(SP); MOVQ	R9, 64(SP); MOVQ	R10, 72(SP)
	MOVQ	R11, 80(SP); MOVQ	R12, 88(SP); MOVQ	R13, 96(SP); MOVQ	R14, 104(SP)
	MOVQ	R15, 112(SP)
	MOVQ	(TLS), R14
	XORPS	X15, X15

	MOVQ	8(BP), AX
	CALL	·serveDebugger<ABIInternal>(SB)
	TESTQ	BX, BX
	JEQ	done
	MOVQ	AX, 0(SP)
	MOVQ	BX, 8(SP)
	ASK(READ_REFUSAL)

done:
	ASK(RESTORE_REGISTERS)
	RET

// The frame is the callee's argument area, which the callee's own maps describe.
#define ROOM(name, size) \
TEXT name(SB), WRAPPER, $size-0; \
	NO_LOCAL_POINTERS; \
	ASK(MAKE_CALL); \
	ASK(READ_RESULTS); \
	RET

ROOM(·debugCallSmall, const_debugCallSmallRoom)
ROOM(·debugCallLarge, const_debugCallLargeRoom)

// func debugCallPanicked(value any)
TEXT ·debugCallPanicked<ABIInternal>(SB), NOSPLIT, $16-16
	NO_LOCAL_POINTERS
	MOVQ	AX, 0(SP)
	MOVQ	BX, 8(SP)
	ASK(READ_PANIC)
	RET
