TEXT a(SB), NOSPLIT, $0          // ERROR "flag NOSPLIT is not defined"
	RET
TEXT b(SB), $4                   // ERROR "unaligned stack size 4"
	RET
TEXT b(SB), $0                   // ERROR "symbol b redeclared"
TEXT c+8(SB), $0                 // ERROR "must not be offset"
TEXT d(FP), $0                   // ERROR "must be a symbol(SB)"
TEXT e(SB), 8                    // ERROR "frame size must be an immediate constant"
TEXT f(SB), $8-x                 // ERROR "argument size must be of form -integer"
TEXT h<ABIInternal>(SB), 4, $0   // ERROR "ABI selector only permitted"
TEXT i(SB), $2000000000          // ERROR "stack frame too large"
TEXT j(SB), $0
	PCALIGN $12                  // ERROR "must be a power of two"
	PCDATA $1000, $1             // ERROR "invalid instruction"
	FUNCDATA $1, x(SB)
	FUNCDATA $1, y(SB)           // ERROR "multiple definitions for FUNCDATA $1"
	PUSHQ AX
	RET                          // ERROR "j: unbalanced PUSH/POP"

DATA x+8(SB)/8, $1
DATA x+12(SB)/4, $1              // ERROR "overlapping DATA entry for x"
DATA x+16(SB)/3, $1              // ERROR "bad int size"
DATA x+24(SB)/2, $1.0            // ERROR "bad float size"
DATA x+32(SB)/2, $"abc"          // ERROR "does not fit"
DATA x+40(SB)/4, $y(SB)          // ERROR "bad addr size"
DATA x+48(SB), $1                // ERROR "expect /size"
DATA x+56(SB)/8, AX              // ERROR "must be an immediate constant or address"
DATA x+(1<<40)(SB)/8, $1         // ERROR "DATA spans more than"
GLOBL x(SB), $-1                 // ERROR "bad GLOBL size"
