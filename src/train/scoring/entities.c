#include "train/scoring/entities.h"

#include <string.h>

#include "base/name_table.h"
#include "text/tag_scheme.h"

/* Counting from 1; or 0 when out of memory. `numbers` has those of the types so far. */
static size_t number_type(label_list *types, name_table *numbers, arena *memory, const char *type) {
    size_t known = name_table_get(numbers, type, strlen(type));
    if (known != NAME_ABSENT)
        return known;
    const char *kept = types->names[types->count] = arena_strdup(memory, type);
    return kept && name_table_put(numbers, kept, strlen(kept), ++types->count) ? types->count : 0;
}

static bool read_tags(entity_tally *t, name_table *numbers, arena *memory, const label_list *tags) {
    tag_scheme scheme = tag_scheme_of(tags);
    for (size_t i = 0; i < tags->count; i++) {
        tag_meaning meaning;
        if (!tag_read(&meaning, tags->names[i], scheme, memory))
            return false;
        entity_tag *tag = &t->tags[i];
        *tag =
            (entity_tag){0, meaning.begins || scheme == SCHEME_WORDS, meaning.ends, meaning.filler};
        if (meaning.type && !(tag->type = number_type(&t->types, numbers, memory, meaning.type)))
            return false;
    }
    return true;
}

thaw_status entity_tally_start(entity_tally *out, arena *memory, const label_list *tags,
                               thaw_error *err) {
    *out = (entity_tally){arena_alloc(memory, tags->count, sizeof *out->tags),
                          {arena_alloc(memory, tags->count, sizeof *out->types.names)},
                          arena_alloc(memory, tags->count, sizeof *out->counts)};
    name_table numbers = {0};
    bool has_room =
        out->tags && out->types.names && out->counts && read_tags(out, &numbers, memory, tags);
    name_table_free(&numbers);
    return has_room ? THAW_OK : arena_fail(memory, err);
}

static bool continues(entity_tag last, entity_tag next) {
    return next.type > 0 && next.type == last.type && !next.begins && !last.ends;
}

static void advance(entity_tally *t, entity_tag truth, entity_tag choice) {
    bool truth_goes_on = continues(t->last_truth, truth);
    bool choice_goes_on = continues(t->last_choice, choice);
    if (t->agreeing && !truth_goes_on && !choice_goes_on)
        t->counts[t->last_truth.type - 1].right++;
    if (truth.type > 0 && !truth_goes_on)
        t->counts[truth.type - 1].support++;
    if (choice.type > 0 && !choice_goes_on)
        t->counts[choice.type - 1].predicted++;
    t->agreeing = truth_goes_on ? choice_goes_on && t->agreeing
                                : !choice_goes_on && truth.type > 0 && truth.type == choice.type;
    t->last_truth = truth;
    t->last_choice = choice;
}

void entity_tally_add_word(entity_tally *t, size_t truth, size_t choice) {
    advance(t, t->tags[truth], t->tags[choice]);
}

void entity_tally_end_sentence(entity_tally *t) {
    advance(t, (entity_tag){0}, (entity_tag){0});
}
