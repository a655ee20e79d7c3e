/* The inside of a tokenizer, and splitting text with it. For this layer only. */
#ifndef THAW_TEXT_WORDPIECE_H
#define THAW_TEXT_WORDPIECE_H

#include "text/added_tokens.h"
#include "text/tokenizer.h"
#include "text/vocabulary.h"

struct thaw_tokenizer {
    arena memory;
    normal_form form;
    vocabulary pieces;
    const char *prefix; /* Of a piece that continues a word: "##". */
    size_t max_word;    /* In characters. A longer word is unknown. */

    const added_token *added;
    size_t added_count;
    token_matcher raw_matcher, normal_matcher;

    const char **spellings; /* By id; NULL where no token has it. */
    size_t size;
    int32_t unknown_id, cls_id, sep_id;
    int32_t pad_id, mask_id; /* May be NO_TOKEN. */
    int max_tokens;
    bool cuts_start; /* A text that is too long loses its start, not its end. */
};

typedef struct text_token {
    int32_t id;
    text_span span;
    bool continues; /* It is in the same word as the token before. */
} text_token;

typedef VEC(text_token) token_list;

/* The tokens of a text and of its pair, without [CLS] and [SEP]. A zeroed one is ready, and may be
 * used again. */
typedef struct split_text {
    token_list first, second;
    normal_text normal;
    VEC(char) candidate;
} split_text;

/* Text that is not UTF-8 is THAW_ERROR_DATA. */
thaw_status wordpiece_split(split_text *out, const thaw_tokenizer *t, const thaw_text *text,
                            thaw_error *err);

void split_text_free(split_text *s);

#endif
