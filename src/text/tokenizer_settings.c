/* Which of the files beside a vocabulary decides what. docs/text.md has the rules as a table. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "text/tokenizer_draft.h"

/* `transformers` writes 1e30 where a model has no limit. */
enum { LONGEST_REAL_LIMIT = 1 << 24 };

/* Other classes with a vocab.txt find words in their own way, such as with MeCab or jieba. */
static const char *const bert_classes[] = {
    "Bert",      "DistilBert", "Electra", "MobileBert",        "ConvBert",          "SqueezeBert",
    "RetriBert", "LayoutLM",   "Lxmert",  "DPRContextEncoder", "DPRQuestionEncoder"};

/* In the order that the reference numbers new ones. */
static const char *const special_roles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                            "pad_token", "cls_token", "mask_token"};

static bool is_bert_class(const char *name) {
    for (size_t i = 0; i < COUNT_OF(bert_classes); i++) {
        size_t size = strlen(bert_classes[i]);
        if (strncmp(name, bert_classes[i], size) == 0 &&
            (strcmp(name + size, "Tokenizer") == 0 || strcmp(name + size, "TokenizerFast") == 0))
            return true;
    }
    return false;
}

/* A generic class takes tokenizer.json as it is; BERT's lays its own settings over it. */
static thaw_status check_class(bool *generic, const tokenizer_settings *s, thaw_error *err) {
    const char *name = json_text(s->config, "tokenizer_class");
    if (!name)
        name = json_text(s->model_config, "tokenizer_class");
    *generic = name && (strcmp(name, "PreTrainedTokenizerFast") == 0 ||
                        strcmp(name, "TokenizersBackend") == 0);
    if (name && !*generic && !is_bert_class(name))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "its settings ask for %s, and thaw has only BERT's WordPiece", name);
    const char *words = json_text(s->config, "word_tokenizer_type");
    if (words && strcmp(words, "basic") != 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "its settings ask for words to be found by %s, which thaw lacks", words);
    if (json_flag(s->config, "split_special_tokens", false))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "its settings ask for split_special_tokens, which thaw does not follow");
    return THAW_OK;
}

static thaw_status check_flags(const json_object *config, thaw_error *err) {
    static const char *const keys[] = {"do_lower_case", "strip_accents", "tokenize_chinese_chars"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_object_get(config, keys[i]) &&
            !json_member(config, keys[i], json_type_boolean))
            return FAIL(err, THAW_ERROR_MODEL, "%s in tokenizer_config.json is not true or false",
                        keys[i]);
    return THAW_OK;
}

static void choose_form(tokenizer_draft *d, const json_object *config) {
    normal_form *form = &d->t->form;
    bool stated = json_member(config, "do_lower_case", json_type_boolean) != NULL;
    if (stated || !d->from_json) {
        form->lower_case =
            stated ? json_flag(config, "do_lower_case", true) : !vocabulary_is_cased(&d->t->pieces);
        form->strip_accents = form->lower_case;
        form->space_chinese = true;
        d->casing_stated = stated;
    }
    form->strip_accents = json_flag(config, "strip_accents", form->strip_accents);
    form->space_chinese = json_flag(config, "tokenize_chinese_chars", form->space_chinese);
}

static void choose_length(thaw_tokenizer *t, const json_object *config) {
    const json_object *limit = json_object_object_get(config, "model_max_length");
    double tokens =
        json_object_get_double(limit ? limit : json_object_object_get(config, "max_len"));
    t->max_tokens = tokens >= 1 && tokens <= LONGEST_REAL_LIMIT ? (int)tokens : 0;
    const char *side = json_text(config, "truncation_side");
    t->cuts_start = side && strcmp(side, "left") == 0;
}

/* The token in a role. Its content is NULL if no file names one. */
static added_token special_token(const tokenizer_settings *s, const char *role) {
    json_object *value = json_object_object_get(s->special, role);
    return added_token_from_json(value ? value : json_object_object_get(s->config, role), true);
}

static const char *special_name(const tokenizer_settings *s, const char *role, const char *usual) {
    const char *name = special_token(s, role).content;
    return name ? name : usual;
}

typedef VEC(added_token) token_vec;

static bool list_special_tokens(token_vec *list, const tokenizer_settings *s) {
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(special_roles); i++) {
        added_token token = special_token(s, special_roles[i]);
        ok = ok && (!token.content || VEC_PUSH(list, token));
    }
    const json_object *files[] = {s->config, s->special};
    const char *keys[] = {"additional_special_tokens", "extra_special_tokens"};
    for (size_t i = 0; i < COUNT_OF(files) * COUNT_OF(keys); i++) {
        const json_object *more = json_member(files[i / 2], keys[i % 2], json_type_array);
        for (size_t j = 0; ok && j < json_length(more); j++) {
            added_token token = added_token_from_json(json_object_array_get_idx(more, j), true);
            ok = !token.content || VEC_PUSH(list, token);
        }
    }
    return ok;
}

static int compare_ids(const void *left, const void *right) {
    const added_token *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

/* From `decoder`, which maps ids to tokens, or else from `added`, which maps tokens to ids. */
static bool list_numbered_tokens(token_vec *list, const json_object *decoder,
                                 const json_object *added, const token_vec *special) {
    if (!decoder && !added)
        return true;
    name_table special_names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < special->count; i++) {
        const char *name = special->items[i].content;
        ok = name_table_put(&special_names, name, strlen(name), i);
    }
    json_object_iter entry;
    json_object_object_foreachC(decoder ? decoder : added, entry) {
        added_token token = {.content = entry.key, .id = json_object_get_int(entry.val)};
        if (decoder) {
            token = added_token_from_json(entry.val, false);
            token.id = (int32_t)strtol(entry.key, NULL, 10);
        } else {
            token.special =
                name_table_get(&special_names, entry.key, strlen(entry.key)) != NAME_ABSENT;
            token.normalized = !token.special;
        }
        ok = ok && VEC_PUSH(list, token);
    }
    name_table_free(&special_names);
    if (ok && list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_ids);
    return ok;
}

static thaw_status add_tokens(tokenizer_draft *d, const token_vec *list, bool replace,
                              thaw_error *err) {
    for (size_t i = 0; i < list->count; i++)
        TRY(draft_add_token(d, list->items[i], replace, err));
    return THAW_OK;
}

static thaw_status add_named_tokens(tokenizer_draft *d, const tokenizer_settings *s,
                                    const json_object *decoder, thaw_error *err) {
    token_vec special = {0}, numbered = {0};
    bool listed = list_special_tokens(&special, s) &&
                  list_numbered_tokens(&numbered, decoder, s->added, &special);
    thaw_status status = THAW_OK;
    if (!listed)
        status = FAIL_MEMORY(err);
    if (status == THAW_OK)
        status = add_tokens(d, &numbered, decoder != NULL, err);
    if (status == THAW_OK)
        status = add_tokens(d, &special, false, err);
    free(special.items);
    free(numbered.items);
    return status;
}

/* One that the vocabulary lacks is left out: the model has no embedding for a new id. */
static thaw_status add_usual_tokens(tokenizer_draft *d, const tokenizer_settings *s,
                                    thaw_error *err) {
    static const char *const usual[][2] = {{"unk_token", "[UNK]"},
                                           {"sep_token", "[SEP]"},
                                           {"pad_token", "[PAD]"},
                                           {"cls_token", "[CLS]"},
                                           {"mask_token", "[MASK]"}};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        const char *name = special_name(s, usual[i][0], usual[i][1]);
        if (vocabulary_find(&d->t->pieces, name, strlen(name)) != NO_TOKEN)
            TRY(draft_add_token(d, (added_token){.content = name, .special = true}, false, err));
    }
    return THAW_OK;
}

static thaw_status require(int32_t id, const char *name, thaw_error *err) {
    if (id == NO_TOKEN)
        return FAIL(err, THAW_ERROR_MODEL,
                    "there is no %s token, so this is not a BERT vocabulary, which has one token a "
                    "line; a tokenizer_config.json beside it can give other spellings",
                    name);
    return THAW_OK;
}

static thaw_status assign_roles(tokenizer_draft *d, const tokenizer_settings *s, thaw_error *err) {
    thaw_tokenizer *t = d->t;
    t->pad_id = draft_added_id(d, special_name(s, "pad_token", "[PAD]"));
    t->mask_id = draft_added_id(d, special_name(s, "mask_token", "[MASK]"));
    if (d->from_json)
        return THAW_OK;
    const char *unknown = special_name(s, "unk_token", "[UNK]");
    const char *cls = special_name(s, "cls_token", "[CLS]");
    const char *sep = special_name(s, "sep_token", "[SEP]");
    t->unknown_id = vocabulary_find(&t->pieces, unknown, strlen(unknown));
    t->cls_id = draft_added_id(d, cls);
    t->sep_id = draft_added_id(d, sep);
    TRY(require(t->unknown_id, unknown, err));
    TRY(require(t->cls_id, cls, err));
    return require(t->sep_id, sep, err);
}

thaw_status draft_apply_settings(tokenizer_draft *d, const tokenizer_settings *settings,
                                 thaw_error *err) {
    tokenizer_settings s = *settings;
    bool generic;
    TRY(check_class(&generic, &s, err));
    bool json_is_final = generic && d->from_json;

    /* This list took the place of the two older files. */
    const json_object *decoder = json_member(s.config, "added_tokens_decoder", json_type_object);
    if (decoder)
        s.special = s.added = NULL;

    choose_length(d->t, s.config);
    TRY(add_named_tokens(d, &s, decoder, err));
    if (!json_is_final) {
        TRY(check_flags(s.config, err));
        choose_form(d, s.config);
        TRY(add_usual_tokens(d, &s, err));
    }
    return assign_roles(d, &s, err);
}
