// Delivers faults, preemptions and the profiler's ticks in the form that macOS gives them. Other
// signals keep their defaults.

#include "loader.h"

#include <ucontext.h>

enum { MAC_SIGURG = 16, MAC_DIVISION = 7, MAC_DISABLED = 4, MAX_REGISTERS = 33 };

struct mac_stack {
    void *base;
    uint64_t size;
    int flags;
};

struct mac_cause {
    int number, error, code, process, user, status;
    void *address;
};

struct mac_state {
    uint64_t exception[2], registers[MAX_REGISTERS + 1];
};

struct mac_context {
    uint64_t unused[6];
    struct mac_state *state;
};

struct mac_action {
    void (*handler)(int, struct mac_cause *, struct mac_context *);
    uint32_t mask, flags;
};

static struct mac_action actions[32];

// Lists Linux's registers in the order of macOS, and returns how many there are.
static int list_registers(mcontext_t *state, uint64_t **list) {
    int count = 0;
#ifdef __aarch64__
    for (; count < 31; count++) list[count] = (uint64_t *)&state->regs[count];
    list[count++] = (uint64_t *)&state->sp;
    list[count++] = (uint64_t *)&state->pc;
#else
    static const int ORDER[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RDI, REG_RSI, REG_RBP, REG_RSP, REG_R8,
                                REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (; count < sizeof ORDER / sizeof *ORDER; count++) list[count] = (uint64_t *)&state->gregs[ORDER[count]];
#endif
    return count;
}

static void deliver(int number, siginfo_t *cause, void *context) {
    uint64_t *registers[MAX_REGISTERS];
    int count = list_registers(&((ucontext_t *)context)->uc_mcontext, registers);
    struct mac_state state = {0};
    for (int nth = 0; nth < count; nth++) state.registers[nth] = *registers[nth];

    struct mac_cause told = {
        .number = number == SIGURG ? MAC_SIGURG : number,
        .code = number == SIGFPE ? MAC_DIVISION : cause->si_code,
        .address = cause->si_addr,
    };
    actions[told.number].handler(told.number, &told, &(struct mac_context){.state = &state});
    for (int nth = 0; nth < count; nth++) *registers[nth] = state.registers[nth];
}

int mac_sigaction(int number, const struct mac_action *action, struct mac_action *old) {
    if (old) *old = actions[number];
    if (!action) return 0;
    actions[number] = *action;
    if (number != SIGSEGV && number != SIGFPE && number != SIGPROF && number != MAC_SIGURG) return 0;

    struct sigaction own = {.sa_sigaction = deliver, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&own.sa_mask);
    return sigaction(number == MAC_SIGURG ? SIGURG : number, &own, 0);
}

int mac_sigaltstack(const struct mac_stack *stack, struct mac_stack *old) {
    stack_t own;
    sigaltstack(0, &own);
    if (old) *old = (struct mac_stack){own.ss_sp, own.ss_size, own.ss_flags & SS_DISABLE ? MAC_DISABLED : 0};
    if (!stack) return 0;

    own = (stack_t){.ss_sp = stack->base, .ss_size = stack->size};
    own.ss_flags = stack->flags & MAC_DISABLED ? SS_DISABLE : 0;
    return sigaltstack(&own, 0);
}

int mac_pthread_kill(pthread_t thread, int number) {
    return pthread_kill(thread, number == MAC_SIGURG ? SIGURG : number);
}
