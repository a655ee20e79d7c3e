/* Tokens such as [MASK], which are found in the text before it is split into words. */
#ifndef THAW_TEXT_ADDED_TOKENS_H
#define THAW_TEXT_ADDED_TOKENS_H

#include "base/arena.h"
#include "text/normalize.h"

typedef struct added_token {
    const char *content;
    int32_t id;
    bool special;
    bool normalized;     /* Looked for in the normalized text, not in the text as it came. */
    bool single_word;    /* Not beside a letter or digit. */
    bool lstrip, rstrip; /* Takes in the spaces on that side. */
} added_token;

typedef struct token_matcher {
    struct token_pattern *patterns; /* Sorted by their bytes. */
    size_t count;
    bool starts_pattern[256];
} token_matcher;

/* With a `form`, makes the matcher of the `normalized` tokens; with NULL, that of the others.
 * It borrows `tokens`. */
thaw_status token_matcher_make(token_matcher *out, arena *memory, const added_token *tokens,
                               size_t count, const normal_form *form, thaw_error *err);

/* A search through valid UTF-8. Set the first three fields, and zero the rest. */
typedef struct token_search {
    const token_matcher *matcher;
    const char *text;
    size_t size;
    size_t next;  /* Where to look from. */
    size_t taken; /* The end of the last match. */
} token_search;

/* Ordinary text from `plain_start` to `plain_end`, then a token from `start` to `end`. */
typedef struct token_match {
    size_t plain_start, plain_end, start, end;
    int32_t id;
} token_match;

/* Finds the leftmost, and then longest, token. When there is none it returns false, and the
 * ordinary text is all the rest. */
bool token_search_next(token_search *search, token_match *out);

#endif
