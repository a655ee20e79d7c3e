/* Opens a tokenizer and splits the pack's `text` with it. The pack's `head` is a `--head`. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/harness.h"
#include "train/building/head_layers.h"

static void check_tokens(const thaw_tokens *tokens, const thaw_text *text) {
    for (size_t i = 0; i < thaw_tokens_count(tokens); i++) {
        const thaw_token *t = thaw_tokens_at(tokens, i);
        EXPECT(t->id >= 0 && t->start <= t->end);
        EXPECT(t->end <= (t->segment ? text->pair_size : text->text_size));
        fuzz_read(t->text, strlen(t->text));
    }
    char *json;
    fuzz_take_string(thaw_tokens_json(&json, tokens, &fuzz_error), &json);
}

static void tokenize(const fuzz_input *input, const packed_file *given) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.casing = (thaw_casing)(input->variant % 3);
    options.vocab_encoding = fuzz_encoding();
    options.notice = fuzz_notice;
    thaw_tokenizer *tokenizer;
    if (!succeeded(thaw_tokenizer_open(&tokenizer, input->subject, &options, &fuzz_error)))
        return;
    thaw_text text = {given->bytes, given->size};
    if (input->variant / 3 % 2)
        text.pair = text.text, text.pair_size = text.text_size;
    thaw_tokens *tokens;
    bool split = succeeded(thaw_tokenize(&tokens, tokenizer, &text, &fuzz_error));
    thaw_tokenizer_free(tokenizer);
    if (split) {
        check_tokens(tokens, &text);
        thaw_tokens_free(tokens);
    }
}

static void parse_head(const packed_file *given) {
    char *text = strndup(given->bytes, given->size);
    EXPECT(text);
    head_layers layers;
    succeeded(head_layers_parse(&layers, text, &fuzz_error));
    free(text);
}

void fuzz_target(const fuzz_input *input) {
    const packed_file *text = pack_find(&input->pack, "text");
    const packed_file *head = pack_find(&input->pack, "head");
    if (text)
        tokenize(input, text);
    if (head)
        parse_head(head);
}
