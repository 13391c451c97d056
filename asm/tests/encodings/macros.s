#define EMPTY
#define ONE (1)
#define ADD(a, b) ((a)+(b))
#define TWICE(op) op; \
	op
#define NONE() BYTE $9
#define MAKER #define MADE 5

TEXT f(SB), $0
	BYTE $ONE EMPTY              // 01
	BYTE $ADD(ADD(1, 2), ONE)    // 04
	TWICE(BYTE $7)               // 0707
	NONE()                       // 09
MAKER
	BYTE /* inside */ $MADE      // 05
#ifdef MISSING
#ifndef MISSING
	BYTE $1
#else
	BYTE $2
#endif
#include "not read.h"
#else
	BYTE $3                      // 03
#endif
#undef ONE
#define ONE 6
	BYTE $ONE                    // 06
	JMP ADD                      // eb00
ADD:
	RET
