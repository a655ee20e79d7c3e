/* A file's name is STEM[~COPY][.INDEX].npy or .bin. No stem holds a tilde or a point, so names
 * differ whenever stems or copies do. */
#include "data/tensor_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/json.h"
#include "base/name_table.h"
#include "base/path.h"
#include "data/npy.h"

enum { MAX_STEM = 160 };

typedef struct planned_file {
    const char *path;
    const tensor *tensor;
    size_t index; /* Of the string. */
} planned_file;

typedef struct plan {
    const char *folder;
    arena memory;
    name_table copies; /* By stem in lower case, since some file systems ignore case. */
    VEC(planned_file) files;
    buffer listing;
} plan;

static const char *make_stem(plan *p, const char *name) {
    size_t size = size_min(strlen(name), MAX_STEM);
    char stem[MAX_STEM + 1] = "_";
    char *folded = arena_alloc(&p->memory, 1, sizeof stem);
    if (!folded)
        return NULL;
    for (size_t i = 0; i < size_max(size, 1); i++) {
        char c = name[i];
        bool upper = c >= 'A' && c <= 'Z';
        bool safe = upper || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c == '-' && i);
        stem[i] = safe ? c : '_';
        folded[i] = (char)(stem[i] + (upper ? 'a' - 'A' : 0));
    }
    size_t before = name_table_get(&p->copies, folded, strlen(folded));
    size_t copy = before == NAME_ABSENT ? 1 : before + 1;
    if (!name_table_put(&p->copies, folded, strlen(folded), copy))
        return NULL;
    return copy == 1 ? arena_strdup(&p->memory, stem)
                     : arena_printf(&p->memory, "%s~%zu", stem, copy);
}

static thaw_status plan_tensor(plan *p, const char *name, const tensor *t, thaw_error *err) {
    const char *stem = make_stem(p, name);
    if (!stem)
        return FAIL_MEMORY(err);
    bool strings = t->dtype == THAW_STRING;
    size_t count = strings ? tensor_count(t) : 1;
    const char *slash = p->folder[strlen(p->folder) - 1] == '/' ? "" : "/";
    json_put_text(&p->listing, name);
    buffer_puts(&p->listing, ": [");
    for (size_t i = 0; i < count; i++) {
        const char *path =
            strings && t->shape.rank > 0
                ? arena_printf(&p->memory, "%s%s%s.%zu.bin", p->folder, slash, stem, i)
                : arena_printf(&p->memory, "%s%s%s.%s", p->folder, slash, stem,
                               strings ? "bin" : "npy");
        if (!path || !VEC_PUSH(&p->files, (planned_file){path, t, i}))
            return FAIL_MEMORY(err);
        buffer_puts(&p->listing, i ? ", " : "");
        json_put_text(&p->listing, path);
    }
    buffer_puts(&p->listing, "]");
    return THAW_OK;
}

static thaw_status write_file(const planned_file *planned, bool replace, thaw_error *err) {
    output_file *f;
    TRY(output_file_open(&f, planned->path, replace, err));
    if (planned->tensor->dtype != THAW_STRING)
        return output_file_finish(f, npy_write(f, planned->tensor, err), err);
    byte_string s = ((const byte_string *)planned->tensor->data)[planned->index];
    return output_file_finish(f, output_file_write(f, s.data, s.size, err), err);
}

static thaw_status write_all(plan *p, const thaw_tensors *set, bool replace, thaw_error *err) {
    buffer_puts(&p->listing, "{");
    for (size_t i = 0; i < set->entries.count; i++) {
        const named_tensor *entry = &set->entries.items[i];
        buffer_puts(&p->listing, i ? ", " : "");
        TRY(plan_tensor(p, entry->name, &entry->tensor->view, err));
    }
    buffer_puts(&p->listing, "}");
    TRY(path_make_folders(p->folder, err));
    /* A name in the way must stop the first file, and not just its own. */
    for (size_t i = 0; i < p->files.count; i++)
        TRY(output_file_check(p->files.items[i].path, replace, err));
    for (size_t i = 0; i < p->files.count; i++)
        TRY(write_file(&p->files.items[i], replace, err));
    return THAW_OK;
}

thaw_status tensors_write(char **out, const thaw_tensors *set, const char *folder, bool replace,
                          thaw_error *err) {
    *out = NULL;
    if (!*folder)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the folder's name is empty");
    plan p = {.folder = folder};
    thaw_status status = write_all(&p, set, replace, err);
    if (status == THAW_OK)
        status = buffer_finish(out, &p.listing, err);
    buffer_free(&p.listing);
    free(p.files.items);
    name_table_free(&p.copies);
    arena_free(&p.memory);
    return status;
}
