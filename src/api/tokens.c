#include <thaw/tokenizer.h>

#include "text/tokens.h"

void thaw_tokenizer_free(thaw_tokenizer *tokenizer) {
    tokenizer_free(tokenizer);
}

thaw_status thaw_tokenize(thaw_tokens **out, const thaw_tokenizer *tokenizer, const thaw_text *text,
                          thaw_error *err) {
    if (out)
        *out = NULL;
    if (!out || !tokenizer || !text)
        return FAIL(err, THAW_ERROR_ARGUMENT, "thaw_tokenize: an argument is NULL");
    return tokens_make(out, tokenizer, text, err);
}

void thaw_tokens_free(thaw_tokens *tokens) {
    tokens_free(tokens);
}

size_t thaw_tokens_count(const thaw_tokens *tokens) {
    return tokens ? tokens->count : 0;
}

const thaw_token *thaw_tokens_at(const thaw_tokens *tokens, size_t index) {
    return index < thaw_tokens_count(tokens) ? &tokens->items[index].shown : NULL;
}

thaw_status thaw_tokens_json(char **out, const thaw_tokens *tokens, thaw_error *err) {
    if (out)
        *out = NULL;
    if (!out || !tokens)
        return FAIL(err, THAW_ERROR_ARGUMENT, "thaw_tokens_json: an argument is NULL");
    buffer json = {0};
    tokens_put_json(&json, tokens);
    return buffer_finish(out, &json, err);
}
