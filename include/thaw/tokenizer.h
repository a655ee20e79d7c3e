/* WordPiece on its own. Tokenizers and their results never change, so threads may share them. */
#ifndef THAW_TOKENIZER_H
#define THAW_TOKENIZER_H

#include <thaw/model.h>

typedef struct thaw_tokenizer thaw_tokenizer;
typedef struct thaw_tokens thaw_tokens;

/* Only the library makes these, and later versions may add fields at the end. */
typedef struct thaw_token {
    const char *text; /* As the vocabulary spells it. */
    int32_t id;
    int32_t segment;   /* 0 in the first text, 1 in its pair. */
    size_t start, end; /* In the text of that segment; both 0 for an added [CLS] or [SEP]. */
} thaw_token;

/* Opens the tokenizer of anything that thaw_model_open() takes, or a vocabulary file. It needs,
 * and downloads, only the tokenizer's files. It heeds `vocab`, `vocab_encoding`, `casing`,
 * `base`, `repository` and the callbacks. */
THAW_API thaw_status thaw_tokenizer_open(thaw_tokenizer **out, const char *name,
                                         const thaw_open_options *options, thaw_error *err);
THAW_API void thaw_tokenizer_free(thaw_tokenizer *tokenizer);

/* Splits the whole text, adding [CLS] and [SEP]. The result outlives the tokenizer. */
THAW_API thaw_status thaw_tokenize(thaw_tokens **out, const thaw_tokenizer *tokenizer,
                                   const thaw_text *text, thaw_error *err);
THAW_API void thaw_tokens_free(thaw_tokens *tokens);

THAW_API size_t thaw_tokens_count(const thaw_tokens *tokens);

/* NULL where there is no such token. */
THAW_API const thaw_token *thaw_tokens_at(const thaw_tokens *tokens, size_t index);

/* `tokens`, `ids` and `offsets` as a line of JSON, without the line break, in code points. */
THAW_API thaw_status thaw_tokens_json(char **out, const thaw_tokens *tokens, thaw_error *err);

#endif
