/* Recognising the scores of attention: scale q k', with some keys hidden by a mask. */
#ifndef THAW_PASSES_SCORES_H
#define THAW_PASSES_SCORES_H

#include "ops/ops.h"

/* The axes of the scores. */
enum { BATCH, HEAD, QUERY, KEY, AXES };

typedef struct scores {
    value *product; /* q k' */
    double scale;
    value *mask;   /* One number for each batch and key, in some shape; or NULL. */
    bool inverted; /* The mask is of bools that are true for the hidden keys. */
    double mask_value;
} scores;

bool match_scores(scores *out, value *v);

/* The value that `v` is a multiple of. Multiplies `*scale` by that multiple. */
value *peel_scale(value *v, double *scale);

#endif
