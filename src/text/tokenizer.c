#include "text/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/utf8.h"
#include "text/tokenizer_draft.h"

thaw_status draft_start(tokenizer_draft *d, meter *m, thaw_error *err) {
    *d = (tokenizer_draft){.t = malloc(sizeof *d->t)};
    if (!d->t)
        return FAIL_MEMORY(err);
    *d->t = (thaw_tokenizer){.memory = {.meter = m, .use = THAW_MEMORY_GRAPH},
                             .form = {.clean = true, .space_chinese = true},
                             .prefix = "##",
                             .max_word = 100};
    return THAW_OK;
}

/* Like the reference, this numbers new tokens itself, in the order they come. */
static int32_t id_for(tokenizer_draft *d, const char *content, size_t size) {
    int32_t id = vocabulary_find(&d->t->pieces, content, size);
    if (d->next_id < (int32_t)d->t->pieces.count)
        d->next_id = (int32_t)d->t->pieces.count;
    if (id == NO_TOKEN)
        id = d->next_id;
    if (id >= d->next_id)
        d->next_id = id + 1;
    return id;
}

thaw_status draft_add_token(tokenizer_draft *d, added_token token, bool replace, thaw_error *err) {
    if (!token.content)
        return FAIL(err, THAW_ERROR_MODEL, "an added token has no \"content\"");
    size_t size = strlen(token.content);
    if (utf8_valid_size(token.content, size) < size)
        return FAIL(err, THAW_ERROR_MODEL, "an added token is not UTF-8");
    if (size == 0)
        return THAW_OK;
    size_t place = name_table_get(&d->added_places, token.content, size);
    if (place != NAME_ABSENT) {
        token.content = d->added.items[place].content;
        token.id = d->added.items[place].id;
        if (replace)
            d->added.items[place] = token;
        return THAW_OK;
    }
    token.id = id_for(d, token.content, size);
    token.content = arena_strdup(&d->t->memory, token.content);
    if (!token.content)
        return arena_fail(&d->t->memory, err);
    if (!VEC_PUSH(&d->added, token) ||
        !name_table_put(&d->added_places, token.content, size, d->added.count - 1))
        return FAIL_MEMORY(err);
    return THAW_OK;
}

int32_t draft_added_id(const tokenizer_draft *d, const char *content) {
    size_t place = name_table_get(&d->added_places, content, strlen(content));
    return place == NAME_ABSENT ? NO_TOKEN : d->added.items[place].id;
}

static void settle_casing(tokenizer_draft *d, const tokenizer_options *options) {
    normal_form *form = &d->t->form;
    if (options->casing != THAW_CASING_AUTO) {
        form->lower_case = form->strip_accents = options->casing == THAW_CASING_LOWER;
    } else if (!d->casing_stated) {
        report_notice(options->reporter, "the tokenizer's casing is not stated; its vocabulary %s",
                      form->lower_case ? "is in lower case, so text is lower-cased"
                                       : "has capitals, so text keeps its case");
    }
}

/* Blank lines have ids but are no tokens, so those that end a file do not add to the size. */
static thaw_status list_spellings(thaw_tokenizer *t, thaw_error *err) {
    const vocabulary_entry *entries = t->pieces.entries;
    for (size_t i = 0; i < t->pieces.count; i++)
        if (entries[i].size > 0)
            t->size = size_max(t->size, (size_t)entries[i].id + 1);
    for (size_t i = 0; i < t->added_count; i++)
        t->size = size_max(t->size, (size_t)t->added[i].id + 1);
    t->spellings = arena_alloc(&t->memory, t->size, sizeof *t->spellings);
    if (!t->spellings)
        return arena_fail(&t->memory, err);
    for (size_t i = 0; i < t->pieces.count; i++)
        if (entries[i].size > 0)
            t->spellings[entries[i].id] = entries[i].text;
    for (size_t i = 0; i < t->added_count; i++)
        t->spellings[t->added[i].id] = t->added[i].content;
    return THAW_OK;
}

static thaw_status check_spelled(const thaw_tokenizer *t, int32_t id, const char *role,
                                 thaw_error *err) {
    if (id < 0 || (size_t)id >= t->size || !t->spellings[id])
        return FAIL(err, THAW_ERROR_MODEL, "the %s token's id, %d, is not in the vocabulary", role,
                    id);
    return THAW_OK;
}

static thaw_status complete(tokenizer_draft *d, const tokenizer_options *options, thaw_error *err) {
    thaw_tokenizer *t = d->t;
    settle_casing(d, options);
    t->added_count = d->added.count;
    t->added = arena_copy(&t->memory, d->added.items, d->added.count * sizeof *t->added);
    if (!t->added)
        return arena_fail(&t->memory, err);
    TRY(list_spellings(t, err));
    TRY(check_spelled(t, t->unknown_id, "unknown", err));
    TRY(check_spelled(t, t->cls_id, "[CLS]", err));
    TRY(check_spelled(t, t->sep_id, "[SEP]", err));
    TRY(token_matcher_make(&t->raw_matcher, &t->memory, t->added, t->added_count, NULL, err));
    return token_matcher_make(&t->normal_matcher, &t->memory, t->added, t->added_count, &t->form,
                              err);
}

thaw_status draft_finish(thaw_tokenizer **out, tokenizer_draft *d, thaw_status status,
                         const tokenizer_options *options, thaw_error *err) {
    if (status == THAW_OK)
        status = complete(d, options, err);
    *out = status == THAW_OK ? d->t : NULL;
    if (status != THAW_OK)
        tokenizer_free(d->t);
    free(d->added.items);
    name_table_free(&d->added_places);
    return status;
}

void tokenizer_free(thaw_tokenizer *t) {
    if (t)
        arena_free(&t->memory);
    free(t);
}

size_t tokenizer_size(const thaw_tokenizer *t) {
    return t->size;
}

int32_t tokenizer_pad_id(const thaw_tokenizer *t) {
    return t->pad_id == NO_TOKEN ? 0 : t->pad_id;
}

int tokenizer_max_tokens(const thaw_tokenizer *t) {
    return t->max_tokens;
}
