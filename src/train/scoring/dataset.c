#include "train/scoring/dataset.h"

#include <stdlib.h>

#include "train/scoring/tensor_dataset.h"
#include "train/scoring/token_dataset.h"

struct dataset {
    size_t count;
    token_dataset *tokens; /* NULL if it is of tensors. */
    tensor_dataset tensors;
    arena memory, batch_memory;
};

thaw_status dataset_create(dataset **out, const thaw_examples *e, const thaw_model *m,
                           const goal *g, const reporter *to, thaw_error *err) {
    *out = NULL;
    if (e->count == 0)
        return FAIL(err, THAW_ERROR_DATA, "there are no examples");
    dataset *d = malloc(sizeof *d);
    if (!d)
        return FAIL_MEMORY(err);
    *d = (dataset){e->count, .batch_memory = {.meter = m->meter, .use = THAW_MEMORY_BUFFERS}};
    thaw_status status = g->task == THAW_TASK_AUTO
                             ? tensor_dataset_make(&d->tensors, &d->memory, e, m, g->loss, to, err)
                             : token_dataset_create(&d->tokens, e, m, g, to, err);
    if (status == THAW_OK)
        *out = d;
    else
        dataset_free(d);
    return status;
}

void dataset_free(dataset *d) {
    if (!d)
        return;
    token_dataset_free(d->tokens);
    arena_free(&d->memory);
    arena_free(&d->batch_memory);
    free(d);
}

size_t dataset_count(const dataset *d) {
    return d->count;
}

size_t dataset_counted(const dataset *d, size_t index) {
    return d->tokens ? token_dataset_counted(d->tokens, index) : d->tensors.rows;
}

size_t dataset_tokens(const dataset *d, size_t index) {
    return d->tokens ? token_dataset_tokens(d->tokens, index) : 0;
}

const tensor_head *dataset_tensor_head(const dataset *d) {
    return d->tokens ? NULL : &d->tensors.head;
}

thaw_status dataset_batch(batch *out, dataset *d, const size_t *indices, size_t count,
                          thaw_error *err) {
    arena_free(&d->batch_memory);
    *out = (batch){count};
    for (size_t i = 0; i < count; i++)
        out->counted += dataset_counted(d, indices[i]);
    return d->tokens
               ? token_dataset_batch(out, &d->batch_memory, d->tokens, indices, count, err)
               : tensor_dataset_batch(out, &d->batch_memory, &d->tensors, indices, count, err);
}
