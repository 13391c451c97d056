// As much of libSystem as Go's runtime needs for threads, memory, timers and output.

#include "loader.h"

#include <err.h>
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { BILLION = 1000000000, MAC_TIMED_OUT = 60 };

// On arm64 the runtime finds its slot by searching from the thread pointer, which this follows.
static __thread void *volatile slots[8];

void prepare_thread(void) {
#ifdef __x86_64__
    enum { SET_GS = 0x1001 };
    syscall(SYS_arch_prctl, SET_GS, slots);
#endif
}

static int set_slot(long key, void *value) {
    slots[0] = value;
    return 0;
}

struct task {
    void (*run)(void *), *argument;
};

static void *run_task(void *task) {
    struct task own = *(struct task *)task;
    free(task);
    prepare_thread();
    own.run(own.argument);
    return 0;
}

static int create_thread(pthread_t *id, pthread_attr_t *attributes, void *run, void *argument) {
    struct task *task = malloc(sizeof *task);
    *task = (struct task){run, argument};
    pthread_attr_setdetachstate(attributes, PTHREAD_CREATE_DETACHED);
    return pthread_create(id, attributes, run_task, task);
}

static struct timespec deadline(const struct timespec *delay) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + delay->tv_nsec;
    return (struct timespec){now.tv_sec + delay->tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
}

static int wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, struct timespec *delay) {
    struct timespec end = deadline(delay);
    return pthread_cond_timedwait(condition, mutex, &end) ? MAC_TIMED_OUT : 0;
}

struct event {
    uint64_t identity;
    int16_t filter;
    uint16_t flags;
    uint32_t filter_flags;
    uint64_t data[2];
};

// The one event that it knows is that by which the runtime wakes its poller.
static int kevent(int queue, struct event *change, int changes, struct event *out, int room, struct timespec *delay) {
    enum { TRIGGER = 0x1000000 };
    static struct event wake;
    static sem_t triggered;
    if (changes > 0 && change->filter_flags & TRIGGER) return sem_post(&triggered);
    if (changes > 0) {
        wake = *change;
        return sem_init(&triggered, 0, 0);
    }

    struct timespec end = deadline(delay ? delay : &(struct timespec){BILLION});
    *out = wake;
    return sem_timedwait(&triggered, &end) == 0;
}

static void *map(void *address, size_t length, int protection, int flags, int file, off_t offset) {
    enum { MAC_ANONYMOUS = 0x1000 };
    if (flags & MAC_ANONYMOUS) flags ^= MAC_ANONYMOUS | MAP_ANONYMOUS;
    return mmap(address, length, protection, flags, file, offset);
}

static int sysctl(int *name, int length, int *value) {
    enum { PAGE_SIZE = 7 };
    *value = name[1] == PAGE_SIZE ? getpagesize() : get_nprocs();
    return 0;
}

static uint64_t ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * BILLION + now.tv_nsec;
}

static void tick_length(uint32_t *fraction) { fraction[0] = fraction[1] = 1; }
static void fill_randomly(void *bytes, size_t count) { getrandom(bytes, count, 0); }
static int *error_place(void) { return &errno; }
static long succeed(void) { return 0; }
static long fail(void) { errno = ENOENT; return -1; }
static void missing(void) { errx(2, "the program calls a function that this loader lacks"); }

// The one import that is a variable.
static long own_task;

#define SAME(name) {#name, name}

static const struct {
    const char *name;
    void *address;
} IMPORTS[] = {
    SAME(_exit), SAME(clock_gettime), SAME(getpid), SAME(kevent), SAME(mprotect), SAME(munmap),
    SAME(pthread_attr_getstacksize), SAME(pthread_attr_init), SAME(pthread_cond_init),
    SAME(pthread_cond_signal), SAME(pthread_cond_wait), SAME(pthread_mutex_init),
    SAME(pthread_mutex_lock), SAME(pthread_mutex_unlock), SAME(pthread_self), SAME(read),
    SAME(setitimer), SAME(sysctl), SAME(usleep), SAME(write),
    {"__error", error_place},
    {"arc4random_buf", fill_randomly},
    {"fcntl", succeed},
    {"getcwd", fail},
    {"getrlimit", fail},
    {"issetugid", succeed},
    {"kqueue", succeed},
    {"mach_absolute_time", ticks},
    {"mach_task_self_", &own_task},
    {"mach_timebase_info", tick_length},
    {"mach_vm_region", fail},
    {"madvise", succeed},
    {"mlock", succeed},
    {"mmap", map},
    {"notify_is_valid_token", succeed},
    {"open", fail},
    {"pthread_attr_setdetachstate", succeed},
    {"pthread_cond_timedwait_relative_np", wait_for},
    {"pthread_create", create_thread},
    {"pthread_key_create", succeed},
    {"pthread_kill", mac_pthread_kill},
    {"pthread_setspecific", set_slot},
    {"pthread_sigmask", succeed},
    {"sigaction", mac_sigaction},
    {"sigaltstack", mac_sigaltstack},
    {"stat", fail},
    {"stat64", fail},
    {"sysctlbyname", fail},
    {"xpc_date_create_from_current", succeed},
};

void *find_import(const char *name) {
    for (size_t nth = 0; nth < sizeof IMPORTS / sizeof *IMPORTS; nth++)
        if (strcmp(IMPORTS[nth].name, name) == 0) return IMPORTS[nth].address;
    return missing;
}
