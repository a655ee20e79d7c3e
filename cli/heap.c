#include "heap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "terminal.h"

void *resize(void *items, size_t count, size_t item_size) {
    size_t size;
    bool overflow = __builtin_mul_overflow(count, item_size, &size);
    items = overflow ? NULL : realloc(items, size ? size : 1);
    if (!items) {
        say("out of memory");
        exit(EXIT_FAILURE);
    }
    return items;
}

char *duplicate(const char *bytes, size_t size) {
    char *copy = memcpy(resize(NULL, size + 1, 1), bytes, size);
    copy[size] = '\0';
    return copy;
}

/* Not getrusage(), whose figure starts from that of the parent process. */
uint64_t peak_resident_bytes(void) {
    static const char field[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    uint64_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, field, strlen(field)) == 0)
            kibibytes = strtoull(line + strlen(field), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}
