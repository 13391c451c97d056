TEXT f(SB), $0
	BYTE $1+2*3                  // 07
	BYTE $(1+2)*3                // 09
	BYTE $1<<4|1                 // 11
	BYTE $0xf0>>2&1              // f0
	BYTE $~0b1010^0o7            // f2
	BYTE $017%4                  // 03
	BYTE $1<<64                  // 00
	WORD $1_000                  // e803
	WORD $'é'                    // e900
	BYTE $'\''                   // 27
	BYTE $'\n'                   // 0a
	QUAD $-2                     // feffffffffffffff
	QUAD $0xffffffffffffffff     // ffffffffffffffff
	MOVQ (8*2)(AX), BX           // 488b5810
	LEAL 0xd76aa478(AX)(BX*1), AX // 8d841878a46ad7
