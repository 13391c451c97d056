// Touching heap memory that the program may have protected. After a fault in a probe, the signal
// handler goes on at probeFailed.

#include "textflag.h"

// func peekWord(addr uintptr) uintptr
TEXT ·peekWord<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-16
	MOVD	(R0), R0
	RET

// func touchWord(addr uintptr)
TEXT ·touchWord<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
again:
	LDXR	(R0), R1
	STXR	R1, (R0), R2
	CBNZW	R2, again
	RET

// func probeFailed() uintptr
TEXT ·probeFailed<ABIInternal>(SB), NOSPLIT|NOFRAME, $0-8
	MOVD	$1, R0
	RET
