/* A classifier's labels, from id2label. */
#include <stdlib.h>
#include <string.h>

#include "formats/hf/importer.h"

static json_object *stated_labels(const hf_config *c) {
    json_object *map = json_member(c->file.root, "id2label", json_type_object);
    return map && json_object_object_length(map) > 0 ? map : NULL;
}

int64_t hf_count_labels(const hf_config *c) {
    const json_object *map = stated_labels(c);
    return map ? json_object_object_length(map) : 0;
}

/* SIZE_MAX for a key that is not all digits. */
static size_t label_number(const char *key) {
    return *key && key[strspn(key, "0123456789")] == '\0' ? strtoull(key, NULL, 10) : SIZE_MAX;
}

static void name_labels(bert_importer *im, label_list *labels, const hf_config *c) {
    json_object *map = stated_labels(c);
    json_object_iter member;
    json_object_object_foreachC(map, member) {
        size_t number = label_number(member.key);
        const char *name = json_object_get_string(member.val);
        if (number >= labels->count || labels->names[number] || !name) {
            builder_fail(&im->b, THAW_ERROR_MODEL,
                         "%s: id2label must name each of the numbers 0 to %zu once; see its key "
                         "\"%s\"",
                         c->file.path, labels->count - 1, member.key);
            return;
        }
        labels->names[number] = BERT_NAME(im, "%s", name);
    }
}

void hf_read_labels(bert_importer *im, const hf_config *c) {
    /* Only in a model that was built is the count known to be no larger than a file. */
    size_t count = (size_t)im->config.labels;
    if (im->b.status != THAW_OK || count == 0)
        return;
    label_list labels = {arena_alloc(&im->model->memory, count, sizeof *labels.names), count};
    if (!labels.names) {
        builder_fail_memory(&im->b);
        return;
    }
    bool is_stated = hf_count_labels(c) == im->config.labels;
    if (is_stated)
        name_labels(im, &labels, c);
    for (size_t i = 0; !is_stated && i < count; i++)
        labels.names[i] = BERT_NAME(im, "LABEL_%zu", i);
    im->model->text.labels = labels;
}

bool hf_labels_are_tags(const hf_config *c) {
    json_object *map = stated_labels(c);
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
