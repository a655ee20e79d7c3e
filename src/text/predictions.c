#include "text/predictions.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/name_table.h"

thaw_status predictions_create(thaw_predictions **out, meter *m, thaw_task task, size_t rows,
                               thaw_error *err) {
    *out = NULL;
    thaw_predictions *p = malloc(sizeof *p);
    if (!p)
        return FAIL_MEMORY(err);
    *p = (thaw_predictions){{.meter = m, .use = THAW_MEMORY_RESULTS}, task, .row_count = rows};
    p->rows = arena_alloc(&p->memory, rows, sizeof *p->rows);
    p->coverage = arena_alloc(&p->memory, rows, sizeof *p->coverage);
    if (!p->rows || !p->coverage) {
        thaw_status status = arena_fail(&p->memory, err);
        predictions_free(p);
        return status;
    }
    *out = p;
    return THAW_OK;
}

void predictions_free(thaw_predictions *p) {
    if (p)
        arena_free(&p->memory);
    free(p);
}

static void put_label(buffer *out, const char *before, const finding *f) {
    buffer_puts(out, before);
    json_put_text(out, f->shown.label);
}

static void put_score(buffer *out, const finding *f) {
    buffer_puts(out, ",\"score\":");
    json_put_float(out, f->shown.score);
}

static void put_quote(buffer *out, const char *before, const finding *f) {
    buffer_puts(out, before);
    json_put_string(out, f->quote, f->shown.end - f->shown.start);
    buffer_printf(out, ",\"start\":%zu,\"end\":%zu", f->start_point, f->end_point);
    put_score(out, f);
}

static void put_vector(buffer *out, const char *before, const finding *f) {
    buffer_printf(out, "%s[", before);
    for (size_t i = 0; i < f->shown.vector_size; i++) {
        buffer_puts(out, i ? "," : "");
        json_put_float(out, f->shown.vector[i]);
    }
    buffer_puts(out, "]");
}

/* A label that a model has twice is a key once, with its better score. */
static void put_classes(buffer *out, finding_list list) {
    put_label(out, "\"label\":", list.items);
    put_score(out, list.items);
    name_table seen = {0};
    for (size_t i = 0; i < list.count; i++) {
        const thaw_finding *f = &list.items[i].shown;
        size_t before = seen.count;
        out->failed |= !name_table_put(&seen, f->label, strlen(f->label), i);
        if (seen.count == before)
            continue;
        put_label(out, i ? "," : ",\"scores\":{", &list.items[i]);
        buffer_puts(out, ":");
        json_put_float(out, f->score);
    }
    buffer_puts(out, "}");
    name_table_free(&seen);
}

static void put_value(buffer *out, const finding *f) {
    buffer_puts(out, "\"value\":");
    json_put_float(out, f->shown.score);
}

static void put_entities(buffer *out, finding_list list) {
    buffer_puts(out, "\"entities\":[");
    for (size_t i = 0; i < list.count; i++) {
        put_label(out, i ? ",{\"label\":" : "{\"label\":", &list.items[i]);
        put_quote(out, ",\"text\":", &list.items[i]);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
}

static void put_answer(buffer *out, finding_list list) {
    static const finding none = {.quote = ""};
    put_quote(out, "\"answer\":", list.count > 0 ? list.items : &none);
}

/* Those of the mask whose first is number `first`. Returns the number of the next mask's first. */
static size_t put_candidates(buffer *out, finding_list list, size_t first) {
    buffer_puts(out, "\"candidates\":[");
    size_t i = first;
    for (; i < list.count && list.items[i].shown.start == list.items[first].shown.start; i++) {
        put_label(out, i > first ? ",{\"token\":" : "{\"token\":", &list.items[i]);
        put_score(out, &list.items[i]);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
    return i;
}

static void put_masks(buffer *out, finding_list list) {
    if (put_candidates(out, list, 0) == list.count)
        return;
    for (size_t i = 0; i < list.count;) {
        buffer_printf(out, "%s{\"start\":%zu,\"end\":%zu,", i ? "," : ",\"masks\":[",
                      list.items[i].start_point, list.items[i].end_point);
        i = put_candidates(out, list, i);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
}

static void put_token_vectors(buffer *out, finding_list list) {
    buffer_puts(out, "\"tokens\":[");
    for (size_t i = 0; i < list.count; i++)
        put_label(out, i ? "," : "", &list.items[i]);
    buffer_puts(out, "],\"offsets\":[");
    for (size_t i = 0; i < list.count; i++)
        buffer_printf(out, "%s[%zu,%zu]", i ? "," : "", list.items[i].start_point,
                      list.items[i].end_point);
    buffer_puts(out, "],\"embeddings\":[");
    for (size_t i = 0; i < list.count; i++)
        put_vector(out, i ? "," : "", &list.items[i]);
    buffer_puts(out, "]");
}

void predictions_put_json(buffer *out, const thaw_predictions *p, size_t row) {
    finding_list list = p->rows[row];
    buffer_puts(out, "{");
    if (p->task == THAW_TASK_CLASSIFY)
        put_classes(out, list);
    else if (p->task == THAW_TASK_REGRESS)
        put_value(out, list.items);
    else if (p->task == THAW_TASK_TAG)
        put_entities(out, list);
    else if (p->task == THAW_TASK_ANSWER)
        put_answer(out, list);
    else if (p->task == THAW_TASK_FILL)
        put_masks(out, list);
    else if (p->per_token)
        put_token_vectors(out, list);
    else
        put_vector(out, "\"embedding\":", list.items);
    buffer_puts(out, "}");
}
