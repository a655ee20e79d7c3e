#include <stdlib.h>

#include <thaw/common.h>

const char *thaw_version(void) {
    return THAW_VERSION;
}

void thaw_string_free(char *string) {
    free(string);
}
