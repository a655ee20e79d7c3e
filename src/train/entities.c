#include "train/entities.h"

#include <string.h>

#include "base/checked.h"
#include "graph/dtype.h"

typedef enum tag_scheme {
    SCHEME_PREFIX, /* B-PER, B_PER, or a bare B. */
    SCHEME_SUFFIX, /* PER-B */
    SCHEME_RUNS,   /* PER PER O */
    SCHEME_WORDS   /* Parts of speech. */
} tag_scheme;

/* What entities of bare letters are reported as. */
static const char unnamed_type[] = "entity";

/* The tag's letter, or NUL; and its type, which is all of it if it has no letter. */
static char split_tag(byte_string *type, const char *tag, tag_scheme scheme) {
    size_t size = strlen(tag);
    *type = (byte_string){tag, size};
    if (scheme > SCHEME_SUFFIX || size == 0 || size == 2)
        return '\0';
    const char *letter = scheme == SCHEME_PREFIX ? tag : tag + size - 1;
    if (!strchr("BIMELSU", *letter) ||
        (size > 1 && !strchr("-_", letter[scheme == SCHEME_PREFIX ? 1 : -1])))
        return '\0';
    *type = size == 1 ? (byte_string){unnamed_type, strlen(unnamed_type)}
                      : (byte_string){scheme == SCHEME_PREFIX ? tag + 2 : tag, size - 2};
    return *letter;
}

static bool has_tag(const label_list *tags, const char *name) {
    for (size_t i = 0; i < tags->count; i++)
        if (strcmp(tags->names[i], name) == 0)
            return true;
    return false;
}

/* Every scheme has a B or an I. As a whole tag, that may be just a name, unless all are so. */
static tag_scheme find_scheme(const label_list *tags) {
    size_t bare = has_tag(tags, "O");
    for (tag_scheme scheme = SCHEME_PREFIX; scheme <= SCHEME_SUFFIX; scheme++)
        for (size_t i = 0; i < tags->count; i++) {
            byte_string type;
            char letter = split_tag(&type, tags->names[i], scheme);
            if (type.data == unnamed_type)
                bare += scheme == SCHEME_PREFIX;
            else if (letter == 'B' || letter == 'I')
                return scheme;
        }
    if (bare == tags->count && has_tag(tags, "B"))
        return SCHEME_PREFIX;
    return has_tag(tags, "O") ? SCHEME_RUNS : SCHEME_WORDS;
}

static bool is_filler(const char *tag, tag_scheme scheme) {
    const char *names[] = {"[CLS]", "[SEP]", "[PAD]", "<pad>", "<PAD>"};
    /* Outside a scheme, X is a part of speech. */
    return has_tag(&(label_list){names, COUNT_OF(names)}, tag) ||
           (scheme <= SCHEME_SUFFIX && strcmp(tag, "X") == 0);
}

/* Counting from 1; or 0 when out of memory. */
static size_t number_type(label_list *types, arena *memory, byte_string type) {
    for (size_t i = 0; i < types->count; i++)
        if (strncmp(types->names[i], type.data, type.size) == 0 && !types->names[i][type.size])
            return i + 1;
    types->names[types->count] = arena_copy(memory, type.data, type.size);
    return types->names[types->count] ? ++types->count : 0;
}

thaw_status entity_tally_start(entity_tally *out, arena *memory, const label_list *tags,
                               thaw_error *err) {
    *out = (entity_tally){arena_alloc(memory, tags->count, sizeof *out->tags),
                          {arena_alloc(memory, tags->count, sizeof *out->types.names)},
                          arena_alloc(memory, tags->count, sizeof *out->counts)};
    if (!out->tags || !out->types.names || !out->counts)
        return arena_fail(memory, err);
    tag_scheme scheme = find_scheme(tags);
    for (size_t i = 0; i < tags->count; i++) {
        entity_tag *tag = &out->tags[i];
        tag->filler = is_filler(tags->names[i], scheme);
        if (tag->filler || strcmp(tags->names[i], "O") == 0)
            continue;
        byte_string type;
        char letter = split_tag(&type, tags->names[i], scheme);
        tag->begins = scheme == SCHEME_WORDS || (letter && strchr("BSU", letter));
        tag->ends = letter && strchr("ELSU", letter);
        if (!(tag->type = number_type(&out->types, memory, type)))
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
