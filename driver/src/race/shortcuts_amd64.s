// What compiled code calls in place of the runtime's routines for the race detector. The driver
// adds this file to Go's runtime if the detector is one whose layout is described here.
//
// Most accesses tell the detector nothing new, and most entries and exits only append a word to
// its trace. Those are settled here, with no switch to the system stack. The rest goes on to the
// runtime, by a jump, so that the return address still names the access.

#include "go_asm.h"
#include "textflag.h"

// The detector's record of a goroutine.
#define STATE_CLOCK 0 // Its slot and epoch, placed as in a record of an access.
#define STATE_STACK 8
#define STATE_TRACE 16
#define STATE_STACK_END 0x240

// Each word of memory has four records of recent accesses, at SHADOW plus twice its address. The
// low byte of a record has a bit for each byte that was accessed. The epoch changes whenever the
// goroutine releases.
#define SHADOW 0x200000000000

// The other bits that a record must share with the clock to cover an access: the slot, the epoch,
// "not atomic" and, for a write, "not a read".
#define COVERS_READ 0xbfffff00
#define COVERS_WRITE 0xffffff00

// A trace is full, or needs the detector's attention, if its next position lacks these bits.
#define TRACE_ROOM 0xff0
// An event is this, plus four times the caller's pc for an entry.
#define CALL_EVENT 2

// Goes to watched if the detector has records for the address in AX, and otherwise returns.
#define IF_WATCHED(watched) \
	CMPQ	AX, runtime·racearenastart(SB) \
	JCS	data \
	CMPQ	AX, runtime·racearenaend(SB) \
	JCS	watched \
data: \
	CMPQ	AX, runtime·racedatastart(SB) \
	JCS	unwatched \
	CMPQ	AX, runtime·racedataend(SB) \
	JCS	watched \
unwatched: \
	RET

// Clears the zero flag if a record of the word at SI covers the bytes in DX. Keeps AX, BX and SI.
#define SEARCH(covers) \
	MOVQ	g_racectx(R14), DI \
	MOVL	STATE_CLOCK(DI), DI \
	ORL	DX, DI \
	ORL	$covers, DX \
	MOVL	DI, X1 \
	MOVL	DX, X2 \
	PSHUFD	$0, X1, X1 \
	PSHUFD	$0, X2, X2 \
	MOVQ	$SHADOW, DX \
	PAND	(DX)(SI*2), X2 \
	PCMPEQL	X1, X2 \
	PMOVMSKB	X2, DX \
	TESTL	DX, DX

// Returns if an access to the byte at AX is covered, or is to the goroutine's own stack.
#define RETURN_IF_KNOWN(covers) \
	IF_WATCHED(watched) \
watched: \
	MOVQ	AX, SI \
	ANDQ	$~7, SI \
	MOVL	AX, CX \
	ANDL	$7, CX \
	XORL	DX, DX \
	BTSL	CX, DX \
	SEARCH(covers) \
	JEQ	unknown \
known: \
	RET \
unknown: \
	CMPQ	AX, SP \
	JCS	elsewhere \
	CMPQ	AX, (g_stack+stack_hi)(R14) \
	JCS	known \
elsewhere:

// The same for BX bytes. R8 is their end, and R9 has those of the word at SI.
#define RETURN_IF_ALL_KNOWN(covers) \
	CMPQ	AX, SP \
	JCS	elsewhere \
	CMPQ	AX, (g_stack+stack_hi)(R14) \
	JCS	known \
elsewhere: \
	IF_WATCHED(watched) \
watched: \
	LEAQ	(AX)(BX*1), R8 \
	MOVQ	AX, SI \
	ANDQ	$~7, SI \
	MOVL	AX, CX \
	ANDL	$7, CX \
	MOVL	$0xff, R9 \
	SHLB	CX, R9 \
word: \
	MOVQ	R8, CX \
	SUBQ	SI, CX \
	JLS	known \
	CMPQ	CX, $8 \
	JCC	whole \
	XORL	DX, DX \
	BTSL	CX, DX \
	DECL	DX \
	ANDL	DX, R9 \
whole: \
	MOVL	R9, DX \
	SEARCH(covers) \
	JEQ	unknown \
	MOVL	$0xff, R9 \
	ADDQ	$8, SI \
	JMP	word \
known: \
	RET \
unknown:

// func shortcutRead(address uintptr)
TEXT runtime·shortcutRead<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	RETURN_IF_KNOWN(COVERS_READ)
	JMP	runtime·raceread<ABIInternal>(SB)

// func shortcutWrite(address uintptr)
TEXT runtime·shortcutWrite<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	RETURN_IF_KNOWN(COVERS_WRITE)
	JMP	runtime·racewrite<ABIInternal>(SB)

// func shortcutReadRange(address, size uintptr)
TEXT runtime·shortcutReadRange<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	RETURN_IF_ALL_KNOWN(COVERS_READ)
	JMP	runtime·racereadrange<ABIInternal>(SB)

// func shortcutWriteRange(address, size uintptr)
TEXT runtime·shortcutWriteRange<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	RETURN_IF_ALL_KNOWN(COVERS_WRITE)
	JMP	runtime·racewriterange<ABIInternal>(SB)

// For callers that have not reported their entry, which is then done for this one access.

// func shortcutLeafRead(address uintptr)
TEXT runtime·shortcutLeafRead<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	RETURN_IF_KNOWN(COVERS_READ)
	LEAQ	runtime·racereadpc(SB), DX
	JMP	reportFromLeaf<>(SB)

// func shortcutLeafWrite(address uintptr)
TEXT runtime·shortcutLeafWrite<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	RETURN_IF_KNOWN(COVERS_WRITE)
	LEAQ	runtime·racewritepc(SB), DX
	JMP	reportFromLeaf<>(SB)

// Calls DX with the address in AX, the leaf's return address, and the pc of the access.
TEXT reportFromLeaf<>(SB), NOSPLIT, $24-0
	MOVQ	AX, 0(SP)
	MOVQ	(BP), AX
	MOVQ	8(AX), AX
	MOVQ	AX, 8(SP)
	MOVQ	8(BP), AX
	DECQ	AX // The callee adds one.
	MOVQ	AX, 16(SP)
	CALL	DX
	RET

// func shortcutEnter(callerPC uintptr)
TEXT runtime·shortcutEnter<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ	g_racectx(R14), DI
	MOVQ	STATE_TRACE(DI), DX
	LEAQ	8(DX), SI
	TESTL	$TRACE_ROOM, SI
	JEQ	full
	MOVQ	STATE_STACK(DI), CX
	CMPQ	CX, STATE_STACK_END(DI)
	JEQ	full
	LEAQ	CALL_EVENT(AX*4), BX
	MOVQ	BX, (DX)
	MOVQ	SI, STATE_TRACE(DI)
	MOVQ	AX, (CX)
	ADDQ	$8, CX
	MOVQ	CX, STATE_STACK(DI)
	RET
full:
	JMP	runtime·racefuncenter<ABIInternal>(SB)

// func shortcutExit()
TEXT runtime·shortcutExit<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ	g_racectx(R14), DI
	MOVQ	STATE_TRACE(DI), DX
	LEAQ	8(DX), SI
	TESTL	$TRACE_ROOM, SI
	JEQ	full
	MOVQ	$CALL_EVENT, (DX)
	SUBQ	$8, STATE_STACK(DI)
	MOVQ	SI, STATE_TRACE(DI)
	RET
full:
	JMP	runtime·racefuncexit<ABIInternal>(SB)
