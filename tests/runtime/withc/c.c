#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "_cgo_export.h"

int add(int a, int b) { return a + b; }
int failWith(int code) { errno = code; return -1; }
int descend(int depth) { return goDescend(depth) + 1; }
void callPanicky(void) { goPanic(); }
void look(void *p) {}
void fault(void) { *(volatile int *)8 = 1; }
void raiseUser1(void) { raise(SIGUSR1); }

void callRepeatedly(int calls) {
	while (calls-- > 0)
		goCount();
}

static void *repeat(void *calls) {
	callRepeatedly(*(int *)calls);
	return NULL;
}

void callOnThreads(int threads, int calls) {
	pthread_t ids[threads];
	for (int i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, repeat, &calls);
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
}

static void *call(void *f) {
	((void (*)(void))f)();
	return NULL;
}

void onThreads(int threads, void (*f)(void)) {
	pthread_t ids[threads];
	for (int i = 0; i < threads; i++)
		pthread_create(&ids[i], NULL, call, f);
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
}

void callOnSmallStack(void) {
	static char stack[8192];
	ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	inner.uc_link = &outer;
	makecontext(&inner, goCount, 0);
	swapcontext(&outer, &inner);
}

static sigjmp_buf escape;

static void leave(int signal) { siglongjmp(escape, 1); }

__attribute__((constructor)) static void installHandler(void) {
	if (getenv("HANDLE_FAULTS"))
		signal(SIGSEGV, leave);
}

int survivesFault(void) {
	if (sigsetjmp(escape, 1))
		return 1;
	fault();
	return 0;
}

static struct sigaction replaced;

static void passOn(int signal, siginfo_t *info, void *context) {
	replaced.sa_sigaction(signal, info, context);
}

// Installs a handler that calls Go's, as crash reporters do.
void relay(int signal) {
	struct sigaction action = {.sa_sigaction = passOn, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	sigaction(signal, &action, &replaced);
}

// These three make up one frame at address 7, with a call inlined in it.
void noteContext(void *request) { *(size_t *)request = 1; }

void listFrames(void *request) { ((size_t **)request)[2][0] = 7; }

void describe(void *request) {
	struct {
		size_t pc;
		const char *file;
		size_t line;
		const char *function;
		size_t entry, more;
	} *symbol = request;
	symbol->more = !symbol->more;
	symbol->function = symbol->more ? "inlined" : "outer";
	symbol->file = "made-up.c";
	symbol->line = symbol->pc;
}
