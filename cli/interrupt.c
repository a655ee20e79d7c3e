#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* The handler may run on any thread. */
static atomic_int waiting;
static atomic_llong noted_at_ms;

/* Programs that pass a signal on often send it twice, to the process and to its group. */
enum { ECHO_MS = 250 };

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void note(int number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    if (!waiting) {
        noted_at_ms = ms;
        waiting = number;
    } else if (number == SIGINT && ms - noted_at_ms > ECHO_MS) {
        end_by(number);
    }
}

static void defer(int number) {
    struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void interrupt_defer(void) {
    defer(SIGINT);
    defer(SIGTERM);
}

bool interrupt_is_waiting(void) {
    return waiting;
}

void interrupt_deliver(void) {
    if (waiting)
        end_by(waiting);
}
