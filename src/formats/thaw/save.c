#include <stdlib.h>
#include <string.h>

#include "formats/thaw/layout.h"
#include "formats/thaw/native.h"

typedef struct file_draft {
    buffer graph, tokenizer;
    stored_tensors stored;
    uint32_t *checksums;
} file_draft;

static thaw_status add_bytes(file_draft *d, const char *name, const void *data, size_t size,
                             thaw_error *err) {
    weight w = {.name = name, .dtype = THAW_UINT8, .shape = {1, {(int64_t)size}}, .data = data};
    return VEC_PUSH(&d->stored.list, w) ? THAW_OK : FAIL_MEMORY(err);
}

/* The checksums go last, so that each weight is read only once. */
static thaw_status list_tensors(file_draft *d, const thaw_model *m, thaw_error *err) {
    TRY(narrow_plan_make(&d->stored.narrowing, m, err));
    TRY(native_write_graph(&d->graph, &d->stored, m, err));
    TRY(add_bytes(d, NATIVE_GRAPH, d->graph.data, d->graph.size, err));
    if (m->text.tokenizer) {
        tokenizer_serialize(&d->tokenizer, m->text.tokenizer);
        if (d->tokenizer.failed)
            return FAIL_MEMORY(err);
        TRY(add_bytes(d, NATIVE_TOKENIZER, d->tokenizer.data, d->tokenizer.size, err));
    }
    size_t count = d->stored.list.count;
    safetensors_arrange(d->stored.list.items, count);
    d->checksums = calloc(count + 1, sizeof *d->checksums);
    if (!d->checksums)
        return FAIL_MEMORY(err);
    return add_bytes(d, NATIVE_CHECKSUMS, d->checksums, (count + 1) * sizeof *d->checksums, err);
}

static thaw_status write_tensor(output_file *out, const stored_tensors *stored, weight *w,
                                thaw_error *err) {
    size_t index = name_table_get(&stored->narrowed, w->name, strlen(w->name));
    if (index == NAME_ABSENT)
        return safetensors_write_tensor(&w->checksum, out, w, err);
    return narrow_write(&w->checksum, out, stored->narrowing.weights.items[index], err);
}

static thaw_status write_file(output_file *out, file_draft *d, const thaw_model *m,
                              thaw_error *err) {
    TRY(list_tensors(d, m, err));
    weight *tensors = d->stored.list.items;
    size_t count = d->stored.list.count - 1;
    TRY(safetensors_write_header(out, NATIVE_VERSION_KEY, NATIVE_VERSION, tensors, count + 1, err));
    for (size_t i = 0; i < count; i++)
        TRY(write_tensor(out, &d->stored, &tensors[i], err));
    safetensors_sort(tensors, count);
    for (size_t i = 0; i < count; i++)
        d->checksums[i] = tensors[i].checksum;
    d->checksums[count] = native_seal(tensors, count);
    return output_file_write(out, d->checksums, weight_bytes(&tensors[count]), err);
}

thaw_status native_write(output_set *files, const thaw_model *m, const char *path, bool takes_state,
                         thaw_error *err) {
    output_file *out;
    file_draft d = {.stored = {.takes_state = takes_state}};
    thaw_status status = output_set_open(&out, files, path, err);
    if (status == THAW_OK)
        status = write_file(out, &d, m, err);
    buffer_free(&d.graph);
    buffer_free(&d.tokenizer);
    free(d.stored.list.items);
    arena_free(&d.stored.names);
    narrow_plan_free(&d.stored.narrowing);
    name_table_free(&d.stored.narrowed);
    free(d.checksums);
    return status;
}
