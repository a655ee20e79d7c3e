/* Copying the tensors that stay. */
#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "base/proto_writer.h"
#include "formats/checkpoint/object_graph.h"
#include "formats/checkpoint/writer.h"
#include "formats/strip/job.h"

thaw_status strip_select(strip_job *j, thaw_error *err) {
    j->report.has_objects = object_graph_of(j->checkpoint) != NULL;
    for (size_t i = 0; i < j->checkpoint->tensors.count; i++) {
        const checkpoint_tensor *t = &j->checkpoint->tensors.items[i];
        bool goes = selection_drops(j->how, &t->elements);
        if (t->is_partial && !goes)
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "%s holds only part of \"%s\", which therefore cannot be kept",
                        j->model->name, t->elements.name);
        TRY(report_add(&j->report, &t->elements, goes, err));
    }
    return THAW_OK;
}

/* An object loses only the attribute that names its tensor. TensorFlow then leaves such a variable
 * as it is, and still finds every object that it expects. */
static void put_object(buffer *out, proto_cursor object, const selection *s, arena *memory) {
    size_t content = proto_begin(out, OBJECT_NODE);
    for (proto_field field; proto_next(&object, &field);)
        if (field.number != OBJECT_ATTRIBUTE ||
            !selection_lacks(s, proto_text(proto_get(field.bytes, ATTRIBUTE_KEY).bytes, memory)))
            proto_put_field(out, &field);
    proto_end(out, content);
}

static thaw_status rewrite_objects(buffer *out, const byte_string *objects, strip_job *j,
                                   thaw_error *err) {
    proto_source source;
    proto_cursor rest =
        proto_open_memory(&source, objects->data, objects->size, j->model->name, err);
    for (proto_field field; proto_next(&rest, &field);) {
        if (field.number == OBJECT_NODE)
            put_object(out, field.bytes, &(selection){j->checkpoint, j->how}, &j->model->memory);
        else
            proto_put_field(out, &field);
    }
    return out->failed ? FAIL_MEMORY(err) : source.status;
}

/* Damage to what goes is still a sign of a bad copy. Looking for it beside the writing, which
 * mostly waits for the disk, costs little time. The writing polls `cancelled`, so it is task 0. */
enum { TASK_WRITE, TASK_VERIFY, TASKS };

typedef struct {
    strip_job *job;
    const char *prefix;
    VEC(checkpoint_item) items;
    thaw_error outcomes[TASKS];
    atomic_bool has_failed;
} copying;

static thaw_status write_kept(copying *c, thaw_error *err) {
    TRY(checkpoint_write(&c->job->files, c->prefix, c->items.items, c->items.count, err));
    return output_set_flush(&c->job->files, err);
}

static thaw_status verify(const weight *w, thaw_error *err) {
    return w->has_checksum ? weight_stream(w, w->dtype, 1, NULL, NULL, err) : THAW_OK;
}

static thaw_status verify_dropped(const copying *c, thaw_error *err) {
    const strip_report *r = &c->job->report;
    for (size_t i = 0; i < r->dropped.count && !c->has_failed; i++) {
        const weight *w = r->dropped.items[i];
        for (size_t k = 0; k < w->part_count; k++)
            TRY(verify(&w->parts[k].elements, err));
        TRY(verify(w, err));
    }
    return THAW_OK;
}

static void run_task(void *context, size_t task, int seat) {
    (void)seat;
    copying *c = context;
    thaw_error *err = &c->outcomes[task];
    if ((task == TASK_WRITE ? write_kept(c, err) : verify_dropped(c, err)) != THAW_OK)
        c->has_failed = true;
}

static thaw_status copy_tensors(copying *c, const weight *objects, thaw_error *err) {
    const checkpoint *from = c->job->checkpoint;
    for (size_t i = 0; i < from->tensors.count; i++) {
        const checkpoint_tensor *t = &from->tensors.items[i];
        checkpoint_item item = {t->elements.name, &t->elements, t->opaque};
        if (objects && strcmp(item.key, objects->name) == 0)
            item.elements = objects;
        if (!selection_drops(c->job->how, &t->elements) && !VEC_PUSH(&c->items, item))
            return FAIL_MEMORY(err);
    }
    pool_run(TASKS, TASKS, run_task, c);
    for (const thaw_error *outcome = c->outcomes; outcome < c->outcomes + TASKS; outcome++)
        if (outcome->status != THAW_OK)
            return FAIL(err, outcome->status, "%s", outcome->message);
    return THAW_OK;
}

thaw_status strip_write_bundle(strip_job *j, const char *prefix, thaw_error *err) {
    const byte_string *old = object_graph_of(j->checkpoint);
    buffer bytes = {0};
    thaw_status status = old ? rewrite_objects(&bytes, old, j, err) : THAW_OK;
    weight objects = {.name = CHECKPOINT_OBJECT_GRAPH,
                      .dtype = THAW_STRING,
                      .data = &(byte_string){bytes.data, bytes.size}};
    copying c = {j, prefix};
    if (status == THAW_OK)
        status = copy_tensors(&c, old ? &objects : NULL, err);
    free(c.items.items);
    buffer_free(&bytes);
    return status;
}
