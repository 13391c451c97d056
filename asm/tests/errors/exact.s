PACKAGE "p", STD, 0
IMPORT fmt, 0 // ERROR "expected a quoted name"
	RET // ERROR "RET is in no FUNC"
	BYTES "a" // ERROR "BYTES is in no block"
CONTENT "text"(SB), STRING
	BYTES "text"
	ALIGN $8 // ERROR "ALIGN cannot be used in this block"
SYMBOL "p.v"(SB), SDATA, DUPOK, $8 // ERROR "the relocation at 4 lies outside its symbol"
	RELOC 4, 8, R_ADDR, "text"+1(SB)
	RELOC 0, 3, R_ADDR, $0 // ERROR "bad relocation size 3"
	RELOC 0, 8, R_NEAR, $0 // ERROR "unknown relocation R_NEAR"
	ALIGN $3 // ERROR "not a power of two"
SYMBOL "p.w"(SB), STEXT, 0, $8 // ERROR "unknown kind of data STEXT"
MARK "p.w"(SB), LOUD // ERROR "unknown flag LOUD"
FILE "p.go"
LINE 3
FUNC "p.f"<ABIInternal>(SB), NOSPLIT|WRAPPER, $8, $0
	INLINE "p.g"<ABIInternal>(SB)
	LINE 9, 1 // ERROR "no INLINE has number 1"
	LINE 9, 0
	PUSHQ BP
	PCSP $8
L0:
	MOVL $"text"+2, AX
	JMP *"p.table"<>(SB)(AX*8)
	JUMPTABLE "p.table"<>(SB), L0
	TEXT "p.h"(SB), $0 // ERROR "unrecognized instruction"
FUNC "p.lost"(SB), 0, $0, $0 // ERROR "jump to a label that is never bound"
	JMP L0
