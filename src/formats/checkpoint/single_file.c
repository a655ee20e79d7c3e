/* The V1 checkpoint: one table, whose first entry lists the tensors and whose others hold their
 * slices. Floats stay in the file; what is stored as varints or compressed is read at once. */
#include <stdlib.h>
#include <string.h>

#include "formats/checkpoint/reader.h"
#include "formats/checkpoint/table.h"
#include "formats/tensorflow/messages.h"

enum { SAVED_META = 1, SAVED_DATA };

typedef struct {
    uint64_t data_type;
    VEC(weight_part) parts;
} gathered_slices;

typedef struct {
    checkpoint *checkpoint;
    thaw_model *model;
    const file *file;
    VEC(gathered_slices) slices; /* For each tensor of the checkpoint. */
} single_file;

static thaw_status list_tensor(single_file *s, proto_cursor message, thaw_error *err) {
    enum { NAME = 1, SHAPE, TYPE };
    const char *name = proto_text(proto_get(message, NAME).bytes, &s->model->memory);
    gathered_slices slices = {proto_get(message, TYPE).bits};
    checkpoint_tensor t = {{.name = name, .file = s->file}};
    if (!checkpoint_read_type(&t.elements, slices.data_type, proto_get(message, SHAPE).bytes))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s: tensor \"%s\" has a type or shape that thaw lacks", s->file->path, name);
    TRY(message.source->status);
    if (!VEC_PUSH(&s->slices, slices))
        return FAIL_MEMORY(err);
    return error_at(checkpoint_add(s->checkpoint, &t, err), err, s->file->path);
}

static thaw_status take_slice(single_file *s, proto_cursor message, thaw_error *err) {
    enum { NAME = 1, SLICE, DATA };
    arena *memory = &s->model->memory;
    const char *name = proto_text(proto_get(message, NAME).bytes, memory);
    const checkpoint_tensor *t = checkpoint_lookup(s->checkpoint, name, strlen(name));
    weight_part part;
    if (!t || !slice_read(&part, NULL, &t->elements, proto_get(message, SLICE).bytes))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: a slice of \"%s\" is in no listed tensor, so the file is damaged",
                    s->file->path, name);
    gathered_slices *slices = &s->slices.items[t - s->checkpoint->tensors.items];
    thaw_status status = tf_read_elements(&part.elements, slices->data_type,
                                          proto_get(message, DATA).bytes, memory, err);
    if (status != THAW_OK) {
        error_prefix(err, "%s: tensor \"%s\"", s->file->path, name);
        return status;
    }
    return VEC_PUSH(&slices->parts, part) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status take_entry(void *context, byte_string key, proto_cursor entry, thaw_error *err) {
    enum { TENSOR = 1 };
    single_file *s = context;
    proto_field content = proto_get(entry, key.size == 0 ? SAVED_META : SAVED_DATA);
    if (content.wire != WIRE_BYTES)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s is no whole checkpoint; if it is an index, its name must end in .index",
                    s->file->path);
    if (key.size > 0)
        return take_slice(s, content.bytes, err);
    for (proto_field listed; proto_next_of(&content.bytes, TENSOR, &listed);)
        TRY(list_tensor(s, listed.bytes, err));
    return THAW_OK;
}

static thaw_status join_all(single_file *s, thaw_error *err) {
    arena *memory = &s->model->memory;
    for (size_t i = 0; i < s->slices.count; i++) {
        const gathered_slices *slices = &s->slices.items[i];
        size_t count = slices->parts.count;
        weight_part *parts = arena_copy(memory, slices->parts.items, count * sizeof *parts);
        if (!parts)
            return arena_fail(memory, err);
        TRY(slices_join(&s->checkpoint->tensors.items[i], parts, count, memory, err));
    }
    return THAW_OK;
}

/* Each file of a sharded save looks whole, so only its name tells that tensors are missing. */
static bool is_one_of_several(const char *path) {
    const char *count = strrchr(path, '-');
    return count && count - path >= 9 && strncmp(count - 3, "-of", 3) == 0 && count[-9] == '-' &&
           strtoul(count + 1, NULL, 10) > 1;
}

thaw_status single_file_read(checkpoint *c, thaw_model *m, const char *path, thaw_error *err) {
    if (is_one_of_several(path))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s is one file of a sharded V1 checkpoint, which thaw does not read; restore "
                    "it in TensorFlow and save it again",
                    path);
    single_file s = {c, m};
    TRY(model_open_file(&s.file, m, path, err));
    thaw_status status = table_read(s.file, m->meter, take_entry, &s, err);
    if (status == THAW_OK)
        status = join_all(&s, err);
    for (size_t i = 0; i < s.slices.count; i++)
        free(s.slices.items[i].parts.items);
    free(s.slices.items);
    return status;
}
