/* Grouping labelled pieces into entities. With B- and I- labels this is the "simple" strategy of
 * the `transformers` pipeline. */
#include <string.h>

#include "text/decode.h"
#include "text/tag_scheme.h"

thaw_status prepare_tags(decoder *d, thaw_error *err) {
    d->tags = arena_alloc(&d->results->memory, d->labels.count, sizeof *d->tags);
    if (!d->tags)
        return arena_fail(&d->results->memory, err);
    tag_scheme scheme = tag_scheme_of(&d->labels);
    for (size_t i = 0; i < d->labels.count; i++)
        if (!tag_read(&d->tags[i], d->labels.names[i], scheme, &d->results->memory))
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
