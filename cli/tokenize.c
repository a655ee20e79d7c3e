#include <inttypes.h>

#include "command.h"
#include "terminal.h"
#include "texts.h"

static void print_plainly(const thaw_tokens *tokens) {
    size_t count = thaw_tokens_count(tokens);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? " " : "", stdout);
        put_text(stdout, thaw_tokens_at(tokens, i)->text);
    }
    for (size_t i = 0; i < count; i++)
        printf("%c%" PRId32, i ? ' ' : '\t', thaw_tokens_at(tokens, i)->id);
    putchar('\n');
}

static thaw_status print_tokens(job *j, const thaw_tokens *tokens) {
    if (GIVEN(j->args, JSON)) {
        char *json;
        TRY(thaw_tokens_json(&json, tokens, &j->error));
        put_json(json);
        thaw_string_free(json);
    } else {
        print_plainly(tokens);
    }
    return ferror(stdout) ? job_flush(j) : THAW_OK;
}

static thaw_status tokenize_all(job *j, const thaw_tokenizer *tokenizer, text_source *source) {
    for (;;) {
        thaw_row row;
        TRY(texts_next(&row, source));
        if (!row.text.text)
            return THAW_OK;
        thaw_tokens *tokens;
        TRY(texts_blame(source, row.line, thaw_tokenize(&tokens, tokenizer, &row.text, &j->error)));
        thaw_status status = print_tokens(j, tokens);
        thaw_tokens_free(tokens);
        TRY(status);
    }
}

static thaw_status tokenize(job *j) {
    text_source source;
    TRY(texts_open(&source, j));
    thaw_open_options options = job_open_options(j);
    thaw_tokenizer *tokenizer;
    thaw_status status =
        thaw_tokenizer_open(&tokenizer, j->args->words.items[WORD_MODEL], &options, &j->error);
    j->open_seconds = clock_seconds() - j->started;
    status_clear();
    if (status == THAW_OK)
        status = tokenize_all(j, tokenizer, &source);
    thaw_tokenizer_free(tokenizer);
    texts_close(&source);
    return status;
}

const command tokenize_command = {
    .name = "tokenize",
    .usage = "MODEL [TEXT...] [--data FILE] [--json]",
    .summary = "text in; tokens, ids and offsets out",
    .details = "Prints each text's tokens and their ids, and with --json their offsets.\n"
               "It needs only the tokenizer's files, so MODEL may also be a vocabulary.\n"
               "With neither texts nor --data, it reads lines from standard input.",
    .options = {TEXT_OPTIONS, WITH(JSON), WITH(BASE), WITH(VOCAB), WITH(CASING), WITH(STATS),
                WITH(REPOSITORY), WITH(ENCODING)},
    .takes_texts = true,
    .check = texts_check,
    .run = tokenize,
};
