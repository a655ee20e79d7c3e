#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/system.h"

/* Chunks double, since a model may have thousands of tiny subgraphs, each with its own arena. */
enum { FIRST_CHUNK_SIZE = 2 * 1024, CHUNK_SIZE = 16 * 1024 };

typedef struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    alignas(max_align_t) char bytes[];
} arena_chunk;

static char *add_chunk(arena *a, size_t size) {
    size_t whole = size_add(size, sizeof(arena_chunk));
    arena_chunk *chunk = meter_alloc(a->meter, a->use, whole, NULL);
    if (!chunk) {
        a->refused = whole;
        return NULL;
    }
    chunk->older = a->chunks;
    chunk->size = size;
    a->chunks = chunk;
    system_forbid(chunk->bytes, size, true);
    return chunk->bytes;
}

static char *find_room(arena *a, size_t size) {
    size = size_round_up(size_max(size, 1), alignof(max_align_t));
    if (size > a->left && size > CHUNK_SIZE / 4)
        return add_chunk(a, size);
    if (size > a->left) {
        size_t room = a->chunks ? size_min(2 * a->chunks->size, CHUNK_SIZE) : FIRST_CHUNK_SIZE;
        room = size_max(room, size);
        char *fresh = add_chunk(a, room);
        if (!fresh)
            return NULL;
        a->next = fresh;
        a->left = room;
    }
    a->next += size;
    a->left -= size;
    return a->next - size;
}

static char *take(arena *a, size_t size) {
    char *piece = find_room(a, size_add(size, system_guard_bytes()));
    if (piece)
        system_forbid(piece, size, false);
    return piece;
}

void *arena_alloc(arena *a, size_t count, size_t size) {
    char *block = take(a, size_mul(count, size));
    return block ? memset(block, 0, count * size) : NULL;
}

void *arena_copy(arena *a, const void *data, size_t size) {
    char *copy = take(a, size_add(size, 1));
    if (!copy)
        return NULL;
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(arena *a, const char *text) {
    return arena_copy(a, text, strlen(text));
}

char *arena_printf(arena *a, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = c_vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(a, (size_t)length + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    c_vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_adopt(arena *a, arena *other) {
    arena_chunk **end = &other->chunks;
    while (*end)
        end = &(*end)->older;
    *end = a->chunks;
    a->chunks = other->chunks;
    other->chunks = NULL;
    arena_free(other);
}

void arena_recycle(arena *a) {
    if (a->chunks && a->chunks->older) {
        size_t total = 0;
        for (const arena_chunk *chunk = a->chunks; chunk; chunk = chunk->older)
            total += chunk->size;
        arena_free(a);
        add_chunk(a, total); /* Should this fail, the arena is merely empty. */
    }
    a->next = a->chunks ? a->chunks->bytes : NULL;
    a->left = a->chunks ? a->chunks->size : 0;
    system_forbid(a->next, a->left, true);
}

void arena_free(arena *a) {
    while (a->chunks) {
        arena_chunk *older = a->chunks->older;
        meter_free(a->chunks);
        a->chunks = older;
    }
    *a = (arena){.meter = a->meter, .use = a->use};
}
