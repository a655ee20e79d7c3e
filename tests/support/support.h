/* What every C test starts from: cmocka, checks on statuses, scratch files and seeded numbers. */
#ifndef THAW_TESTS_SUPPORT_H
#define THAW_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/checked.h"
#include "base/path.h"

/* For the call inside assert_ok() or assert_fails() to report into. */
extern thaw_error test_error;

#define assert_ok(call) check_status((call), THAW_OK, "", __FILE__, __LINE__)

/* The call must give `status`, with `words` in its message. */
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)

_Noreturn void fail_status(thaw_status got, thaw_status wanted, const char *words,
                           const char *source, int line);
bool error_mentions(const char *words);

static inline void check_status(thaw_status got, thaw_status wanted, const char *words,
                                const char *source, int line) {
    if (got != wanted || !error_mentions(words))
        fail_status(got, wanted, words, source, line);
}

/* Declares a cmocka test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* A path in a folder that is removed at exit. It stays valid until then. */
const char *scratch_path(const char *name);

/* Write a scratch file, making its folders, and return its path. */
const char *scratch_file(const char *name, const void *data, size_t size);
const char *scratch_text(const char *name, const char *text);

/* The next of a seeded sequence: below `bound`, or between -1 and 1. */
size_t random_below(uint64_t *seed, size_t bound);
float random_float(uint64_t *seed);

#endif
