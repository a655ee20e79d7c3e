/* Opens a tokenizer and splits the pack's `text` with it. The pack's `name` goes to each of the
 * small parsers of what a user types. Nothing is looked up or downloaded by that name. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/harness.h"
#include "store/hub_name.h"
#include "store/repository.h"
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

static void parse_name(const packed_file *given) {
    char *name = strndup(given->bytes, given->size);
    EXPECT(name);
    head_layers layers;
    succeeded(head_layers_parse(&layers, name, &fuzz_error));
    hub_name on_hub;
    if (succeeded(hub_name_parse(&on_hub, name, &fuzz_error)))
        EXPECT(hub_is_plain_path(on_hub.repository) && hub_is_plain_path(on_hub.revision));
    hub_etag etag;
    if (hub_etag_parse(etag, name))
        EXPECT(hub_is_plain_path(etag) && !strchr(etag, '/'));
    repository_name kept;
    succeeded(repository_name_parse(&kept, name, &fuzz_error));
    free(name);
}

void fuzz_target(const fuzz_input *input) {
    const packed_file *text = pack_find(&input->pack, "text");
    const packed_file *name = pack_find(&input->pack, "name");
    if (text)
        tokenize(input, text);
    if (name)
        parse_name(name);
}
