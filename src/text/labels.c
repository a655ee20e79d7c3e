#include "text/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/name_table.h"
#include "base/path.h"
#include "base/vec.h"
#include "text/text_file.h"

#define NO_INDEX SIZE_MAX

typedef struct slice {
    const char *text;
    size_t size;
} slice;

typedef VEC(slice) slice_list;

static slice trim(const char *start, const char *end) {
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return (slice){start, (size_t)(end - start)};
}

static size_t index_from(slice s) {
    size_t index = 0;
    for (size_t i = 0; i < s.size; i++) {
        if (s.text[i] < '0' || s.text[i] > '9' || i == 9)
            return NO_INDEX;
        index = index * 10 + (size_t)(s.text[i] - '0');
    }
    return s.size > 0 ? index : NO_INDEX;
}

static thaw_status start_list(label_list *out, arena *memory, size_t count, thaw_error *err) {
    if (count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "there are no labels in it");
    *out = (label_list){arena_alloc(memory, count, sizeof *out->names), count};
    return out->names ? THAW_OK : arena_fail(memory, err);
}

/* Called once for each label, so if no call fails, no index is left without one. */
static thaw_status place(label_list *list, arena *memory, size_t index, slice name,
                         thaw_error *err) {
    if (name.size == 0)
        return FAIL(err, THAW_ERROR_MODEL, "a label is empty");
    if (index >= list->count || list->names[index])
        return FAIL(err, THAW_ERROR_MODEL,
                    "the index of \"%.*s\" does not fit: %zu labels need each of 0 to %zu once "
                    "(where 0 is padding, list it as [PAD])",
                    (int)name.size, name.text, list->count, list->count - 1);
    list->names[index] = arena_copy(memory, name.text, name.size);
    return list->names[index] ? THAW_OK : arena_fail(memory, err);
}

static slice whole(const char *text) {
    return (slice){text, strlen(text)};
}

static thaw_status read_json_list(label_list *out, arena *memory, const json_object *list,
                                  thaw_error *err) {
    TRY(start_list(out, memory, json_length(list), err));
    for (size_t i = 0; i < out->count; i++) {
        json_object *item = json_object_array_get_idx(list, i);
        if (!json_object_is_type(item, json_type_string) &&
            !json_object_is_type(item, json_type_int))
            return FAIL(err, THAW_ERROR_MODEL, "item %zu of the JSON list is not a label", i + 1);
        TRY(place(out, memory, i, whole(json_object_get_string(item)), err));
    }
    return THAW_OK;
}

/* From indexes to labels, or from labels to indexes. */
static thaw_status read_json_map(label_list *out, arena *memory, const json_object *map,
                                 thaw_error *err) {
    TRY(start_list(out, memory, (size_t)json_object_object_length(map), err));
    json_object_iter entry;
    json_object_object_foreachC(map, entry) {
        bool by_index = json_object_is_type(entry.val, json_type_string);
        bool by_label = json_object_is_type(entry.val, json_type_int);
        slice key = whole(entry.key);
        slice value = whole(by_index || by_label ? json_object_get_string(entry.val) : "");
        size_t index = index_from(by_index ? key : value);
        if (index == NO_INDEX)
            return FAIL(err, THAW_ERROR_MODEL,
                        "the JSON member \"%s\" does not pair a label with an index", entry.key);
        TRY(place(out, memory, index, by_index ? value : key, err));
    }
    return THAW_OK;
}

static thaw_status read_json(label_list *out, arena *memory, const buffer *text, thaw_error *err) {
    json_object *root;
    TRY(json_parse(&root, text->data, text->size, THAW_ERROR_MODEL, err));
    const json_object *in_config = json_member(root, "id2label", json_type_object);
    thaw_status status = json_object_is_type(root, json_type_array)
                             ? read_json_list(out, memory, root, err)
                             : read_json_map(out, memory, in_config ? in_config : root, err);
    json_object_put(root);
    return status;
}

/* Divides a line at its first or last separator. Returns the number on that side, or NO_INDEX. */
static size_t split_index(slice *name, slice line, const char *separators, bool index_first) {
    const char *end = line.text + line.size;
    for (size_t i = 0; i < line.size; i++) {
        const char *at = index_first ? line.text + i : end - 1 - i;
        if (!strchr(separators, *at))
            continue;
        slice left = trim(line.text, at), right = trim(at + 1, end);
        *name = index_first ? right : left;
        return index_from(index_first ? left : right);
    }
    return NO_INDEX;
}

/* The first line that has no index on that side of a tab, or the number of lines. */
static size_t first_unindexed(const slice_list *lines, bool index_first) {
    for (size_t i = 0; i < lines->count; i++) {
        slice name;
        if (split_index(&name, lines->items[i], "\t", index_first) == NO_INDEX ||
            memchr(name.text, '\t', name.size))
            return i;
    }
    return lines->count;
}

static thaw_status read_columns(label_list *out, arena *memory, const slice_list *lines,
                                thaw_error *err) {
    size_t left = first_unindexed(lines, true), right = first_unindexed(lines, false);
    bool index_first = left == lines->count, index_last = right == lines->count;
    if (!index_first && !index_last)
        return FAIL(err, THAW_ERROR_MODEL,
                    "line %zu: in a file with tabs, each line must be an index and a label",
                    (left > right ? left : right) + 1);
    for (size_t i = 0; i < lines->count; i++) {
        slice name = {0};
        size_t index = split_index(&name, lines->items[i], "\t", index_first);
        if (index_first && index_last && index_from(name) != index)
            return FAIL(err, THAW_ERROR_MODEL,
                        "line %zu: either number could be the index; write one label a line",
                        i + 1);
        thaw_status status = place(out, memory, index, name, err);
        if (status != THAW_OK) {
            error_prefix(err, "line %zu", i + 1);
            return status;
        }
    }
    return THAW_OK;
}

/* "0 neg", "1 pos" may be numbered lines; "1 star", "2 stars", "3 stars" are labels, since without
 * their numbers they would not differ. */
static thaw_status refuse_numbered(const slice_list *lines, bool index_first, thaw_error *err) {
    name_table names = {0};
    bool numbered = lines->count > 1, ok = true;
    for (size_t i = 0; i < lines->count && numbered && ok; i++) {
        slice name = {0};
        numbered = split_index(&name, lines->items[i], " ,;|:=", index_first) <= lines->count;
        ok = !numbered || name_table_put(&names, name.text, name.size, i);
    }
    numbered = numbered && names.count == lines->count;
    name_table_free(&names);
    if (!ok)
        return FAIL_MEMORY(err);
    if (numbered)
        return FAIL(err, THAW_ERROR_MODEL,
                    "line 1: the number in \"%.*s\" may be an index or part of the label; put a "
                    "tab between index and label, or give a JSON list",
                    (int)lines->items[0].size, lines->items[0].text);
    return THAW_OK;
}

static thaw_status read_lines(label_list *out, arena *memory, const slice_list *lines,
                              thaw_error *err) {
    TRY(start_list(out, memory, lines->count, err));
    for (size_t i = 0; i < lines->count; i++)
        if (memchr(lines->items[i].text, '\t', lines->items[i].size))
            return read_columns(out, memory, lines, err);
    TRY(refuse_numbered(lines, true, err));
    TRY(refuse_numbered(lines, false, err));
    for (size_t i = 0; i < lines->count; i++)
        TRY(place(out, memory, i, lines->items[i], err));
    return THAW_OK;
}

static thaw_status list_lines(slice_list *lines, const char *text, thaw_error *err) {
    for (line_reader r = {.rest = text}; next_line(&r);) {
        slice line = trim(r.line, r.line + r.size);
        if (line.size == 0)
            continue;
        if (r.number != lines->count + 1)
            return FAIL(err, THAW_ERROR_MODEL,
                        "line %zu is blank, so the labels after it have no sure index; remove it, "
                        "or name that label",
                        lines->count + 1);
        if (!VEC_PUSH(lines, line))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

/* A first line of [PAD] is a label. */
static bool looks_like_json(const char *text) {
    text = skip_blanks(text);
    return *text == '{' || (*text == '[' && strspn(skip_blanks(text + 1), "\"'[]{0123456789") > 0);
}

static thaw_status read_text(label_list *out, arena *memory, const buffer *text, const char *path,
                             thaw_error *err) {
    if (path_ends_with(path, ".json") || looks_like_json(text->data))
        return read_json(out, memory, text, err);
    slice_list lines = {0};
    thaw_status status = list_lines(&lines, text->data, err);
    if (status == THAW_OK)
        status = read_lines(out, memory, &lines, err);
    free(lines.items);
    return status;
}

thaw_status labels_load(label_list *out, arena *memory, const char *path, const char *encoding,
                        thaw_error *err) {
    label_list list = {0};
    buffer text = {0};
    thaw_status status = text_file_read(&text, path, encoding, "--encoding labels=", err);
    if (status == THAW_OK)
        status = error_at(read_text(&list, memory, &text, path, err), err, path);
    buffer_free(&text);
    *out = status == THAW_OK ? list : (label_list){0};
    return status;
}

bool labels_are_named(const label_list *labels) {
    for (size_t i = 0; i < labels->count; i++) {
        char unnamed[32];
        snprintf(unnamed, sizeof unnamed, "LABEL_%zu", i);
        if (strcmp(labels->names[i], unnamed) != 0)
            return true;
    }
    return false;
}
