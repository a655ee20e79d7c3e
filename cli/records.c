#include <string.h>

#include "command.h"
#include "terminal.h"

enum { WORD_ACTION = WORD_MODEL, WORD_FILE };

#define WRITE_OPTIONS WITH(DATA), WITH(ENCODING), WITH(OUT), WITH(COMPRESSION), WITH(FORCE)

static bool asks(const arguments *args, const char *action, size_t words) {
    return args->words.count == words && strcmp(args->words.items[WORD_ACTION], action) == 0;
}

static const char *check(const arguments *args) {
    if ((asks(args, "dump", WORD_FILE + 1) && !ANY_GIVEN(args, WRITE_OPTIONS)) ||
        (asks(args, "write", WORD_FILE) && args->data && args->out))
        return NULL;
    return "the forms are `thaw records dump FILE` and `thaw records write --data FILE -o OUT`";
}

static thaw_status print_examples(job *j, thaw_records *records) {
    for (;;) {
        thaw_tensors *example;
        TRY(thaw_records_next(&example, records, &j->error));
        if (!example)
            return THAW_OK;
        char *json;
        thaw_status status = thaw_tensors_json(&json, example, &j->error);
        thaw_tensors_free(example);
        TRY(status);
        put_json(json);
        thaw_string_free(json);
        if (ferror(stdout))
            return job_flush(j);
    }
}

static thaw_status dump(job *j) {
    thaw_records *records;
    TRY(thaw_records_open(&records, j->args->words.items[WORD_FILE], &j->error));
    thaw_status status = print_examples(j, records);
    thaw_records_free(records);
    return status;
}

static thaw_status dump_or_write(job *j) {
    if (!j->args->out)
        return dump(j);
    thaw_records_options options = THAW_RECORDS_OPTIONS_INIT;
    options.compression = (thaw_compression)j->args->compression;
    options.encoding = j->args->encodings[FILE_DATA];
    options.replace = GIVEN(j->args, FORCE);
    return thaw_records_write(j->args->out, j->args->data, &options, &j->error);
}

const command records_command = {
    .name = "records",
    .usage = "dump FILE | write --data FILE -o OUT",
    .summary = "TFRecords of tf.train.Example, to and from JSON lines",
    .details = "`dump` prints each example as one JSON object of its features.\n"
               "`write` makes an example of each such line.",
    .options = {WRITE_OPTIONS},
    .takes_texts = true,
    .check = check,
    .run = dump_or_write,
};
