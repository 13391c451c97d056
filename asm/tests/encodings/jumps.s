#define FILL16 QUAD $0; QUAD $0
#define FILL112 FILL16; FILL16; FILL16; FILL16; FILL16; FILL16; FILL16
#define FILL126 FILL112; QUAD $0; LONG $0; WORD $0

TEXT forward(SB), $0
	JEQ near                     // 747f
	FILL126; BYTE $0
near:
	JEQ far                      // 0f8480000000
	FILL126; WORD $0
far:
	RET

TEXT backward(SB), $0
near:
	FILL126
	JNE near                     // 7580
far:
	FILL126; BYTE $0
	JMP far                      // e97cffffff

// The second jump grows, which pushes the first out of reach.
TEXT chain(SB), $0
	JEQ one                      // 0f8482000000
	JNE two                      // 0f8585000000
	FILL112; QUAD $0; LONG $0
one:
	QUAD $0; BYTE $0
two:
	RET

TEXT threaded(SB), $0
	JEQ hop                      // 7404
	JNE spin                     // 7503
hop:
	JMP 1(PC)                    // eb00
	RET
spin:
	JMP spin                     // ebfe

TEXT aligned(SB), $0
top:
	JCXZL top                    // 67e3fd
	PCALIGN $16                  // 660f1f8400000000000f1f4000
	XBEGIN top                   // c7f8eaffffff
