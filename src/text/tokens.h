/* The tokens of one text, as thaw_tokenize() hands them out. */
#ifndef THAW_TEXT_TOKENS_H
#define THAW_TEXT_TOKENS_H

#include "base/arena.h"
#include "text/tokenizer.h"

typedef struct found_token {
    thaw_token shown;
    size_t start_point, end_point; /* Its offsets in code points. */
} found_token;

struct thaw_tokens {
    arena memory;
    found_token *items;
    size_t count;
};

thaw_status tokens_make(thaw_tokens **out, const thaw_tokenizer *t, const thaw_text *text,
                        thaw_error *err);
void tokens_free(thaw_tokens *tokens);

void tokens_put_json(buffer *out, const thaw_tokens *tokens);

#endif
