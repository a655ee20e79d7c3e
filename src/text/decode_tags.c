/* Grouping labelled pieces into entities. With B- and I- labels this is the "simple" strategy of
 * the `transformers` pipeline. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "text/decode.h"

typedef struct tag_meaning {
    const char *type; /* NULL for O. */
    bool begins;      /* B, S, U */
    bool ends;        /* E, L, S, U */
    bool filler;      /* It says nothing about its piece: X, [PAD]. */
} tag_meaning;

/* Where the letter stands in "B-PER", "B_PER" or "PER-B". */
typedef enum letter_place { LETTER_NOWHERE, LETTER_FIRST, LETTER_LAST } letter_place;

/* The label's letter, or NUL. */
static char letter_of(const char *label, letter_place place) {
    size_t size = strlen(label);
    if (place == LETTER_NOWHERE || size < 3)
        return '\0';
    const char *letter = place == LETTER_FIRST ? label : label + size - 1;
    char joint = letter[place == LETTER_FIRST ? 1 : -1];
    return (char)((joint == '-' || joint == '_') && strchr("BIMELSU", *letter) ? *letter : '\0');
}

/* Every scheme has a B or an I. Without one, "S-BAR" is just a name. */
static letter_place find_scheme(const label_list *labels) {
    for (letter_place place = LETTER_FIRST; place <= LETTER_LAST; place++)
        for (size_t i = 0; i < labels->count; i++) {
            char letter = letter_of(labels->names[i], place);
            if (letter == 'B' || letter == 'I')
                return place;
        }
    return LETTER_NOWHERE;
}

static bool is_placeholder(const char *label) {
    static const char *const names[] = {"[CLS]", "[SEP]", "[PAD]", "<pad>", "<PAD>"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(label, names[i]) == 0)
            return true;
    return false;
}

static bool read_label(tag_meaning *out, const char *label, letter_place scheme, arena *memory) {
    /* Outside a scheme, X is a part of speech. */
    out->filler = is_placeholder(label) || (scheme != LETTER_NOWHERE && strcmp(label, "X") == 0);
    char letter = letter_of(label, scheme);
    const char *type = label;
    if (letter) {
        out->begins = strchr("BSU", letter) != NULL;
        out->ends = strchr("ELSU", letter) != NULL;
        type = scheme == LETTER_FIRST ? label + 2 : arena_copy(memory, label, strlen(label) - 2);
    }
    out->type = type && !out->filler && strcmp(type, "O") != 0 ? type : NULL;
    return type != NULL;
}

thaw_status prepare_tags(decoder *d, thaw_error *err) {
    d->tags = calloc(d->labels.count, sizeof *d->tags);
    if (!d->tags)
        return FAIL_MEMORY(err);
    letter_place scheme = find_scheme(&d->labels);
    for (size_t i = 0; i < d->labels.count; i++)
        if (!read_label(&d->tags[i], d->labels.names[i], scheme, &d->results->memory))
            return arena_fail(&d->results->memory, err);
    return THAW_OK;
}

static thaw_status close_entity(decoder *d, thaw_error *err) {
    open_entity e = d->entity;
    d->entity = (open_entity){0};
    if (!e.type)
        return THAW_OK;
    return add_finding(d, e.type, (float)(e.total_score / (double)e.scored), e.span, err);
}

static bool joins(const open_entity *entity, const tag_meaning *tag, const text_token *token) {
    if (!entity->type || !tag->type || strcmp(entity->type, tag->type) != 0)
        return false;
    /* Training often gives every piece its word's label, so S-PER, S-PER in a word are one. */
    if (token->continues && entity->ended && tag->ends)
        return true;
    return !tag->begins && !entity->ended;
}

static thaw_status take_piece(decoder *d, const text_token *token, const tag_meaning *tag,
                              float score, thaw_error *err) {
    open_entity *entity = &d->entity;
    if (tag->filler && token->continues) {
        entity->span.end = token->span.end;
        return THAW_OK;
    }
    if (!joins(entity, tag, token)) {
        TRY(close_entity(d, err));
        *entity = (open_entity){.type = tag->type, .span = token->span};
    }
    entity->span.end = token->span.end;
    entity->total_score += score;
    entity->scored++;
    entity->ended = tag->ends;
    return THAW_OK;
}

thaw_status decode_tags(decoder *d, const scored_row *row, thaw_error *err) {
    for (size_t i = row->own.from; i < row->own.to; i++) {
        size_t label;
        float score;
        TRY(best_label(&label, &score, d, row->values + i * d->width, err));
        TRY(take_piece(d, &row->tokens[i], &d->tags[label], score, err));
    }
    return row->last ? close_entity(d, err) : THAW_OK;
}
