/* Reading and writing tokenizer.json, the format of the `tokenizers` library. */
#include <string.h>

#include "text/tokenizer_draft.h"

static bool has_type(const json_object *part, const char *type) {
    const char *actual = json_text(part, "type");
    return actual && strcmp(actual, type) == 0;
}

static thaw_status refuse_part(const json_object *part, const char *role, const char *wanted,
                               thaw_error *err) {
    const char *type = json_text(part, "type");
    return FAIL(err, THAW_ERROR_UNSUPPORTED, "the %s is %s, and thaw follows only %s", role,
                type ? type : "missing", wanted);
}

/* The part, looking inside a Sequence of one, whose list is under `steps`. */
static const json_object *only_step(const json_object *root, const char *key, const char *steps) {
    const json_object *part = json_member(root, key, json_type_object);
    const json_object *list = json_member(part, steps, json_type_array);
    return json_length(list) == 1 ? json_object_array_get_idx(list, 0) : part;
}

static const json_object *item_at(const json_object *array, size_t index) {
    return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

static int32_t id_from(const json_object *value) {
    int64_t id = json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
    return id >= 0 && id < MAX_VOCABULARY_IDS ? (int32_t)id : NO_TOKEN;
}

/* Early files do not name their model's type. */
static const char *model_type(const json_object *model) {
    if (json_text(model, "type"))
        return json_text(model, "type");
    if (json_member(model, "merges", json_type_array))
        return "BPE";
    if (json_member(model, "vocab", json_type_array))
        return "Unigram";
    return json_text(model, "continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

static thaw_status read_model(thaw_tokenizer *t, const json_object *model,
                              const vocabulary_json *vocab, thaw_error *err) {
    if (!model)
        return FAIL(err, THAW_ERROR_MODEL,
                    "this JSON has no \"model\", so it is not a tokenizer.json; give that file or "
                    "a vocab.txt");
    if (strcmp(model_type(model), "WordPiece") != 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "the tokenizer is %s, and thaw has only WordPiece",
                    model_type(model));
    TRY(vocabulary_from_json(&t->pieces, &t->memory, vocab, err));

    const char *unknown = json_text(model, "unk_token") ? json_text(model, "unk_token") : "[UNK]";
    t->unknown_id = vocabulary_find(&t->pieces, unknown, strlen(unknown));
    if (t->unknown_id == NO_TOKEN)
        return FAIL(err, THAW_ERROR_MODEL, "the vocabulary lacks its unknown token, %s", unknown);
    const json_object *max_word = json_member(model, "max_input_chars_per_word", json_type_int);
    if (max_word)
        t->max_word = (size_t)json_object_get_uint64(max_word);
    const char *prefix = json_text(model, "continuing_subword_prefix");
    if (prefix)
        t->prefix = arena_strdup(&t->memory, prefix);
    return t->prefix ? THAW_OK : arena_fail(&t->memory, err);
}

static thaw_status read_normalizer(normal_form *form, const json_object *part, thaw_error *err) {
    *form = (normal_form){0};
    if (!part)
        return THAW_OK;
    if (!has_type(part, "BertNormalizer")) {
        thaw_status status = refuse_part(part, "normalizer", "BertNormalizer", err);
        const json_object *steps = json_member(part, "normalizers", json_type_array);
        for (size_t i = 0; i < json_length(steps); i++) {
            const char *type = json_text(item_at(steps, i), "type");
            error_append(err, "%s%s", i ? ", " : "; its steps are ", type ? type : "?");
        }
        return status;
    }
    form->clean = json_flag(part, "clean_text", true);
    form->space_chinese = json_flag(part, "handle_chinese_chars", true);
    form->lower_case = json_flag(part, "lowercase", true);
    form->strip_accents = json_flag(part, "strip_accents", form->lower_case);
    return THAW_OK;
}

/* The id that a template's step adds, if it adds just one, in `segment`; otherwise NO_TOKEN. */
static int32_t step_token(const json_object *part, const json_object *step, int32_t segment) {
    const json_object *token = json_member(step, "SpecialToken", json_type_object);
    const char *name = json_text(token, "id");
    if (!name || id_from(json_member(token, "type_id", json_type_int)) != segment)
        return NO_TOKEN;
    const json_object *known = json_member(part, "special_tokens", json_type_object);
    const json_object *ids =
        json_member(json_member(known, name, json_type_object), "ids", json_type_array);
    return json_length(ids) == 1 ? id_from(item_at(ids, 0)) : NO_TOKEN;
}

static bool step_is_text(const json_object *step, int32_t segment) {
    const json_object *sequence = json_member(step, "Sequence", json_type_object);
    const char *name = json_text(sequence, "id");
    return name && strcmp(name, segment ? "B" : "A") == 0 &&
           id_from(json_member(sequence, "type_id", json_type_int)) == segment;
}

/* Whether the steps are [CLS], then each of `texts` texts and a [SEP] in a segment of their own. */
static bool is_bert_template(const thaw_tokenizer *t, const json_object *part,
                             const json_object *steps, size_t texts) {
    bool same = t->cls_id != NO_TOKEN && t->sep_id != NO_TOKEN &&
                json_length(steps) == 1 + 2 * texts &&
                step_token(part, item_at(steps, 0), 0) == t->cls_id;
    for (size_t i = 0; same && i < texts; i++)
        same = step_is_text(item_at(steps, 1 + 2 * i), (int32_t)i) &&
               step_token(part, item_at(steps, 2 + 2 * i), (int32_t)i) == t->sep_id;
    return same;
}

static thaw_status read_post_processor(thaw_tokenizer *t, const json_object *part,
                                       thaw_error *err) {
    if (has_type(part, "BertProcessing")) {
        t->cls_id = id_from(item_at(json_member(part, "cls", json_type_array), 1));
        t->sep_id = id_from(item_at(json_member(part, "sep", json_type_array), 1));
        return THAW_OK;
    }
    if (!has_type(part, "TemplateProcessing"))
        return refuse_part(part, "post_processor", "BertProcessing and TemplateProcessing", err);
    const json_object *single = json_member(part, "single", json_type_array);
    const json_object *pair = json_member(part, "pair", json_type_array);
    t->cls_id = step_token(part, item_at(single, 0), 0);
    t->sep_id = step_token(part, item_at(single, 2), 0);
    if (!is_bert_template(t, part, single, 1) || !is_bert_template(t, part, pair, 2))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "the post_processor's template is not BERT's, and thaw follows only that: "
                    "\"[CLS] $A [SEP]\", and for a pair \"[CLS] $A [SEP] $B:1 [SEP]:1\"");
    return THAW_OK;
}

added_token added_token_from_json(json_object *value, bool special) {
    bool plain = json_object_is_type(value, json_type_string);
    special = special || json_flag(value, "special", false);
    return (added_token){
        .content = plain ? json_object_get_string(value) : json_text(value, "content"),
        .special = special,
        .normalized = json_flag(value, "normalized", !special),
        .single_word = json_flag(value, "single_word", false),
        .lstrip = json_flag(value, "lstrip", false),
        .rstrip = json_flag(value, "rstrip", false),
    };
}

thaw_status draft_read_json(tokenizer_draft *d, const json_object *root,
                            const vocabulary_json *vocab, thaw_error *err) {
    d->from_json = d->casing_stated = true;
    TRY(read_model(d->t, json_member(root, "model", json_type_object), vocab, err));
    TRY(read_normalizer(&d->t->form, only_step(root, "normalizer", "normalizers"), err));
    const json_object *splitter = only_step(root, "pre_tokenizer", "pretokenizers");
    if (!has_type(splitter, "BertPreTokenizer"))
        return refuse_part(splitter, "pre_tokenizer", "BertPreTokenizer", err);
    TRY(read_post_processor(d->t, only_step(root, "post_processor", "processors"), err));
    const json_object *added = json_member(root, "added_tokens", json_type_array);
    for (size_t i = 0; i < json_length(added); i++) {
        json_object *token = json_object_array_get_idx(added, i);
        TRY(draft_add_token(d, added_token_from_json(token, false), true, err));
    }
    return THAW_OK;
}

const json_object *stored_config(const json_object *root) {
    return json_member(json_member(root, "model", json_type_object), "tokenizer_config",
                       json_type_object);
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void put_member(buffer *out, const char *before, const char *text) {
    buffer_puts(out, before);
    json_put_text(out, text);
}

static void put_added_tokens(buffer *out, const thaw_tokenizer *t) {
    buffer_puts(out, "\"added_tokens\":[");
    for (size_t i = 0; i < t->added_count; i++) {
        const added_token *token = &t->added[i];
        buffer_printf(out, "%s{\"id\":%d", i ? "," : "", token->id);
        put_member(out, ",\"content\":", token->content);
        buffer_printf(out,
                      ",\"single_word\":%s,\"lstrip\":%s,\"rstrip\":%s,\"normalized\":%s,"
                      "\"special\":%s}",
                      truth(token->single_word), truth(token->lstrip), truth(token->rstrip),
                      truth(token->normalized), truth(token->special));
    }
    buffer_puts(out, "]");
}

/* What the format has no place for goes inside the model, where other readers pass over it. */
static void put_config(buffer *out, const thaw_tokenizer *t) {
    buffer_puts(out, "\"tokenizer_config\":{\"tokenizer_class\":\"PreTrainedTokenizerFast\"");
    if (t->pad_id != NO_TOKEN)
        put_member(out, ",\"pad_token\":", t->spellings[t->pad_id]);
    if (t->mask_id != NO_TOKEN)
        put_member(out, ",\"mask_token\":", t->spellings[t->mask_id]);
    buffer_printf(out, ",\"model_max_length\":%d,\"truncation_side\":\"%s\"}", t->max_tokens,
                  t->cuts_start ? "left" : "right");
}

static void put_model(buffer *out, const thaw_tokenizer *t) {
    put_member(out,
               "\"model\":{\"type\":\"WordPiece\",\"unk_token\":", t->spellings[t->unknown_id]);
    put_member(out, ",\"continuing_subword_prefix\":", t->prefix);
    buffer_printf(out, ",\"max_input_chars_per_word\":%zu,", t->max_word);
    put_config(out, t);
    buffer_puts(out, ",\"vocab\":{");
    for (size_t i = 0; i < t->pieces.count; i++) {
        buffer_puts(out, i ? "," : "");
        json_put_string(out, t->pieces.entries[i].text, t->pieces.entries[i].size);
        buffer_printf(out, ":%d", t->pieces.entries[i].id);
    }
    buffer_puts(out, "}}");
}

void tokenizer_serialize(buffer *out, const thaw_tokenizer *t) {
    buffer_puts(out, "{\"version\":\"1.0\",\"truncation\":null,\"padding\":null,");
    put_added_tokens(out, t);
    buffer_printf(out,
                  ",\"normalizer\":{\"type\":\"BertNormalizer\",\"clean_text\":%s,"
                  "\"handle_chinese_chars\":%s,\"strip_accents\":%s,\"lowercase\":%s},"
                  "\"pre_tokenizer\":{\"type\":\"BertPreTokenizer\"},",
                  truth(t->form.clean), truth(t->form.space_chinese), truth(t->form.strip_accents),
                  truth(t->form.lower_case));
    put_member(out, "\"post_processor\":{\"type\":\"BertProcessing\",\"sep\":[",
               t->spellings[t->sep_id]);
    buffer_printf(out, ",%d]", t->sep_id);
    put_member(out, ",\"cls\":[", t->spellings[t->cls_id]);
    buffer_printf(out, ",%d]}", t->cls_id);
    put_member(out, ",\"decoder\":{\"type\":\"WordPiece\",\"cleanup\":true,\"prefix\":", t->prefix);
    buffer_puts(out, "},");
    put_model(out, t);
    buffer_puts(out, "}");
}
