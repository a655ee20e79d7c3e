#include "train/scoring/label_match.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/utf8.h"

enum { LABELS_LISTED = 20 };

static double number_of(const char *name) {
    return label_number((byte_string){name, strlen(name)});
}

static bool counts_positions(const thaw_examples *e, const label_list *own) {
    for (size_t i = 0; i < e->labels.list.count; i++)
        if (isnan(e->labels.list.items[i].number))
            return false;
    for (size_t i = 0; e->kind != EXAMPLES_TOKENS && i < own->count; i++)
        if (!isnan(number_of(own->names[i])))
            return false;
    return true;
}

static int32_t find_position(double number, const label_list *own) {
    bool is_position = is_whole(number) && number >= 0 && number < (double)own->count;
    return is_position ? (int32_t)number : NO_LABEL;
}

/* The one label that is the same number, or the same name in another case. */
static int32_t find_alike(const seen_label *label, const label_list *own) {
    int32_t found = NO_LABEL;
    for (size_t i = 0; i < own->count; i++) {
        if (utf8_casecmp(own->names[i], label->name) != 0 &&
            number_of(own->names[i]) != label->number)
            continue;
        if (found != NO_LABEL)
            return NO_LABEL;
        found = (int32_t)i;
    }
    return found;
}

thaw_status labels_match(label_match *out, arena *memory, const thaw_examples *e,
                         const label_list *own, thaw_error *err) {
    const label_set *seen = &e->labels;
    *out = (label_match){arena_alloc(memory, seen->list.count, sizeof *out->classes),
                         .by_position = counts_positions(e, own)};
    if (!out->classes)
        return arena_fail(memory, err);
    for (size_t i = 0; i < seen->list.count; i++)
        out->classes[i] =
            out->by_position ? find_position(seen->list.items[i].number, own) : NO_LABEL;
    for (size_t i = own->count; !out->by_position && i-- > 0;) {
        size_t same = name_table_get(&seen->places, own->names[i], strlen(own->names[i]));
        if (same != NAME_ABSENT)
            out->classes[same] = (int32_t)i;
    }
    for (size_t i = 0; i < seen->list.count && !out->missing; i++) {
        if (out->classes[i] == NO_LABEL && !out->by_position)
            out->classes[i] = find_alike(&seen->list.items[i], own);
        if (out->classes[i] == NO_LABEL)
            out->missing = &seen->list.items[i];
    }
    return THAW_OK;
}

void labels_append_names(thaw_error *message, const label_list *labels) {
    for (size_t i = 0; i < size_min(labels->count, LABELS_LISTED); i++)
        error_append(message, "%s \"%.60s\"", i ? "," : "", labels->names[i]);
    error_append(message, "%s",
                 labels->count > LABELS_LISTED ? ", ..."
                 : labels->count               ? ""
                                               : " none");
}

static thaw_status fail_missing(const label_match *match, const thaw_examples *e,
                                const label_list *own, thaw_error *err) {
    error_set(err, THAW_ERROR_DATA, "the model has no label \"%.80s\"; %s", match->missing->name,
              match->by_position ? "numbers count its labels from 0, and those are" : "it has");
    labels_append_names(err, own);
    error_append(err, ". --labels FILE gives them other names");
    return examples_blame(THAW_ERROR_DATA, e, match->missing->place, err);
}

thaw_status labels_match_all(label_match *out, arena *memory, const thaw_examples *e,
                             const label_list *own, const reporter *to, thaw_error *err) {
    TRY(labels_match(out, memory, e, own, err));
    if (out->missing)
        return fail_missing(out, e, own, err);
    if (out->by_position && own->count > 1 && labels_are_named(own) &&
        number_of(own->names[0]) != 0)
        report_notice(to, "%s: the labels are numbers, so 0 is taken for \"%s\", 1 for \"%s\"%s",
                      examples_name(e), own->names[0], own->names[1],
                      own->count > 2 ? ", and so on" : "");
    return THAW_OK;
}

thaw_status labels_number(label_list *out, arena *memory, size_t count, thaw_error *err) {
    *out = (label_list){arena_alloc(memory, count, sizeof *out->names), count};
    for (size_t i = 0; i < count; i++)
        if (!out->names || !(out->names[i] = arena_printf(memory, "%zu", i)))
            return arena_fail(memory, err);
    return THAW_OK;
}
