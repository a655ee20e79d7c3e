#include "formats/strip/selection.h"

#include <string.h>

#include "base/c_locale.h"
#include "base/json.h"

/* Nobody wants to type the ending that all of TensorFlow 2's keys have. */
static bool matches(const char *glob, const char *name) {
    const char *ending = strstr(name, "/.ATTRIBUTES/");
    path_buffer stem;
    return glob_matches(glob, name) ||
           (ending && path_format(stem, NULL, "%.*s", (int)(ending - name), name) == THAW_OK &&
            glob_matches(glob, stem));
}

static bool any_matches(const char *const *globs, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (matches(globs[i], name))
            return true;
    return false;
}

bool selection_drops(const thaw_strip_options *how, const weight *w) {
    return w->role != ROLE_METADATA && !any_matches(how->keep, how->keep_count, w->name) &&
           (w->role == ROLE_OPTIMIZER || any_matches(how->drop, how->drop_count, w->name));
}

bool selection_has(const selection *s, const char *key) {
    const checkpoint_tensor *t = checkpoint_lookup(s->checkpoint, key, strlen(key));
    return t && !selection_drops(s->how, &t->elements);
}

bool selection_lacks(const selection *s, const char *key) {
    const checkpoint_tensor *t = checkpoint_lookup(s->checkpoint, key, strlen(key));
    return t ? selection_drops(s->how, &t->elements)
             : checkpoint_role_by_name(s->checkpoint, key, NULL) == ROLE_OPTIMIZER;
}

bool selection_keeps_optimizer(const selection *s) {
    for (size_t i = 0; i < s->checkpoint->tensors.count; i++) {
        const weight *w = &s->checkpoint->tensors.items[i].elements;
        if (w->role == ROLE_OPTIMIZER && !selection_drops(s->how, w))
            return true;
    }
    return false;
}

thaw_status report_add(strip_report *r, const weight *w, bool is_dropped, thaw_error *err) {
    return VEC_PUSH(is_dropped ? &r->dropped : &r->kept, w) ? THAW_OK : FAIL_MEMORY(err);
}

static void put_tensors(buffer *out, const char *key, const weight *const *list, size_t count) {
    size_t total = 0;
    buffer_printf(out, ", \"%s\": {", key);
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i > 0 ? ", " : "");
        json_put_text(out, list[i]->name);
        buffer_printf(out, ": {\"role\": \"%s\", \"bytes\": %zu}", weight_role_name(list[i]->role),
                      weight_content_bytes(list[i]));
        total += weight_content_bytes(list[i]);
    }
    buffer_printf(out, "}, \"%s_bytes\": %zu", key, total);
}

static bool matches_some(const char *glob, const weight *const *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (matches(glob, list[i]->name))
            return true;
    return false;
}

static void put_unmatched(buffer *out, const strip_report *r, const thaw_strip_options *how) {
    const char *separator = "";
    buffer_puts(out, ", \"unmatched\": [");
    for (size_t i = 0; i < how->keep_count + how->drop_count; i++) {
        const char *glob = i < how->keep_count ? how->keep[i] : how->drop[i - how->keep_count];
        if (matches_some(glob, r->kept.items, r->kept.count) ||
            matches_some(glob, r->dropped.items, r->dropped.count))
            continue;
        buffer_puts(out, separator);
        json_put_text(out, glob);
        separator = ", ";
    }
    buffer_puts(out, "]");
}

static void put_flag(buffer *out, const char *key, bool flag) {
    buffer_printf(out, ", \"%s\": %s", key, flag ? "true" : "false");
}

thaw_status report_to_json(char **out, const strip_report *r, const thaw_strip_options *how,
                           thaw_error *err) {
    buffer json = {0};
    buffer_printf(&json, "{\"format\": \"%s\", \"out\": ", r->format);
    json_put_text(&json, r->out);
    put_flag(&json, "object_graph", r->has_objects);
    put_flag(&json, "state_file_left", r->leaves_state_file);
    buffer_printf(&json, r->has_graph ? ", \"nodes_removed\": %zu" : ", \"nodes_removed\": null",
                  r->nodes_removed);
    put_unmatched(&json, r, how);
    put_tensors(&json, "dropped", r->dropped.items, r->dropped.count);
    put_tensors(&json, "kept", r->kept.items, r->kept.count);
    buffer_puts(&json, "}");
    return buffer_finish(out, &json, err);
}
