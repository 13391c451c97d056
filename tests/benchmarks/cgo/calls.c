#include <pthread.h>

#include "_cgo_export.h"

void nothing(void) {}

void take(void *pointer) {}

void call_back(long count) {
	while (count-- > 0)
		answer();
}

static void *start(void *count) {
	call_back((long)count);
	return NULL;
}

void call_back_from_thread(long count) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, start, (void *)count) == 0)
		pthread_join(thread, NULL);
	else
		__builtin_trap();
}
