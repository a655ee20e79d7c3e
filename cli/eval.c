#include <inttypes.h>
#include <json.h>
#include <string.h>

#include "command.h"
#include "labelled.h"
#include "terminal.h"

/* A larger confusion table would not fit a screen. */
enum { CONFUSION_LABELS_SHOWN = 30 };

static const char *check(const arguments *args) {
    return args->data ? NULL
                      : "eval needs --data FILE, the labelled examples to score the model on";
}

static size_t wider(size_t a, size_t b) {
    return a > b ? a : b;
}

static void put_spaces(size_t count) {
    printf("%*s", (int)count, "");
}

static void put_left(const char *text, size_t width) {
    put_text(stdout, text);
    put_spaces(width - text_width(text));
}

static void put_right(const char *text, size_t width) {
    put_spaces(width - text_width(text));
    put_text(stdout, text);
}

static void print_scores(const thaw_evaluation *evaluation) {
    score_list scores = labelled_scores(evaluation);
    size_t width = strlen("examples");
    for (size_t i = 0; i < scores.count; i++)
        width = wider(width, strlen(scores.items[i].name));
    put_left("examples", width);
    printf("  %" PRIu64 "\n", thaw_evaluation_scores(evaluation)->examples);
    for (size_t i = 0; i < scores.count; i++) {
        put_left(scores.items[i].name, width);
        printf("  %.4f\n", scores.items[i].value);
    }
}

static void print_labels(const thaw_evaluation *evaluation) {
    if (!thaw_evaluation_label(evaluation, 0))
        return;
    const thaw_label_scores *s;
    size_t width = strlen("label");
    for (size_t i = 0; (s = thaw_evaluation_label(evaluation, i)); i++)
        width = wider(width, text_width(s->label));
    printf("\n%-*s  precision  recall      f1  support\n", (int)width, "label");
    for (size_t i = 0; (s = thaw_evaluation_label(evaluation, i)); i++) {
        put_left(s->label, width);
        printf("  %9.4f  %6.4f  %6.4f  %7" PRIu64 "\n", s->precision, s->recall, s->f1, s->support);
    }
}

static const char *text_at(json_object *list, size_t index) {
    return json_object_get_string(json_object_array_get_idx(list, index));
}

static void print_confusion(json_object *labels, json_object *counts) {
    size_t count = json_object_array_length(labels), first = 0, widths[CONFUSION_LABELS_SHOWN];
    if (count > CONFUSION_LABELS_SHOWN) {
        printf("\n--json gives the confusion table of all %zu labels.\n", count);
        return;
    }
    for (size_t column = 0; column < count; column++) {
        widths[column] = text_width(text_at(labels, column));
        first = wider(first, widths[column]);
        for (size_t row = 0; row < count; row++)
            widths[column] = wider(widths[column],
                                   strlen(text_at(json_object_array_get_idx(counts, row), column)));
    }
    puts("\nconfusion: a row for each true label, a column for each predicted one");
    for (size_t row = 0; row <= count; row++) {
        json_object *cells = row == 0 ? labels : json_object_array_get_idx(counts, row - 1);
        put_left(row == 0 ? "" : text_at(labels, row - 1), first);
        for (size_t column = 0; column < count; column++)
            put_right(text_at(cells, column), widths[column] + 2);
        putchar('\n');
    }
}

static thaw_status print_tables(job *j, const thaw_evaluation *evaluation, const char *json) {
    json_object *all = json_tokener_parse(json);
    if (!all)
        return job_fail(j, THAW_ERROR_MEMORY, "out of memory");
    print_scores(evaluation);
    print_labels(evaluation);
    json_object *confusion = json_object_object_get(all, "confusion");
    if (confusion)
        print_confusion(json_object_object_get(confusion, "labels"),
                        json_object_object_get(confusion, "counts"));
    json_object_put(all);
    return THAW_OK;
}

static thaw_status report(job *j, const thaw_evaluation *evaluation) {
    char *json;
    TRY(thaw_evaluation_json(&json, evaluation, &j->error));
    thaw_status status = THAW_OK;
    if (GIVEN(j->args, JSON))
        put_json(json);
    else
        status = print_tables(j, evaluation, json);
    thaw_string_free(json);
    return status;
}

static bool show_progress(void *user, const char *what, uint64_t done, uint64_t total) {
    (void)what;
    if (monitor_redraws(user))
        status_show(bar_text(done, total).text, " of the examples");
    return true;
}

static thaw_status evaluate(job *j, const thaw_examples *examples) {
    TRY(job_open_session(j, NULL));
    thaw_evaluate_options options = THAW_EVALUATE_OPTIONS_INIT;
    options.loss = (thaw_loss)j->args->loss;
    options.progress = show_progress;
    options.user = &j->monitor;
    thaw_evaluation *evaluation;
    TRY(thaw_session_evaluate(&evaluation, j->session, examples, &options, &j->error));
    status_clear();
    thaw_status status = report(j, evaluation);
    thaw_evaluation_free(evaluation);
    return status;
}

static thaw_status eval(job *j) {
    thaw_examples_options options = labelled_options(j);
    options.for_evaluation = true;
    thaw_examples *examples;
    TRY(thaw_examples_read(&examples, j->args->data, &options, &j->error));
    thaw_status status = evaluate(j, examples);
    thaw_examples_free(examples);
    return status;
}

const command eval_command = {
    .name = "eval",
    .usage = "MODEL --data FILE [--json]",
    .summary = "scores the model on labelled examples",
    .details = "Prints the loss, the accuracy and F1, the figures for each label or type of\n"
               "entity, and a confusion table; for a regression, the errors and the correlation.",
    .options = {EXAMPLE_OPTIONS, WITH(LOSS), WITH(JSON), MODEL_OPTIONS, SESSION_OPTIONS},
    .check = check,
    .run = eval,
};
