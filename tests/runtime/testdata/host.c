// A C program that calls ../library, and keeps its own signal handler.
#include <signal.h>
#include <stdio.h>

int argumentLength(void), recovers(int *), borrowsSignal(void);
void sendsFault(void);

static volatile sig_atomic_t handled;

static void count(int signal) { handled++; }

int main(int argc, char **argv) {
	if (argc > 2)
		sendsFault();

	signal(SIGUSR1, count);
	int length = argumentLength(), recovered = recovers(NULL), borrowed = borrowsSignal();
	raise(SIGUSR1);
	printf("argument %d, recovered %d, signal %d, handled %d\n", length, recovered, borrowed, handled);
}
