/* The files that other programs want beside a tokenizer.json, or in its place. */
#include <string.h>

#include "base/json.h"
#include "text/wordpiece.h"

void tokenizer_write_vocabulary(buffer *out, const thaw_tokenizer *t) {
    for (size_t id = 0; id < t->size; id++) {
        const char *token = t->spellings[id];
        if (token && !strpbrk(token, "\r\n"))
            buffer_printf(out, "%s\n", token);
        else
            buffer_printf(out, "[no token %zu]\n", id); /* With a space, no word can match it. */
    }
}

static void put_flag(buffer *out, const char *key, bool flag) {
    buffer_printf(out, ",\n  \"%s\": %s", key, flag ? "true" : "false");
}

static void put_token(buffer *out, const thaw_tokenizer *t, const char *role, int32_t id) {
    buffer_printf(out, ",\n  \"%s_token\": ", role);
    if (id == NO_TOKEN)
        buffer_puts(out, "null");
    else
        json_put_text(out, t->spellings[id]);
}

void tokenizer_write_settings(buffer *out, const thaw_tokenizer *t, const char *class_prefix,
                              int64_t max_tokens) {
    buffer_printf(out, "{\n  \"tokenizer_class\": \"%sTokenizer\"", class_prefix);
    put_flag(out, "do_lower_case", t->form.lower_case);
    if (t->form.strip_accents != t->form.lower_case)
        put_flag(out, "strip_accents", t->form.strip_accents);
    put_flag(out, "tokenize_chinese_chars", t->form.space_chinese);
    put_token(out, t, "unk", t->unknown_id);
    put_token(out, t, "sep", t->sep_id);
    put_token(out, t, "pad", t->pad_id);
    put_token(out, t, "cls", t->cls_id);
    put_token(out, t, "mask", t->mask_id);
    if (max_tokens > 0)
        buffer_printf(out, ",\n  \"model_max_length\": %lld", (long long)max_tokens);
    buffer_printf(out, ",\n  \"truncation_side\": \"%s\"\n}\n", t->cuts_start ? "left" : "right");
}
