// Touching heap memory that the program may have protected. After a fault in a probe, the signal
// handler goes on at probeFailed.

#include "textflag.h"

// func peekWord(addr uintptr) uintptr
TEXT ·peekWord<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ	(AX), AX
	RET

// func touchWord(addr uintptr)
TEXT ·touchWord<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	LOCK
	ORQ	$0, (AX)
	RET

// func probeFailed() uintptr
TEXT ·probeFailed<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVL	$1, AX
	RET
