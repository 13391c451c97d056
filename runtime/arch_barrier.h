// The write barriers that compiled code calls, as DO(name, slots).
#define EACH_BARRIER(DO) \
	DO(·gcWriteBarrier1, 1); \
	DO(·gcWriteBarrier2, 2); \
	DO(·gcWriteBarrier3, 3); \
	DO(·gcWriteBarrier4, 4); \
	DO(·gcWriteBarrier5, 5); \
	DO(·gcWriteBarrier6, 6); \
	DO(·gcWriteBarrier7, 7); \
	DO(·gcWriteBarrier8, 8)
