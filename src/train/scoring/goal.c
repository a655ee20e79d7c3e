#include "train/scoring/goal.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "model/text_program.h"
#include "train/scoring/label_match.h"
#include "train/scoring/tensor_dataset.h"

enum { MAX_LABEL_ID = 65535, MANY_NUMBERED_CLASSES = 50 };

/* ---- The task and the loss ---- */

static bool is_regression_loss(thaw_loss loss) {
    return loss == THAW_LOSS_MEAN_SQUARED_ERROR || loss == THAW_LOSS_MEAN_ABSOLUTE_ERROR;
}

static thaw_status check_request(const thaw_examples *e, thaw_loss loss, thaw_error *err) {
    if ((unsigned)loss > THAW_LOSS_MEAN_ABSOLUTE_ERROR)
        return FAIL(err, THAW_ERROR_ARGUMENT, "there is no loss number %d", (int)loss);
    return e->count > 0 ? THAW_OK : FAIL(err, THAW_ERROR_DATA, "there are no examples");
}

static thaw_status settle_text_goal(goal *g, const thaw_examples *e, thaw_loss loss,
                                    thaw_error *err) {
    if (examples_are_tagged(e) != (g->task == THAW_TASK_TAG))
        return FAIL_EXAMPLE(
            err, e, 0, "the task is to %s, but the examples have %s", task_name(g->task),
            examples_are_tagged(e) ? "a tag for each word"
                                   : "one label each; give words and tags, as CoNLL or JSON lines");
    bool regresses = g->task == THAW_TASK_REGRESS;
    if (loss == THAW_LOSS_BINARY_CROSSENTROPY ||
        (loss != THAW_LOSS_AUTO && is_regression_loss(loss) != regresses))
        return FAIL(err, THAW_ERROR_ARGUMENT, "to %s text, the loss must be %s", task_name(g->task),
                    regresses ? "the mean squared or absolute error" : "categorical cross-entropy");
    g->loss = !regresses ? THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY
              : loss     ? loss
                         : THAW_LOSS_MEAN_SQUARED_ERROR;
    return THAW_OK;
}

typedef bool (*label_test)(const seen_label *label);

static const seen_label *first_that(label_test holds, const thaw_examples *e) {
    for (size_t i = 0; i < e->labels.list.count; i++)
        if (holds(&e->labels.list.items[i]))
            return &e->labels.list.items[i];
    return NULL;
}

static bool is_name(const seen_label *label) {
    return isnan(label->number);
}

static bool is_number(const seen_label *label) {
    return !is_name(label);
}

static bool is_fraction(const seen_label *label) {
    return is_number(label) && !is_whole(label->number);
}

/* "3,5", "1,200.5", "12%", "(4.5)": a number as a spreadsheet may show it. */
static bool is_formatted_number(const seen_label *label) {
    const char *name = label->name;
    return is_name(label) && strpbrk(name, "0123456789") && strpbrk(name, ",%$(") &&
           name[strspn(name, "0123456789+-.,%$() ")] == '\0';
}

static thaw_status guess_task(thaw_task *out, const thaw_examples *e, thaw_loss loss,
                              const reporter *to, thaw_error *err) {
    *out = examples_are_tagged(e)     ? THAW_TASK_TAG
           : is_regression_loss(loss) ? THAW_TASK_REGRESS
                                      : THAW_TASK_CLASSIFY;
    if (*out != THAW_TASK_CLASSIFY)
        return THAW_OK;
    const seen_label *odd = first_that(is_formatted_number, e);
    if (odd)
        return FAIL_EXAMPLE(err, e, odd->place,
                            "the label \"%s\" may be a number; write it with digits and a point "
                            "alone, or pass --task classify to take it as a name",
                            odd->name);
    const seen_label *name = first_that(is_name, e), *number = first_that(is_number, e);
    if (name && number)
        return FAIL_EXAMPLE(err, e, (name > number ? name : number)->place,
                            "the labels mix numbers and names, \"%s\" and \"%.80s\"; mend that, or "
                            "pass --task classify to take all as names",
                            number->name, name->name);
    const seen_label *fraction = loss == THAW_LOSS_AUTO ? first_that(is_fraction, e) : NULL;
    if (fraction) {
        *out = THAW_TASK_REGRESS;
        report_notice(to,
                      "%s: the label %s is not a whole number, so the task is regression; "
                      "--task classify makes a class of each number",
                      examples_name(e), fraction->name);
    }
    return THAW_OK;
}

/* ---- The labels ---- */

/* Numbers, and then names. Those that differ only in case come out side by side. */
static int in_class_order(const void *a, const void *b) {
    const seen_label *x = a, *y = b;
    if (is_name(x) != is_name(y))
        return is_name(x) ? 1 : -1;
    if (is_number(x))
        return (x->number > y->number) - (x->number < y->number);
    int order = utf8_casecmp(x->name, y->name);
    return order ? order : strcmp(x->name, y->name);
}

static thaw_status check_cases(const seen_label *sorted, size_t count, const thaw_examples *e,
                               thaw_task task, thaw_error *err) {
    for (size_t i = 1; i < count; i++) {
        const seen_label *a = &sorted[i - 1], *b = &sorted[i];
        if (utf8_casecmp(a->name, b->name) == 0)
            return FAIL_EXAMPLE(
                err, e, a->place > b->place ? a->place : b->place,
                "the labels \"%.80s\" and \"%.80s\" differ only in case; spell them "
                "alike, or pass --task %s to keep both",
                a->name, b->name, task_name(task));
    }
    return THAW_OK;
}

static void put_outside_first(label_list *tags) {
    for (size_t i = 1; i < tags->count; i++) {
        const char *tag = tags->names[i];
        if (strcmp(tag, "O") != 0)
            continue;
        memmove(tags->names + 1, tags->names, i * sizeof *tags->names);
        tags->names[0] = tag;
    }
}

static thaw_status sort_labels(goal *g, arena *memory, const thaw_examples *e, bool task_is_stated,
                               thaw_error *err) {
    size_t count = e->labels.list.count;
    seen_label *sorted = arena_copy(memory, e->labels.list.items, count * sizeof *sorted);
    g->labels = (label_list){arena_alloc(memory, count, sizeof *g->labels.names), count};
    if (!sorted || !g->labels.names)
        return arena_fail(memory, err);
    qsort(sorted, count, sizeof *sorted, in_class_order);
    for (size_t i = 0; i < count; i++)
        if (!(g->labels.names[i] = arena_strdup(memory, sorted[i].name)))
            return arena_fail(memory, err);
    if (g->task == THAW_TASK_TAG)
        put_outside_first(&g->labels);
    return task_is_stated ? THAW_OK : check_cases(sorted, count, e, g->task, err);
}

/* Labels beside token ids are positions in a list, of which the examples need not have all. */
static thaw_status number_to_highest(goal *g, arena *memory, const thaw_examples *e,
                                     thaw_error *err) {
    double highest = 0;
    for (size_t i = 0; i < e->labels.list.count; i++) {
        const seen_label *label = &e->labels.list.items[i];
        if (!is_whole(label->number) || label->number < 0 || label->number > MAX_LABEL_ID)
            return FAIL_EXAMPLE(err, e, label->place,
                                "the label %s is not a class's number, from 0 to %d", label->name,
                                MAX_LABEL_ID);
        highest = fmax(highest, label->number);
    }
    return labels_number(&g->labels, memory, (size_t)highest + 1, err);
}

static thaw_status make_labels(goal *g, arena *memory, const thaw_examples *e, bool task_is_stated,
                               const reporter *to, thaw_error *err) {
    bool numbered = !first_that(is_name, e);
    TRY(numbered && e->kind == EXAMPLES_TOKENS ? number_to_highest(g, memory, e, err)
                                               : sort_labels(g, memory, e, task_is_stated, err));
    if (e->labels.list.count < 2)
        return FAIL_EXAMPLE(err, e, 0,
                            "every label is \"%.80s\", so there is nothing to tell apart",
                            e->labels.list.items[0].name);
    /* A misspelled label is a class of its own, which only the user can see. */
    thaw_error list = {0};
    labels_append_names(&list, &g->labels);
    bool may_be_amounts = numbered && g->task == THAW_TASK_CLASSIFY && !task_is_stated &&
                          g->labels.count > MANY_NUMBERED_CLASSES;
    report_notice(to, "%s: there are %zu labels:%s%s", examples_name(e), g->labels.count,
                  list.message, may_be_amounts ? "; if they are amounts, pass --task regress" : "");
    return THAW_OK;
}

static thaw_status copy_labels(label_list *out, arena *memory, const label_list *labels,
                               thaw_error *err) {
    *out = (label_list){arena_alloc(memory, labels->count, sizeof *out->names), labels->count};
    for (size_t i = 0; i < labels->count; i++)
        if (!out->names || !(out->names[i] = arena_strdup(memory, labels->names[i])))
            return arena_fail(memory, err);
    return THAW_OK;
}

/* Those of its head for the task. Where it has no head with labels, those that it was given. */
static thaw_status find_own_labels(label_list *out, arena *memory, const thaw_model *m,
                                   thaw_task task, thaw_error *err) {
    text_program text;
    graph g = {0};
    arena lasting = {.meter = m->meter};
    const label_list none = {0}, *own = &m->text.labels;
    if (text_program_plan(&text, &g, m, &lasting, NULL, NULL) == THAW_OK) {
        thaw_task its = text.task.task;
        if (its == task)
            own = &text.task.labels;
        else if (its == THAW_TASK_CLASSIFY || its == THAW_TASK_TAG || !labels_are_named(own))
            own = &none;
    }
    thaw_status status = copy_labels(out, memory, own, err);
    graph_free(&g);
    arena_free(&lasting);
    return status;
}

/* Numbers that leave out some of a head's classes are more likely for another task. */
static bool keeps_own_labels(const label_list *own, const label_match *match,
                             const thaw_examples *e) {
    if (match->missing || own->count < 2)
        return false;
    return !match->by_position || e->kind == EXAMPLES_TOKENS ||
           (e->labels.list.count == own->count && labels_are_named(own));
}

static thaw_status choose_labels(goal *g, arena *memory, const thaw_model *m,
                                 const thaw_examples *e, bool task_is_stated, const reporter *to,
                                 thaw_error *err) {
    label_match match;
    TRY(find_own_labels(&g->labels, memory, m, g->task, err));
    TRY(labels_match(&match, memory, e, &g->labels, err));
    return keeps_own_labels(&g->labels, &match, e)
               ? THAW_OK
               : make_labels(g, memory, e, task_is_stated, to, err);
}

/* ---- Goals ---- */

static thaw_status goal_for_tensors(goal *out, const thaw_model *m, const thaw_examples *e,
                                    thaw_loss loss, thaw_error *err) {
    out->loss = loss ? loss : m->training.loss;
    return out->loss ? THAW_OK : tensor_dataset_guess_loss(&out->loss, e, m, err);
}

thaw_status goal_from_examples(goal *out, arena *memory, const thaw_model *m,
                               const thaw_examples *e, thaw_task task, thaw_loss loss,
                               const reporter *to, thaw_error *err) {
    *out = (goal){0};
    TRY(check_request(e, loss, err));
    if (task != THAW_TASK_AUTO && task != THAW_TASK_CLASSIFY && task != THAW_TASK_REGRESS &&
        task != THAW_TASK_TAG)
        return FAIL(err, THAW_ERROR_ARGUMENT, "thaw trains models to classify, regress or tag");
    if (tensor_dataset_serves(e, m)) {
        bool regresses =
            task == THAW_TASK_REGRESS && !loss && !is_regression_loss(m->training.loss);
        return goal_for_tensors(out, m, e, regresses ? THAW_LOSS_MEAN_SQUARED_ERROR : loss, err);
    }
    out->task = task;
    if (task == THAW_TASK_AUTO)
        TRY(guess_task(&out->task, e, loss, to, err));
    TRY(settle_text_goal(out, e, loss, err));
    if (out->task == THAW_TASK_REGRESS)
        return THAW_OK;
    return choose_labels(out, memory, m, e, task != THAW_TASK_AUTO, to, err);
}

thaw_status goal_from_model(goal *out, arena *memory, const thaw_model *m, const thaw_examples *e,
                            thaw_loss loss, thaw_error *err) {
    *out = (goal){0};
    TRY(check_request(e, loss, err));
    if (tensor_dataset_serves(e, m))
        return goal_for_tensors(out, m, e, loss, err);
    const text_program *text;
    TRY(text_program_get(&text, m, NULL, err));
    out->task = text->task.task;
    if (out->task != THAW_TASK_CLASSIFY && out->task != THAW_TASK_REGRESS &&
        out->task != THAW_TASK_TAG)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: its task is to %s, and thaw evaluates models that classify, regress or "
                    "tag; `thaw train` gives it such a head",
                    m->name, task_name(out->task));
    TRY(settle_text_goal(out, e, loss, err));
    if (out->task == THAW_TASK_REGRESS)
        return THAW_OK;
    bool is_one_probability = text->width == 1 && text->task.scores != SCORES_LABEL_IDS;
    return is_one_probability ? labels_number(&out->labels, memory, 2, err)
                              : copy_labels(&out->labels, memory, &text->task.labels, err);
}
