/* A classifier's labels, from id2label. */
#include <stdlib.h>
#include <string.h>

#include "formats/hf/importer.h"

static json_object *stated_labels(const hf_config *config) {
    json_object *map = json_member(config->file.root, "id2label", json_type_object);
    return map && json_object_object_length(map) > 0 ? map : NULL;
}

int64_t hf_count_labels(hf_importer *im) {
    const json_object *map = stated_labels(&im->config);
    if (map)
        return json_object_object_length(map);
    const hf_weight *bias = hf_find(im, "classifier", "bias");
    int64_t count = bias ? (int64_t)size_max(shape_count(&bias->stored->shape), 1) : 1;
    if (im->b.status == THAW_OK)
        im->b.status = hf_settings_size(&count, &im->config.file, "num_labels", im->b.err);
    return count;
}

/* SIZE_MAX for a key that is not all digits. */
static size_t label_number(const char *key) {
    return *key && key[strspn(key, "0123456789")] == '\0' ? strtoull(key, NULL, 10) : SIZE_MAX;
}

static void name_labels(hf_importer *im, label_list *labels, json_object *map) {
    json_object_iter member;
    json_object_object_foreachC(map, member) {
        size_t number = label_number(member.key);
        const char *name = json_object_get_string(member.val);
        if (number >= labels->count || labels->names[number] || !name) {
            builder_fail(&im->b, THAW_ERROR_MODEL,
                         "%s: id2label must name each of the numbers 0 to %zu once; see its key "
                         "\"%s\"",
                         im->config.file.path, labels->count - 1, member.key);
            return;
        }
        labels->names[number] = HF_NAME(im, "%s", name);
    }
}

void hf_read_labels(hf_importer *im, size_t count) {
    label_list labels = {arena_alloc(&im->model->memory, count, sizeof *labels.names), count};
    if (!labels.names) {
        builder_fail_memory(&im->b);
        return;
    }
    json_object *map = stated_labels(&im->config);
    if (map)
        name_labels(im, &labels, map);
    for (size_t i = 0; !map && i < count; i++)
        labels.names[i] = HF_NAME(im, "LABEL_%zu", i);
    im->model->text.labels = labels;
}

bool hf_labels_are_tags(const hf_config *config) {
    json_object *map = stated_labels(config);
    if (!map)
        return false;
    json_object_iter member;
    json_object_object_foreachC(map, member) {
        const char *name = json_object_get_string(member.val);
        if (name && (strncmp(name, "B-", 2) == 0 || strncmp(name, "I-", 2) == 0))
            return true;
    }
    return false;
}
