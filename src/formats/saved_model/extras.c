#include "formats/saved_model/extras.h"

#include "base/json.h"
#include "base/path.h"
#include "formats/thaw/layout.h"

void extras_put_labels(buffer *out, const text_settings *text) {
    for (size_t i = 0; i < text->labels.count; i++)
        buffer_printf(out, "%s\n", text->labels.names[i]);
}

static const char *before_member(const buffer *out) {
    return out->size > 0 ? ", " : "{";
}

static void put_choice(buffer *out, const char *key, const word_list *list, int choice) {
    if (choice != 0)
        buffer_printf(out, "%s\"%s\": \"%s\"", before_member(out), key, list->words[choice]);
}

void extras_put_settings(buffer *out, const text_settings *text) {
    put_choice(out, "task", &native_tasks, (int)text->task);
    put_choice(out, "pooling", &native_poolings, (int)text->pooling);
    put_choice(out, "scores", &native_scores, (int)text->scores);
    if (text->outputs_are_vectors)
        buffer_printf(out, "%s\"outputs_are_vectors\": true", before_member(out));
    if (out->size > 0)
        buffer_puts(out, "}\n");
}

static thaw_status take_choice(int *out, const json_object *root, const char *key,
                               const word_list *list, thaw_error *err) {
    const char *word = json_text(root, key);
    *out = word ? word_list_find(list, word) : 0;
    if (*out < 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "\"%s\" is no %s that this version of thaw knows",
                    word, list->meaning);
    return THAW_OK;
}

static thaw_status take_settings(text_settings *text, const json_object *root, thaw_error *err) {
    int task, pooling, scores;
    TRY(take_choice(&task, root, "task", &native_tasks, err));
    TRY(take_choice(&pooling, root, "pooling", &native_poolings, err));
    TRY(take_choice(&scores, root, "scores", &native_scores, err));
    text->task = (thaw_task)task;
    text->pooling = (thaw_pooling)pooling;
    text->scores = (score_kind)scores;
    text->outputs_are_vectors = json_flag(root, "outputs_are_vectors", false);
    return THAW_OK;
}

thaw_status extras_read(thaw_model *m, const char *path, thaw_error *err) {
    path_buffer labels, settings;
    TRY(path_beside(labels, path, EXTRAS_LABELS, err));
    TRY(path_beside(settings, path, EXTRAS_SETTINGS, err));
    if (path_is_file(labels))
        TRY(labels_load(&m->text.labels, &m->memory, labels, NULL, err));
    if (!path_is_file(settings))
        return THAW_OK;
    json_object *root;
    TRY(json_read_file(&root, settings, THAW_ERROR_MODEL, err));
    thaw_status status = take_settings(&m->text, root, err);
    json_object_put(root);
    return error_at(status, err, settings);
}
