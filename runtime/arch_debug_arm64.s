// The protocol by which a debugger calls a function.
//
// The debugger saves the registers, fakes a call of debugCallV2, and writes the size of the
// arguments two words below SP. Each trap then asks it for the step that R20 names.

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

#define MAKE_CALL 0          // set the arguments, and fake a call of the function
#define READ_RESULTS 1
#define READ_PANIC 2         // its value is at 8(RSP)
#define READ_REFUSAL 8       // a string is at 8(RSP)
#define RESTORE_REGISTERS 16 // all but SP and PC

#define ASK(step) \
	MOVD	$step, R20; \
	BRK

// With its return address and frame pointer, this is the most that a prologue pushes without R20.
#define FRAME_SIZE 240

// The registers are saved only for the collector to see. The stack does not move meanwhile, so the
// debugger's copies stay right.
TEXT ·debugCallV2<ABIInternal>(SB), NOSPLIT, $224-0
	NO_LOCAL_POINTERS
	MOVD	(FRAME_SIZE-16)(RSP), R27 // the size of the arguments
	STP	(R0, R1), 24(RSP); STP	(R2, R3), 40(RSP); STP	(R4, R5), 56(RSP)
	STP	(R6, R7), 72(RSP); STP	(R8, R9), 88(RSP); STP	(R10, R11), 104(RSP)
	STP	(R12, R13), 120(RSP); STP	(R14, R15), 136(RSP); STP	(R16, R17), 152(RSP)
	STP	(R19, R20), 168(RSP); STP	(R21, R22), 184(RSP); STP	(R23, R24), 200(RSP)
	STP	(R25, R26), 216(RSP)

	MOVD	R30, R0
	MOVD	R27, R1
	CALL	·serveDebugger<ABIInternal>(SB)
	CBZ	R1, done
	STP	(R0, R1), 8(RSP)
	ASK(READ_REFUSAL)

done:
	ASK(RESTORE_REGISTERS)
	LDP	-8(RSP), (R29, R27)
	MOVD	FRAME_SIZE(RSP), R30
	ADD	$(FRAME_SIZE+const_fakeCallSize), RSP
	JMP	(R27)

// The frame is the callee's argument area, which the callee's own maps describe.
#define ROOM(name, size) \
TEXT name(SB), WRAPPER, $size-0; \
	NO_LOCAL_POINTERS; \
	ASK(MAKE_CALL); \
	ASK(READ_RESULTS); \
	MOVD	(RSP), R30; \
	RET

ROOM(·debugCallSmall, const_debugCallSmallRoom)
ROOM(·debugCallLarge, const_debugCallLargeRoom)

// func debugCallPanicked(value any)
TEXT ·debugCallPanicked<ABIInternal>(SB), NOSPLIT, $16-16
	NO_LOCAL_POINTERS
	STP	(R0, R1), 8(RSP)
	ASK(READ_PANIC)
	RET
