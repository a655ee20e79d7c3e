#include "api/options.h"

#include <string.h>

#include "base/checked.h"

enum { LARGEST_STRUCT = 4096 };

thaw_status options_read(void *into, size_t size, const void *given, thaw_error *err) {
    memset(into, 0, size);
    if (!given)
        return THAW_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > LARGEST_STRUCT)
        return FAIL(err, THAW_ERROR_ARGUMENT, "an option struct must start from its _INIT macro");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i] != 0)
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "an option is set that thaw " THAW_VERSION " does not have");
    memcpy(into, given, size_min(size, given_size));
    return THAW_OK;
}
