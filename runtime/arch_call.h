// The callers behind reflectcall, from the smallest, as DO(name, frame size). A frame's size must
// be a constant, so there is one for each fourfold step. call.go declares them.
#define EACH_CALLER(DO) \
	DO(·call64, 64); \
	DO(·call256, 256); \
	DO(·call1K, 1024); \
	DO(·call4K, 4096); \
	DO(·call16K, 16384); \
	DO(·call64K, 65536); \
	DO(·call256K, 262144); \
	DO(·call1M, 1048576); \
	DO(·call4M, 4194304); \
	DO(·call16M, 16777216); \
	DO(·call64M, 67108864); \
	DO(·call256M, 268435456); \
	DO(·call1G, 1073741824)
