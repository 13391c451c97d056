// Read-only data that Go cannot declare.

#include "textflag.h"

#define ONE(n) DATA ·staticuint64s+((n)*8)(SB)/8, $(n)
#define FOUR(n) ONE(n); ONE(n+1); ONE(n+2); ONE(n+3)
#define SIXTEEN(n) FOUR(n); FOUR(n+4); FOUR(n+8); FOUR(n+12)
#define SIXTYFOUR(n) SIXTEEN(n); SIXTEEN(n+16); SIXTEEN(n+32); SIXTEEN(n+48)

SIXTYFOUR(0)
SIXTYFOUR(64)
SIXTYFOUR(128)
SIXTYFOUR(192)
GLOBL ·staticuint64s(SB), RODATA, $2048
