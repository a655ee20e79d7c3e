#include <inttypes.h>
#include <string.h>

#include "agreement.h"
#include "chunk.h"
#include "command.h"
#include "terminal.h"

enum { WORD_OTHER_MODEL = WORD_TEXTS };

static const char *check(const arguments *args) {
    bool one_model = args->words.count == WORD_OTHER_MODEL;
    if (args->words.count != WORD_OTHER_MODEL + 1 && !(one_model && args->precision))
        return "diff needs two models, or one and a precision: thaw diff A B [--data FILE], or "
               "thaw diff MODEL --precision int8 --data FILE";
    if (!args->data && args->precision)
        return "what a precision costs shows in the answers, so --precision needs --data";
    return !args->data && ANY_GIVEN(args, TEXT_OPTIONS) ? "those options go with --data" : NULL;
}

static const json_object *field(const json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static void print_side(const json_object *side) {
    printf("%s %s", json_object_get_string((json_object *)field(side, "dtype")),
           json_object_to_json_string_ext((json_object *)field(side, "shape"),
                                          JSON_C_TO_STRING_PLAIN));
}

static void print_difference(const json_object *row) {
    const json_object *a = field(row, "a"), *b = field(row, "b");
    put_text(stdout, json_object_get_string((json_object *)field(row, "name")));
    if (!a || !b) {
        printf("\tonly in %s\n", a ? "A" : "B");
        return;
    }
    if (!json_object_equal((json_object *)a, (json_object *)b)) {
        putchar('\t');
        print_side(a);
        fputs(" against ", stdout);
        print_side(b);
    }
    if (field(row, "elements"))
        printf("\t%" PRIu64 " of %" PRIu64 " elements differ",
               json_object_get_uint64(field(row, "differing")),
               json_object_get_uint64(field(row, "elements")));
    if (json_object_get_double(field(row, "largest")) > 0)
        printf(", by up to %.3g; %.3g%% of the norm", json_object_get_double(field(row, "largest")),
               100 * json_object_get_double(field(row, "relative")));
    putchar('\n');
}

static void print_tensors(const json_object *report) {
    const json_object *rows = field(report, "different");
    size_t count = json_object_array_length(rows);
    for (size_t i = 0; i < count; i++)
        print_difference(json_object_array_get_idx(rows, i));
    printf("%" PRIu64 " tensors are the same, and %zu differ\n",
           json_object_get_uint64(field(report, "same")), count);
}

typedef struct {
    job *sides;
    agreement *so_far;
} comparison;

static thaw_status compare_rows(void *context, const chunk *c, size_t first, size_t count) {
    const comparison *both = context;
    job *sides = both->sides;
    thaw_predictions *found[2] = {0};
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < 2 && status == THAW_OK; i++)
        status = thaw_session_predict(&found[i], sides[i].session, c->texts + first, count,
                                      &sides->error);
    if (status == THAW_OK && thaw_predictions_task(found[0]) != thaw_predictions_task(found[1]))
        status = job_fail(sides, THAW_ERROR_MODEL, "the two models are for different tasks");
    for (size_t row = 0; row < count && status == THAW_OK; row++)
        agreement_add(both->so_far, found[0], found[1], row, c->lines[first + row]);
    thaw_predictions_free(found[0]);
    thaw_predictions_free(found[1]);
    return status;
}

static thaw_status compare_answers(agreement *out, job sides[2]) {
    for (size_t i = 0; i < 2; i++)
        out->precisions[i] = thaw_session_get_stats(sides[i].session)->precision;
    text_source source;
    TRY(texts_open(&source, sides));
    thaw_status status = chunks_work_through(&source, compare_rows, &(comparison){sides, out});
    texts_close(&source);
    if (status == THAW_OK && out->texts == 0)
        return job_fail(sides, THAW_ERROR_DATA, "%s has no texts to compare the answers on",
                        strcmp(sides->args->data, "-") == 0 ? "standard input" : sides->args->data);
    return status;
}

/* Weights with no graph can be compared, but have no session. */
static thaw_status open_side(job *side) {
    return side->args->data ? job_open_session(side, NULL) : job_open_model(side, NULL);
}

/* Failures are reported in the first of the `sides`. */
static thaw_status compare(job sides[2]) {
    const arguments *args = sides->args;
    TRY(open_side(&sides[0]));
    thaw_status opened = open_side(&sides[1]);
    if (opened != THAW_OK)
        return job_fail(sides, opened, "%s", sides[1].error.message);
    agreement answers = {0};
    if (args->data)
        TRY(compare_answers(&answers, sides));
    char *json;
    TRY(thaw_model_diff(&json, sides[0].model, sides[1].model, &sides->error));
    json_object *report = json_tokener_parse(json);
    thaw_string_free(json);
    if (!report)
        return job_fail(sides, THAW_ERROR_MEMORY, "out of memory");
    if (args->data)
        json_object_object_add(report, "answers", agreement_json(&answers));
    if (GIVEN(args, JSON))
        put_json(json_object_to_json_string_ext(report, JSON_C_TO_STRING_NOSLASHESCAPE));
    else if (strcmp(args->words.items[WORD_MODEL], sides[1].args->words.items[WORD_MODEL]) != 0 ||
             !args->data)
        print_tensors(report);
    if (args->data && !GIVEN(args, JSON))
        agreement_print(&answers);
    json_object_put(report);
    return THAW_OK;
}

/* Each model gets a job of its own, whose command line names only that model. */
static thaw_status diff(job *j) {
    const char *words[2][WORD_TEXTS];
    arguments lines[2];
    job sides[2];
    for (size_t i = 0; i < 2; i++) {
        words[i][WORD_COMMAND] = j->args->words.items[WORD_COMMAND];
        words[i][WORD_MODEL] = j->args->words.items[i == 0 ? WORD_MODEL : j->args->words.count - 1];
        lines[i] = *j->args;
        lines[i].words = (word_list){words[i], WORD_TEXTS};
        sides[i] = (job){.args = &lines[i]};
    }
    lines[0].precision = THAW_PRECISION_AUTO;
    thaw_status status = compare(sides);
    j->error = sides->error;
    job_close(&sides[0]);
    job_close(&sides[1]);
    return status;
}

const command diff_command = {
    .name = "diff",
    .usage = "A [B] [--data FILE] [--precision P] [--json]",
    .summary = "which tensors of two models differ; with data, how far the answers do",
    .details = "Compares the tensors of two models by name. With --data, it also runs both on\n"
               "each text. The options that describe a model apply to both, but --precision to B\n"
               "alone. With no B, it shows what that precision costs A.",
    .options = {TEXT_OPTIONS, OPEN_OPTIONS, WITH(JSON), WITH(THREADS)},
    .takes_texts = true,
    .check = check,
    .run = diff,
};
