TEXT f(SB), $0
	FROB AX                      // ERROR "unrecognized instruction"
	MOVQ AX,, BX                 // ERROR "missing operand"
	MOVQ 8(FP), AX               // ERROR "cannot reference FP without a symbol"
	MOVQ g_m(AX), AX             // ERROR "expected pseudo-register"
	MOVQ $missing, AX            // ERROR "illegal or missing addressing mode for symbol missing"
	MOVQ (AX)(BX*3), AX          // ERROR "bad scale: 3"
	MOVQ (AX), (BX)              // ERROR "invalid instruction"
	MOVQ $1/0, AX                // ERROR "division by zero"
	MOVQ $-8>>1, AX              // ERROR "high bit set"
	MOVQ $0x10000000000000000, AX // ERROR "bad integer constant"
	MOVQ $1.5, AX                // ERROR "invalid instruction"
	MOVQ AX BX                   // ERROR "expected end of operand"
	MOVB AH, SI                  // ERROR "needs a REX prefix"
	VADDPD.Z.SAE Z0, Z1, Z2      // ERROR "bad suffix .Z.SAE"
	JEQ other(SB)                // ERROR "invalid instruction"
	RET

TEXT labels(SB), $0
again:
again:                           // ERROR "multiply defined"
	JMP nowhere                  // ERROR "undefined label nowhere"
	JMP 9(PC)                    // ERROR "branch out of range"
	JMP end                      // ERROR "no instruction follows label end"
end:

TEXT loops(SB), $0
top:
	RET
	PCALIGN $256
	LOOP top                     // ERROR "loop too far"
