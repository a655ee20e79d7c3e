#include "faults/injector.h"

#include <errno.h>
#include <execinfo.h>
#include <unistd.h>

injector_state injector;

bool injector_arm(bool armed) {
    bool was_armed = injector.armed;
    injector.armed = armed;
    return was_armed;
}

static bool is_struck(operation kind, size_t point) {
    const fault *f = injector.fault;
    if (!f || f->strikes != kind)
        return false;
    if (injector.has_struck)
        return f->lasts;
    if (point != injector.point)
        return false;
    if (!injector.shares_files)
        injector.where->depth = backtrace(injector.where->frames, STACK_DEPTH);
    return injector.has_struck = true;
}

bool injector_fails(operation kind) {
    if ((kind == ALLOCATION && injector.spares_allocations > 0) || !injector_arm(false))
        return false;
    if (kind == WRITE && injector.shares_files)
        _exit(0);
    size_t point = injector.counts[kind]++;
    if (injector.observe)
        injector.observe(kind, point);
    bool fails = is_struck(kind, point);
    if (fails)
        errno = injector.fault->code;
    injector_arm(true);
    return fails;
}
