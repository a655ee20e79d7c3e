/* What a tagger's labels say about entities: BIO, BIOES and their other spellings, or no scheme. */
#ifndef THAW_TEXT_TAG_SCHEME_H
#define THAW_TEXT_TAG_SCHEME_H

#include "text/labels.h"

typedef enum tag_scheme {
    SCHEME_PREFIX, /* B-PER, B_PER, or a bare B. */
    SCHEME_SUFFIX, /* PER-B */
    SCHEME_RUNS,   /* PER PER O */
    SCHEME_WORDS   /* Parts of speech. */
} tag_scheme;

typedef struct tag_meaning {
    const char *type; /* NULL for O, and for a filler. */
    bool begins;      /* B, S, U */
    bool ends;        /* E, L, S, U */
    bool filler;      /* It says nothing about its piece: X, [PAD]. */
} tag_meaning;

tag_scheme tag_scheme_of(const label_list *tags);

/* The type is constant, or lies in `tag` or `memory`. False when out of memory. */
bool tag_read(tag_meaning *out, const char *tag, tag_scheme scheme, arena *memory);

#endif
