/* From a token's spelling to its id. Unlike a name_table it is sized once, is counted by the
 * model's meter, and takes a quarter of the room, which shows at 100,000 tokens. */
#ifndef THAW_TEXT_VOCABULARY_H
#define THAW_TEXT_VOCABULARY_H

#include "base/arena.h"

enum { NO_TOKEN = -1, MAX_VOCABULARY_IDS = 1 << 22, MAX_VOCABULARY_BYTES = 1 << 28 };

typedef struct vocabulary_entry {
    const char *text; /* Ends in a NUL. */
    uint32_t size;
    int32_t id;
} vocabulary_entry;

typedef struct vocabulary {
    vocabulary_entry *entries; /* In the order they were first put. */
    size_t count;
    size_t longest;  /* In bytes. */
    uint32_t *slots; /* One more than an entry's index, or 0. */
    size_t slot_mask;
    char *spare_text;
} vocabulary;

/* Makes room in `memory` for `count` tokens of `bytes` bytes in all. */
thaw_status vocabulary_reserve(vocabulary *v, arena *memory, size_t count, size_t bytes,
                               thaw_error *err);

/* Copies the token into that room. A token that comes again takes the later id. */
void vocabulary_put(vocabulary *v, const char *text, size_t size, int32_t id);

/* The token's id, or NO_TOKEN. */
int32_t vocabulary_find(const vocabulary *v, const char *text, size_t size);

/* Whether capitals are more than strays among the tokens, leaving out those like [UNK] and <S>. */
bool vocabulary_is_cased(const vocabulary *v);

#endif
