#include "text/tokens.h"

#include <stdlib.h>

#include "base/json.h"
#include "text/unicode.h"
#include "text/wordpiece.h"

static void add_mark(thaw_tokens *tokens, int32_t id, int32_t segment) {
    tokens->items[tokens->count++].shown = (thaw_token){.id = id, .segment = segment};
}

static void add_text(thaw_tokens *tokens, const token_list *list, const char *text,
                     int32_t segment) {
    point_counter counter = {.text = text};
    for (size_t i = 0; i < list->count; i++) {
        text_span span = list->items[i].span;
        found_token *token = &tokens->items[tokens->count++];
        token->shown = (thaw_token){NULL, list->items[i].id, segment, span.start, span.end};
        token->start_point = points_before(&counter, span.start);
        token->end_point = points_before(&counter, span.end);
    }
}

static thaw_status fill(thaw_tokens *tokens, const thaw_tokenizer *t, const thaw_text *text,
                        const split_text *split, thaw_error *err) {
    size_t most = split->first.count + split->second.count + 3;
    tokens->items = arena_alloc(&tokens->memory, most, sizeof *tokens->items);
    if (!tokens->items)
        return arena_fail(&tokens->memory, err);
    add_mark(tokens, t->cls_id, 0);
    add_text(tokens, &split->first, text->text, 0);
    add_mark(tokens, t->sep_id, 0);
    if (text->pair) {
        add_text(tokens, &split->second, text->pair, 1);
        add_mark(tokens, t->sep_id, 1);
    }
    for (size_t i = 0; i < tokens->count; i++) {
        thaw_token *token = &tokens->items[i].shown;
        token->text = arena_strdup(&tokens->memory, t->spellings[token->id]);
        if (!token->text)
            return arena_fail(&tokens->memory, err);
    }
    return THAW_OK;
}

thaw_status tokens_make(thaw_tokens **out, const thaw_tokenizer *t, const thaw_text *text,
                        thaw_error *err) {
    *out = NULL;
    thaw_tokens *tokens = calloc(1, sizeof *tokens);
    if (!tokens)
        return FAIL_MEMORY(err);
    split_text split = {0};
    thaw_status status = wordpiece_split(&split, t, text, err);
    if (status == THAW_OK)
        status = fill(tokens, t, text, &split, err);
    split_text_free(&split);
    if (status == THAW_OK)
        *out = tokens;
    else
        tokens_free(tokens);
    return status;
}

void tokens_free(thaw_tokens *tokens) {
    if (tokens)
        arena_free(&tokens->memory);
    free(tokens);
}

void tokens_put_json(buffer *out, const thaw_tokens *tokens) {
    const found_token *items = tokens->items;
    buffer_puts(out, "{\"tokens\":[");
    for (size_t i = 0; i < tokens->count; i++) {
        buffer_puts(out, i ? "," : "");
        json_put_text(out, items[i].shown.text);
    }
    buffer_puts(out, "],\"ids\":[");
    for (size_t i = 0; i < tokens->count; i++)
        buffer_printf(out, "%s%d", i ? "," : "", items[i].shown.id);
    buffer_puts(out, "],\"offsets\":[");
    for (size_t i = 0; i < tokens->count; i++)
        buffer_printf(out, "%s[%zu,%zu]", i ? "," : "", items[i].start_point, items[i].end_point);
    buffer_puts(out, "]}");
}
