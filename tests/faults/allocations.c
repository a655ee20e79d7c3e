/* malloc() and its kin, for the whole program: they count live blocks, and fail when told to. */
#include <dlfcn.h>
#include <errno.h>
#include <json.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "faults/injector.h"
#include "store/unpack.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration-*) */

#define EXPORTED __attribute__((visibility("default")))

/* The work is done by AddressSanitizer, if it is there, or else by glibc. */
#define DECLARE_REAL(name)                                                                         \
    __typeof__(name) __libc_##name;                                                                \
    __attribute__((weak)) __typeof__(name) __interceptor_##name
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

#define DECLARE_WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name

DECLARE_REAL(malloc);
DECLARE_REAL(calloc);
DECLARE_REAL(realloc);
DECLARE_REAL(memalign);
DECLARE_REAL(free);

/* The trials count leaks themselves, and LeakSanitizer would take the loader's blocks for ours. */
EXPORTED int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return 1;
}

static void *counted(void *block) {
    injector.live_blocks += block != NULL;
    return block;
}

EXPORTED void *malloc(size_t size) {
    return injector_fails(ALLOCATION) ? NULL : counted(REAL(malloc)(size));
}

EXPORTED void *calloc(size_t count, size_t size) {
    return injector_fails(ALLOCATION) ? NULL : counted(REAL(calloc)(count, size));
}

EXPORTED void *realloc(void *block, size_t size) {
    if (!block)
        return malloc(size);
    return injector_fails(ALLOCATION) ? NULL : REAL(realloc)(block, size);
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size) {
    *out = injector_fails(ALLOCATION) ? NULL : counted(REAL(memalign)(alignment, size));
    return *out ? 0 : ENOMEM;
}

EXPORTED void free(void *block) {
    injector.live_blocks -= block != NULL;
    REAL(free)(block);
}

/* AddressSanitizer's own two do not call malloc(). */
EXPORTED char *strndup(const char *text, size_t most) {
    size_t size = strnlen(text, most);
    char *copy = calloc(size + 1, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

EXPORTED char *strdup(const char *text) {
    return strndup(text, strlen(text));
}

/* ---- Arenas ---- */

DECLARE_WRAPPED(arena_alloc);
DECLARE_WRAPPED(arena_copy);
DECLARE_WRAPPED(arena_strdup);
DECLARE_WRAPPED(arena_printf);

/* Fails as an arena really does, by asking for a chunk that cannot be had. */
static void *refuse(arena *a) {
    return __real_arena_alloc(a, 1, SIZE_MAX / 2);
}

void *__wrap_arena_alloc(arena *a, size_t count, size_t size) {
    return injector_fails(ARENA_PIECE) ? refuse(a) : __real_arena_alloc(a, count, size);
}

void *__wrap_arena_copy(arena *a, const void *data, size_t size) {
    return injector_fails(ARENA_PIECE) ? refuse(a) : __real_arena_copy(a, data, size);
}

char *__wrap_arena_strdup(arena *a, const char *text) {
    return injector_fails(ARENA_PIECE) ? refuse(a) : __real_arena_strdup(a, text);
}

char *__wrap_arena_printf(arena *a, const char *format, ...) {
    static char text[1 << 16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return __wrap_arena_strdup(a, text);
}

/* ---- Libraries that do not survive each of their own allocations failing ---- */

/* The call as a whole counts as one allocation, and gives `failure`. */
#define FAILS_WHOLE(result, name, parameters, arguments, failure)                                  \
    DECLARE_WRAPPED(name);                                                                         \
    result __wrap_##name parameters {                                                              \
        if (injector_fails(ALLOCATION))                                                            \
            return failure;                                                                        \
        injector.spares_allocations++;                                                             \
        result outcome = __real_##name arguments;                                                  \
        injector.spares_allocations--;                                                             \
        return outcome;                                                                            \
    }

/* The loader and libarchive end the process. */
FAILS_WHOLE(void *, dlopen, (const char *name, int flags), (name, flags), NULL)
FAILS_WHOLE(thaw_status, tar_unpack, (unpacking * u, const char *path, thaw_error *err),
            (u, path, err), FAIL_MEMORY(err))

/* json-c's parser may crash or drop text. Where it does check, it just stops. */
FAILS_WHOLE(json_object *, json_tokener_parse_ex,
            (json_tokener * parser, const char *text, int size), (parser, text, size), NULL)

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration-*) */
