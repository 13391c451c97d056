// The parts of a program that runs Go's executables for macOS on Linux, on the same kind of machine.

#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>

// What stands in for a function of libSystem.
void *find_import(const char *name);

// Gives the calling thread the storage in which Go's code looks for g.
void prepare_thread(void);

struct mac_action;
struct mac_stack;
int mac_sigaction(int number, const struct mac_action *action, struct mac_action *old);
int mac_sigaltstack(const struct mac_stack *stack, struct mac_stack *old);
int mac_pthread_kill(pthread_t thread, int number);
