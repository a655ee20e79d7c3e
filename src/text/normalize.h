/* BERT's normalizer, which remembers where in the text each byte of its output came from. */
#ifndef THAW_TEXT_NORMALIZE_H
#define THAW_TEXT_NORMALIZE_H

#include <stdint.h>

#include "base/vec.h"

/* Offsets are 32 bits wide, since there are two for every byte. */
#define MAX_TEXT_SIZE ((size_t)INT32_MAX)

typedef struct text_span {
    uint32_t start, end;
} text_span;

/* The steps, in the order they are taken. */
typedef struct normal_form {
    bool clean;         /* Drop control characters, and make every space U+0020. */
    bool space_chinese; /* Put spaces round Chinese characters. */
    bool strip_accents; /* Decompose (NFD), and drop nonspacing marks. */
    bool lower_case;
} normal_form;

/* A zeroed one is ready. It may be used again, and keeps its memory until normal_text_free(). */
typedef struct normal_text {
    VEC(char) bytes;
    VEC(text_span) sources; /* One for each byte. */
    bool failed;            /* Memory ran out. */

    /* Combining characters that wait to be put in order, and the characters they came from. */
    VEC(struct waiting_mark) marks;
    VEC(text_span) mark_sources;
    text_span before_marks;
} normal_text;

/* Replaces `out` with `part` of `text`, which is valid UTF-8. Once it has `enough` bytes, it stops
 * after the next space. Returns the offset in `text` to go on from. */
uint32_t normalize(normal_text *out, const normal_form *form, const char *text, text_span part,
                   size_t enough);

void normal_text_free(normal_text *t);

#endif
