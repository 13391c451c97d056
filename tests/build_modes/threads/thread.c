#include <pthread.h>

#include "_cgo_export.h"

struct call {
    int whole;
    double part, sum;
};

static void *run(void *argument) {
    struct call *call = argument;
    call->sum = Combine(call->whole, call->part);
    return 0;
}

double on_new_thread(int whole, double part) {
    struct call call = {whole, part};
    pthread_t thread;
    pthread_create(&thread, 0, run, &call);
    pthread_join(thread, 0);
    return call.sum;
}
