#include "train/scoring/entities.h"

#include <string.h>

#include "text/tag_scheme.h"

/* Counting from 1; or 0 when out of memory. */
static size_t number_type(label_list *types, arena *memory, const char *type) {
    for (size_t i = 0; i < types->count; i++)
        if (strcmp(types->names[i], type) == 0)
            return i + 1;
    types->names[types->count] = arena_strdup(memory, type);
    return types->names[types->count] ? ++types->count : 0;
}

thaw_status entity_tally_start(entity_tally *out, arena *memory, const label_list *tags,
                               thaw_error *err) {
    *out = (entity_tally){arena_alloc(memory, tags->count, sizeof *out->tags),
                          {arena_alloc(memory, tags->count, sizeof *out->types.names)},
                          arena_alloc(memory, tags->count, sizeof *out->counts)};
    if (!out->tags || !out->types.names || !out->counts)
        return arena_fail(memory, err);
    tag_scheme scheme = tag_scheme_of(tags);
    for (size_t i = 0; i < tags->count; i++) {
        tag_meaning meaning;
        if (!tag_read(&meaning, tags->names[i], scheme, memory))
            return arena_fail(memory, err);
        entity_tag *tag = &out->tags[i];
        *tag =
            (entity_tag){0, meaning.begins || scheme == SCHEME_WORDS, meaning.ends, meaning.filler};
        if (meaning.type && !(tag->type = number_type(&out->types, memory, meaning.type)))
            return arena_fail(memory, err);
    }
    return THAW_OK;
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
