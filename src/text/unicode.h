/* Characters as the reference tokenizer sees them, whichever Unicode the system's utf8proc has.
 * tools/unicode_tables.py says how. */
#ifndef THAW_TEXT_UNICODE_H
#define THAW_TEXT_UNICODE_H

#include <stddef.h>
#include <stdint.h>

typedef enum character_flag {
    CHARACTER_VANISHES = 1, /* Control, format and private-use characters, and U+FFFD. */
    CHARACTER_SPACE = 2,
    CHARACTER_PUNCTUATION = 4,
    CHARACTER_CHINESE = 8,
    CHARACTER_ACCENT = 16,
    CHARACTER_DECOMPOSES = 32,
    CHARACTER_COMBINES = 64, /* Its combining class is not 0. */
    CHARACTER_IN_WORDS = 128 /* What `\w` matches. */
} character_flag;

/* The most code points that one decomposes or is lowered to. */
enum { UNICODE_MAX_PARTS = 4 };

unsigned unicode_flags(int32_t point);

/* The flags of the character that starts valid, non-empty `text`, and its length. */
unsigned unicode_flags_at(const char *text, size_t size, size_t *length);

/* The same for the character that ends it. */
unsigned unicode_flags_before(const char *text, size_t size, size_t *length);

/* Both return the number of parts. */
size_t unicode_lower(int32_t parts[UNICODE_MAX_PARTS], int32_t point);
size_t unicode_decompose(int32_t parts[UNICODE_MAX_PARTS], int32_t point);

/* Of a character with CHARACTER_COMBINES. */
int unicode_combining_class(int32_t point);

/* Returns the number of bytes. */
size_t unicode_encode(char bytes[4], int32_t point);

/* Turns byte offsets in valid UTF-8 into code points, at the cost of the distance it moves. */
typedef struct point_counter {
    const char *text;
    size_t bytes, points;
} point_counter;

size_t points_before(point_counter *counter, size_t offset);

#endif
