/* Checking what callers pass in. */
#ifndef THAW_API_OPTIONS_H
#define THAW_API_OPTIONS_H

#include "base/error.h"

/* Fills the `size` bytes of `into` from a caller's option struct, which may be NULL, or from older
 * or newer headers. Fields that it lacks become zeros; one that this version lacks must be zero. */
thaw_status options_read(void *into, size_t size, const void *given, thaw_error *err);

/* Returns THAW_ERROR_ARGUMENT from the enclosing function unless the arguments are there. */
#define REQUIRE(given, err)                                                                        \
    do {                                                                                           \
        if (!(given))                                                                              \
            return FAIL((err), THAW_ERROR_ARGUMENT, "%s: an argument is NULL", __func__);          \
    } while (0)

/* The same for `out`, which it also clears. */
#define REQUIRE_OUT(out, err)                                                                      \
    do {                                                                                           \
        REQUIRE((out), (err));                                                                     \
        *(out) = NULL;                                                                             \
    } while (0)

#endif
