/* Regular expressions in RE2's syntax, run by PCRE2. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "base/utf8.h"
#include "ops/text_operands.h"

enum { SUBJECTS, PATTERN, REWRITE };

/* PCRE2 backtracks, so a match is stopped after this many steps or kibibytes. */
enum { MOST_STEPS = 50 * 1000 * 1000, MOST_HEAP = 256 * 1024, GROUPS = 10 };

static size_t span_to(byte_string text, size_t from, const char *end) {
    size_t size = strlen(end);
    for (size_t at = from; at + size <= text.size; at++)
        if (memcmp(text.data + at, end, size) == 0)
            return at + size;
    return text.size;
}

/* To RE2 \p{Han} is the script alone. From 10.40 on PCRE2 adds what is written with it, such as
 * the ideographic comma, unless told otherwise. */
static size_t translate_property(buffer *out, byte_string rest) {
    size_t size = span_to(rest, 3, "}"), name = size > 3 && rest.data[3] == '^' ? 4 : 3;
    bool is_script = size > name + 3 ? memcmp(rest.data + name, "Any}", 4) != 0
                                     : size > name && rest.data[name] == 'Y';
    buffer_append(out, rest.data, name);
    buffer_puts(out, is_script && PCRE2_MAJOR * 100 + PCRE2_MINOR >= 1040 ? "sc:" : "");
    buffer_append(out, rest.data + name, size - name);
    return size;
}

/* Takes an escape from the start of `rest`, and returns its size. */
static size_t translate_escape(buffer *out, byte_string rest, bool in_class) {
    char letter = rest.data[1];
    bool is_property = (letter == 'p' || letter == 'P') && rest.size > 2;
    size_t size = letter == 'Q' ? span_to(rest, 2, "\\E") : is_property ? 3 : 2;
    if (is_property && rest.data[2] == '{')
        size = translate_property(out, rest);
    else if (letter == 's') /* RE2's spaces do not include the vertical tab. */
        buffer_puts(out, in_class ? "\\t\\n\\f\\r\\x20" : "[\\t\\n\\f\\r\\x20]");
    else if (letter == 'S')
        buffer_puts(out, in_class ? "\\S\\x0b" : "[\\S\\x0b]");
    else if (letter == 'A' || letter == 'z') /* Only these heed PCRE2_NOTBOL and PCRE2_NOTEOL. */
        buffer_puts(out, letter == 'A' ? "(?-m:^)" : "(?-m:$)");
    else if (letter == 'v')
        buffer_puts(out, "\\x0b");
    else
        buffer_append(out, rest.data, size);
    /* A dash after a set of characters is itself, as in [\w-.]. */
    if (in_class && letter && strchr("dDsSwWpP", letter) && size < rest.size &&
        rest.data[size] == '-') {
        buffer_puts(out, "\\-");
        size++;
    }
    return size;
}

static void translate(buffer *out, byte_string pattern) {
    size_t first_member = 0; /* Of the class that is open, if one is. A bracket there is itself. */
    buffer_puts(out, "(*LF)");
    for (size_t at = 0, size; at < pattern.size; at += size) {
        byte_string rest = {pattern.data + at, pattern.size - at};
        char c = rest.data[0], next = rest.size > 1 ? rest.data[1] : '\0';
        if (c == '\\' && rest.size > 1) {
            size = translate_escape(out, rest, first_member > 0);
            continue;
        }
        size = c == '[' && first_member && next == ':' ? span_to(rest, 2, ":]") : 1;
        if ((c == '{' && next == ',') || (c == '[' && first_member && size == 1))
            buffer_puts(out, "\\");
        if (c == '[' && !first_member)
            first_member = at + 1 + (next == '^');
        else if (c == ']' && at > first_member)
            first_member = 0;
        buffer_append(out, rest.data, size);
    }
}

static thaw_status compile(pcre2_code **out, byte_string pattern, thaw_error *err) {
    buffer text = {0};
    int problem = PCRE2_ERROR_HEAP_FAILED;
    size_t offset;
    translate(&text, pattern);
    uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
    *out = text.failed
               ? NULL
               : pcre2_compile((PCRE2_SPTR)text.data, text.size, options, &problem, &offset, NULL);
    buffer_free(&text);
    if (*out)
        return THAW_OK;
    if (problem == PCRE2_ERROR_HEAP_FAILED)
        return FAIL_MEMORY(err);
    PCRE2_UCHAR cause[200] = "";
    pcre2_get_error_message(problem, cause, sizeof cause);
    return FAIL(err, THAW_ERROR_UNSUPPORTED, "thaw cannot use the regular expression \"%.*s\": %s",
                (int)size_min(pattern.size, 200), pattern.data, (const char *)cause);
}

typedef struct {
    const op_call *call;
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *data;
    const size_t *groups; /* Where each starts and ends, after a match. */
    int group_count;      /* 0 if nothing matched. */
} matcher;

static thaw_status matcher_start(matcher *m, const op_call *c) {
    *m = (matcher){c, .limits = pcre2_match_context_create(NULL),
                   .data = pcre2_match_data_create(GROUPS, NULL)};
    if (!m->limits || !m->data)
        return FAIL_MEMORY(c->err);
    pcre2_set_match_limit(m->limits, MOST_STEPS);
    pcre2_set_heap_limit(m->limits, MOST_HEAP);
    m->groups = pcre2_get_ovector_pointer(m->data);
    return compile(&m->code, string_at(c->in[PATTERN]->data, 0), c->err);
}

static void matcher_free(matcher *m) {
    pcre2_code_free(m->code);
    pcre2_match_context_free(m->limits);
    pcre2_match_data_free(m->data);
}

/* `text` must be valid UTF-8. */
static thaw_status match(matcher *m, byte_string text, size_t from, uint32_t options) {
    int result = pcre2_match(m->code, (PCRE2_SPTR)text.data, text.size, from,
                             options | PCRE2_NO_UTF_CHECK, m->data, m->limits);
    m->group_count = result < 0 ? 0 : result == 0 ? GROUPS : result;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return THAW_OK;
    if (result == PCRE2_ERROR_NOMEMORY)
        return FAIL_MEMORY(m->call->err);
    return MISFIT(m->call, "a regular expression takes too much work on a string of %zu bytes",
                  text.size);
}

/* A constant pattern is tried when the graph is built, so that a bad one is refused at once. */
static thaw_status check_pattern(const op_typing *t) {
    pcre2_code *code = NULL;
    TRY(expect_single_string(t, PATTERN));
    if (t->in[PATTERN]->data && !t->in[SUBJECTS]->data)
        TRY(compile(&code, string_at(t->in[PATTERN]->data, 0), t->err));
    pcre2_code_free(code);
    return THAW_OK;
}

static thaw_status infer_match(const op_typing *t) {
    TRY(check_pattern(t));
    return infer_from_strings(t, THAW_BOOL);
}

static thaw_status eval_match(const op_call *c) {
    matcher m;
    thaw_status status = matcher_start(&m, c);
    for (size_t i = 0, count = tensor_count(c->out); i < count && status == THAW_OK; i++) {
        byte_string text = string_at(c->in[SUBJECTS]->data, i);
        m.group_count = 0;
        if (utf8_valid_size(text.data, text.size) == text.size)
            status = match(&m, text, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
        ((uint8_t *)c->out->data)[i] = m.group_count > 0;
    }
    matcher_free(&m);
    return status;
}

const op_def op_regex_match = {.name = "regex_match",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_match,
                               .eval = eval_match};

static thaw_status put_rewrite(buffer *out, const matcher *m, byte_string text) {
    byte_string rewrite = string_at(m->call->in[REWRITE]->data, 0);
    for (const char *at = rewrite.data, *end = at + rewrite.size; at < end; at++) {
        if (*at != '\\' || (++at < end && *at == '\\')) {
            buffer_append(out, at, 1);
            continue;
        }
        if (at == end || *at < '0' || *at > '9')
            return MISFIT(m->call, "in a replacement, a backslash must come before a digit");
        const size_t *group = m->groups + 2 * (size_t)(*at - '0');
        if (*at - '0' < m->group_count && group[0] < group[1])
            buffer_append(out, text.data + group[0], group[1] - group[0]);
    }
    return THAW_OK;
}

/* As in RE2, an empty match does not count where the last match ended. */
static thaw_status replace_in(buffer *out, matcher *m, byte_string text, uint32_t options,
                              bool *done) {
    size_t copied = 0, last_end = SIZE_MAX, step;
    for (size_t from = 0; from <= text.size && !*done;) {
        TRY(match(m, text, from, options));
        if (m->group_count == 0 || m->groups[0] < copied || m->groups[1] < m->groups[0])
            break;
        if (m->groups[1] == last_end) {
            if (from == text.size)
                break;
            utf8_decode(text.data + from, text.size - from, &step);
            from += step;
            continue;
        }
        buffer_append(out, text.data + copied, m->groups[0] - copied);
        TRY(put_rewrite(out, m, text));
        from = copied = last_end = m->groups[1];
        *done = m->call->attrs[REPLACE_FIRST_ONLY].i;
    }
    buffer_append(out, text.data + copied, text.size - copied);
    return THAW_OK;
}

/* A byte that is no part of a character matches nothing, so it stays, between matches. */
static thaw_status replace(buffer *out, const op_call *c, size_t index, void *context) {
    byte_string rest = string_at(c->in[SUBJECTS]->data, index);
    bool done = false;
    for (uint32_t options = 0;; options = PCRE2_NOTBOL) {
        byte_string valid = {rest.data, utf8_valid_size(rest.data, rest.size)};
        if (valid.size == rest.size)
            return replace_in(out, context, valid, options, &done);
        TRY(replace_in(out, context, valid, options | PCRE2_NOTEOL, &done));
        buffer_append(out, rest.data + valid.size, 1);
        rest = (byte_string){rest.data + valid.size + 1, rest.size - valid.size - 1};
    }
}

static thaw_status infer_replace(const op_typing *t) {
    TRY(check_pattern(t));
    TRY(expect_single_string(t, REWRITE));
    return infer_from_strings(t, THAW_STRING);
}

static thaw_status eval_replace(const op_call *c) {
    matcher m;
    thaw_status status = matcher_start(&m, c);
    if (status == THAW_OK)
        status = make_strings(c, replace, &m);
    matcher_free(&m);
    return status;
}

const op_def op_regex_replace = {.name = "regex_replace",
                                 .min_inputs = 3,
                                 .max_inputs = 3,
                                 .attrs = {{"first_only", ATTR_INT}},
                                 .flags = OP_TAKES_UNRANKED,
                                 .infer = infer_replace,
                                 .eval = eval_replace};
