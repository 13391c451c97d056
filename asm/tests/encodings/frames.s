TEXT leaf(SB), $0-8
	MOVQ x+0(FP), AX             // 488b442408
	PUSHQ AX                     // 50
	MOVQ x+0(FP), AX             // 488b442410
	ADJSP $128                   // 4883c480
	MOVQ $x+0(FP), AX            // 488d842490000000
	ADJSP $-128, SP              // 4883ec80
	POPQ AX                      // 58
	RET                          // c3

TEXT locals(SB), $16-8           // 554889e54883ec10
	MOVQ x+0(FP), AX             // 488b442420
	MOVQ AX, y-8(SP)             // 4889442408
	MOVQ AX, -8(SP)              // 48894424f8
	RET other(SB)                // 4883c4105de900000000

TEXT noframe(SB), 4|512, $0
	CALL other(SB)               // e800000000
	CALL *table(SB)              // ff1500000000
	RET                          // c3

TEXT threadlocal(SB), $0
	MOVQ TLS, CX
	MOVQ 0(CX)(TLS*1), g         // 644c8b342500000000
	MOVSD $0.0, X1               // 0f57c9
	MOVSD $-0.0, X1              // f20f100d00000000
	CRC32B SI, AX                // f2400f38f0c6
