#include "formats/tensorflow/text_format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/proto_writer.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/text_lexer.h"
#include "formats/tensorflow/text_schema.h"

enum { MAX_DEPTH = 100 };

static const pbtxt_field *const roots[] = {[PBTXT_GRAPH_DEF] = pbtxt_graph_def,
                                           [PBTXT_META_GRAPH] = pbtxt_meta_graph,
                                           [PBTXT_SAVED_MODEL] = pbtxt_saved_model};

typedef struct {
    pbtxt_lexer lex;
    buffer *out;
    int depth;
} parser;

static const pbtxt_field truth_names[] = {{"true", 1}, {"True", 1},  {"t", 1},
                                          {"1", 1},    {"false", 0}, {"False", 0},
                                          {"f", 0},    {"0", 0},     {0}};

static bool put_integer(parser *p, const pbtxt_field *f) {
    const char *word = p->lex.word;
    char *end;
    errno = 0;
    uint64_t bits = *word == '-' ? (uint64_t)strtoll(word, &end, 0) : strtoull(word, &end, 0);
    proto_put_number(p->out, f->number, bits);
    return *end == '\0' && errno == 0;
}

static bool put_real(parser *p, const pbtxt_field *f) {
    char *end;
    double real = strtod(p->lex.word, &end);
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (f->type == PBTXT_FLOAT)
        proto_put_float(p->out, f->number, (float)real);
    else
        proto_put_field(p->out, &(proto_field){f->number, WIRE_FIXED64, bits});
    return end > p->lex.word && end[*end == 'f' || *end == 'F'] == '\0';
}

/* False if the word is no value of the field's type. */
static bool put_word(parser *p, const pbtxt_field *f) {
    if (f->type == PBTXT_FLOAT || f->type == PBTXT_DOUBLE)
        return put_real(p, f);
    if (f->type == PBTXT_MESSAGE || f->type == PBTXT_BYTES)
        return false;
    const pbtxt_field *named =
        pbtxt_find(f->type == PBTXT_BOOL ? truth_names : f->members, p->lex.word);
    if (named)
        proto_put_number(p->out, f->number, named->number);
    return named || (f->type != PBTXT_BOOL && put_integer(p, f));
}

/* Strings side by side make one. */
static void read_strings(parser *p, const pbtxt_field *f) {
    size_t begun = f ? proto_begin(p->out, f->number) : 0;
    while (p->lex.token == PBTXT_QUOTE)
        pbtxt_take_string(&p->lex, f ? p->out : NULL);
    if (f)
        proto_end(p->out, begun);
}

/* A name in brackets: an extension, or in an Any the URL of the type that it holds. */
static const pbtxt_field *read_bracketed_name(parser *p, const pbtxt_field *members) {
    pbtxt_lexer *lex = &p->lex;
    const pbtxt_field *held = NULL;
    buffer url = {0};
    for (; lex->token == PBTXT_WORD || lex->token == '/'; pbtxt_advance(lex)) {
        buffer_puts(&url, lex->token == '/' ? "/" : lex->word);
        held = pbtxt_find(pbtxt_any_types, lex->word);
    }
    if (members == pbtxt_any)
        proto_put_bytes(p->out, ANY_TYPE_URL, url.data, url.size);
    p->out->failed |= url.failed;
    buffer_free(&url);
    if (!pbtxt_accept(lex, ']'))
        pbtxt_fail_expecting(lex, "']'");
    return members == pbtxt_any ? held : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the messages nest, which is at most MAX_DEPTH. */
static void read_fields(parser *p, const pbtxt_field *members, int closer);

static void read_message(parser *p, const pbtxt_field *f) {
    int closer = p->lex.token == '{' ? '}' : '>';
    if (++p->depth > MAX_DEPTH)
        pbtxt_fail(&p->lex, "messages are nested more than %d deep", MAX_DEPTH);
    pbtxt_advance(&p->lex);
    size_t begun = f ? proto_begin(p->out, f->number) : 0;
    read_fields(p, f ? f->members : NULL, closer);
    if (f)
        proto_end(p->out, begun);
    pbtxt_advance(&p->lex);
    p->depth--;
}

/* A NULL field is one to skip. */
static void read_value(parser *p, const pbtxt_field *f) {
    static const char *const wanted[] = {
        [PBTXT_MESSAGE] = "'{'",        [PBTXT_BYTES] = "a string in quotes",
        [PBTXT_INT] = "a whole number", [PBTXT_BOOL] = "true or false",
        [PBTXT_FLOAT] = "a number",     [PBTXT_DOUBLE] = "a number",
        [PBTXT_ENUM] = "a known name"};
    int token = p->lex.token;
    if ((token == '{' || token == '<') && (!f || f->type == PBTXT_MESSAGE))
        read_message(p, f);
    else if (token == PBTXT_QUOTE && (!f || f->type == PBTXT_BYTES))
        read_strings(p, f);
    else if (token == PBTXT_WORD && (!f || put_word(p, f)))
        pbtxt_advance(&p->lex);
    else
        pbtxt_fail_expecting(&p->lex, f ? wanted[f->type] : "a value");
}

static void read_list(parser *p, const pbtxt_field *f) {
    if (pbtxt_accept(&p->lex, ']'))
        return;
    do
        read_value(p, f);
    while (pbtxt_accept(&p->lex, ','));
    if (!pbtxt_accept(&p->lex, ']'))
        pbtxt_fail_expecting(&p->lex, "',' or ']'");
}

static void read_field(parser *p, const pbtxt_field *members) {
    pbtxt_lexer *lex = &p->lex;
    const pbtxt_field *f = pbtxt_find(members, lex->word);
    if (pbtxt_accept(lex, '['))
        f = read_bracketed_name(p, members);
    else if (!pbtxt_accept(lex, PBTXT_WORD))
        pbtxt_fail_expecting(lex, "a field or the end of a message");
    if (!pbtxt_accept(lex, ':') && (lex->token == PBTXT_WORD || lex->token == PBTXT_QUOTE))
        pbtxt_fail_expecting(lex, "':'");
    if (pbtxt_accept(lex, '['))
        read_list(p, f);
    else
        read_value(p, f);
    if (!pbtxt_accept(lex, ','))
        pbtxt_accept(lex, ';');
}

static void read_fields(parser *p, const pbtxt_field *members, int closer) {
    while (p->lex.token != closer && p->lex.status == THAW_OK)
        read_field(p, members);
}
/* NOLINTEND(misc-no-recursion) */

pbtxt_kind pbtxt_identify(const char *path) {
    file *f;
    if (file_open(&f, path, NULL) != THAW_OK)
        return PBTXT_NONE;
    pbtxt_lexer lex;
    pbtxt_start(&lex, f, NULL);
    pbtxt_kind kind = PBTXT_SAVED_MODEL;
    while (kind != PBTXT_NONE && !pbtxt_find(roots[kind], lex.word))
        kind--;
    bool starts_field =
        pbtxt_accept(&lex, PBTXT_WORD) && lex.token > 0 && strchr(":{<[", lex.token);
    file_close(f);
    return starts_field ? kind : PBTXT_NONE;
}

thaw_status pbtxt_read(buffer *into, const char *path, pbtxt_kind kind, thaw_error *err) {
    file *f;
    TRY(file_open(&f, path, err));
    parser p = {.out = into};
    locale_t before = c_locale_enter();
    pbtxt_start(&p.lex, f, err);
    read_fields(&p, roots[kind], PBTXT_END);
    c_locale_leave(before);
    file_close(f);
    TRY(p.lex.status);
    return into->failed ? FAIL_MEMORY(err) : THAW_OK;
}

thaw_status pbtxt_import_graph_def(thaw_model *m, const char *path, thaw_error *err) {
    m->format = "frozen TensorFlow graph";
    buffer binary = {0};
    proto_source source;
    thaw_status status = pbtxt_read(&binary, path, PBTXT_GRAPH_DEF, err);
    if (status == THAW_OK)
        status = tf_import_graph(m, proto_open_memory(&source, binary.data, binary.size, path, err),
                                 NULL, err);
    buffer_free(&binary);
    return status;
}
